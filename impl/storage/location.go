package storage

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A Location is a path that the user typed, resolved.
type Location struct {
	// FS holds the path. In the private root, it follows no link that leaves.
	FS FS
	// Path is the resolved path.
	Path string
	// Shown is the path in the user's spelling, for listings and messages.
	Shown string
	// Root is the private root that holds the path, if one does.
	Root string

	// typed is the end of Path and of Shown that the user wrote. Only it can be
	// a glob: the working folder and the root are taken literally.
	typed string
}

// Join returns the location of name, which is clean and relative, in l.
func (l Location) Join(name string) Location {
	l.Path, l.typed = Join(l.Path, name), ""
	if l.Shown == "." {
		l.Shown = name
	} else {
		l.Shown = Join(l.Shown, name)
	}
	return l
}

// An Entry is a file or folder that exists.
type Entry struct {
	Location
	Info
}

// Stat returns the entry at l.
func (l Location) Stat(ctx context.Context) (Entry, error) {
	info, err := l.FS.Stat(ctx, l.Path)
	return Entry{l, info}, err
}

// List returns the entries of the folder at l, in the order of their names.
func (l Location) List(ctx context.Context) ([]Entry, error) {
	infos, err := l.FS.List(ctx, l.Path)
	entries := make([]Entry, len(infos))
	for i, info := range infos {
		entries[i] = Entry{l.Join(info.Name), info}
	}
	return entries, err
}

// Walk visits e and, if it is a folder and visit returns true, all below it, in
// the order of their names. It follows links, and fails on a loop of them.
func Walk(ctx context.Context, e Entry, visit func(Entry) (descend bool, err error)) error {
	return walk(ctx, e, visit, nil)
}

func walk(ctx context.Context, e Entry, visit func(Entry) (bool, error), above [][2]uint64) error {
	if descend, err := visit(e); err != nil || !descend || !e.IsDir() {
		return err
	}
	if e.ID != [2]uint64{} && slices.Contains(above, e.ID) {
		return fmt.Errorf("%s is a link to a folder that contains it", e.Shown)
	}
	children, err := e.List(ctx)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := walk(ctx, child, visit, append(above, e.ID)); err != nil {
			return err
		}
	}
	return nil
}

// SplitList cuts a list of paths at its commas. Those inside braces belong to a
// glob, and a backslash protects one, as in Hadoop.
func SplitList(list string) []string { return slices.DeleteFunc(splitItems(list), isBlank) }

// HasBlankItem reports whether SplitList leaves something out.
func HasBlankItem(list string) bool { return slices.ContainsFunc(splitItems(list), isBlank) }

func isBlank(item string) bool { return strings.TrimSpace(item) == "" }

func splitItems(list string) []string {
	var paths []string
	depth, start := 0, 0
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '\\':
			i++
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == ',' && depth == 0:
			paths, start = append(paths, list[start:i]), i+1
		}
	}
	return append(paths, list[start:])
}
