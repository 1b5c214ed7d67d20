package avro

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/systole/systole/impl/data/format/jsonline"
	"github.com/systole/systole/impl/data/record"
)

type kind uint8

const (
	null kind = iota
	boolean
	int32Kind
	int64Kind
	float32Kind
	float64Kind
	bytesKind
	stringKind
	recordKind
	enum
	array
	mapKind
	fixed
	union
)

var kindNames = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string", "record", "enum", "array", "map", "fixed"}

// A schema says how one value is stored. A record may contain itself.
type schema struct {
	kind kind
	// names are a record's fields or an enum's symbols, in JSON.
	names [][]byte
	// parts are a record's fields, a union's branches, or the items of an array or a map.
	parts []*schema
	// size is that of a fixed.
	size int64
	// logical refines the kind. As the specification asks, one that does not fit is ignored.
	logical string
	scale   int
}

// A scope holds the named types so far, by their full names.
type scope map[string]*schema

func parseSchema(text []byte) (*schema, error) {
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, errors.New(err.Error()) // it may be io.EOF, which must not end the input
	}
	return scope{}.parse(tree, "", 0)
}

func (named scope) parse(tree any, namespace string, depth int) (*schema, error) {
	if depth > record.MaxNesting {
		return nil, errTooDeep
	}
	switch tree := tree.(type) {
	case string:
		if k := slices.Index(kindNames[:recordKind], tree); k >= 0 {
			return &schema{kind: kind(k)}, nil
		}
		for _, name := range []string{qualify(tree, namespace), tree} {
			if s := named[name]; s != nil {
				return s, nil
			}
		}
		return nil, fmt.Errorf("%.100q is no type", tree)
	case []any:
		s := &schema{kind: union}
		return s, named.addParts(s, tree, namespace, depth)
	case map[string]any:
		return named.parseObject(tree, namespace, depth)
	}
	return nil, errors.New("a type is missing")
}

func (named scope) parseObject(object map[string]any, namespace string, depth int) (*schema, error) {
	name, _ := object["type"].(string)
	if name == "error" {
		name = "record"
	}
	k := slices.Index(kindNames, name)
	if k < 0 {
		return named.parse(object["type"], namespace, depth+1)
	}
	s := &schema{kind: kind(k), size: number(object["size"])}
	if scale, given := object["scale"]; given {
		s.scale = int(number(scale))
	}
	if s.logical, _ = object["logicalType"].(string); s.scale < 0 || s.scale > jsonline.MaxDigits {
		s.logical = ""
	}
	if name, ok := object["name"].(string); ok && (s.kind == recordKind || s.kind == enum || s.kind == fixed) {
		if own, ok := object["namespace"].(string); ok {
			namespace = own
		}
		name = qualify(name, namespace)
		named[name], namespace = s, name[:max(strings.LastIndexByte(name, '.'), 0)]
	}
	var parts, names []any
	switch s.kind {
	case array:
		parts = []any{object["items"]}
	case mapKind:
		parts = []any{object["values"]}
	case enum:
		names, _ = object["symbols"].([]any)
	case recordKind:
		fields, ok := object["fields"].([]any)
		if !ok {
			return nil, errors.New("a record has no list of fields")
		}
		for _, field := range fields {
			field, _ := field.(map[string]any)
			parts, names = append(parts, field["type"]), append(names, field["name"])
		}
	default:
	}
	for _, name := range names {
		text, ok := name.(string)
		if !ok {
			return nil, errors.New("a name is missing")
		}
		s.names = append(s.names, jsonline.String(nil, []byte(text)))
	}
	return s, named.addParts(s, parts, namespace, depth)
}

func (named scope) addParts(s *schema, trees []any, namespace string, depth int) error {
	for _, tree := range trees {
		part, err := named.parse(tree, namespace, depth+1)
		if err != nil {
			return err
		}
		s.parts = append(s.parts, part)
	}
	return nil
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

// number returns a whole number, which may be quoted, or else -1.
func number(tree any) int64 {
	if n, err := strconv.ParseInt(fmt.Sprint(tree), 10, 64); err == nil {
		return n
	}
	return -1
}
