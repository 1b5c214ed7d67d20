package avro_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/data/format/formattest"
)

const sync = "0123456789abcdef"

func long(n int) string { return string(binary.AppendVarint(nil, int64(n))) }

func text(s string) string { return long(len(s)) + s }

func header(schema, codec string) string {
	return "Obj\x01" + long(2) + text("avro.schema") + text(schema) + text("avro.codec") + text(codec) + long(0) + sync
}

func block(count int, data string) string { return long(count) + text(data) + sync }

func read(t *testing.T, c *conf.Conf, data string) ([]string, error) {
	return formattest.Read(t, c, formattest.Save(t, "in", data), 1<<30)
}

func TestRangesMeetAtMarks(t *testing.T) {
	h := header(`"long"`, "null")
	first, second := block(2, long(1)+long(-2)), block(0, "")
	at := func(offset int, value string) string { return fmt.Sprintf("%d=%s", len(h)+offset, value) }
	formattest.Reads(t, formattest.Settings("avro"), h+first+second+block(1, long(3)), at(0, "1"), at(0, "-2"), at(len(first+second), "3"))
	formattest.Reads(t, formattest.Settings("avro"), h)
}

func TestFilesOfFastavro(t *testing.T) {
	formattest.ReadsSamples(t, formattest.Settings("avro"), "testdata/*.avro")
}

func TestEachTypeHasTwoForms(t *testing.T) {
	const list = `{"type":"record","name":"a.Node","fields":[{"name":"n","type":"int"},{"name":"next","type":["null","Node"]}]}`
	for _, c := range []struct{ schema, data, plain, java string }{
		{list, long(1) + long(1) + long(2) + long(0), `{"n":1,"next":{"n":2,"next":null}}`, `{"n": 1, "next": {"n": 2, "next": null}}`},
		{`"string"`, text("é\n\x7f\u2028"), "\"é\\n\x7f\u2028\"", `"é\n\u007F\u2028"`},
		{`["null","bytes"]`, long(1) + text("\xff"), `"/w=="`, "\xff"},
		{`{"type":"array","items":"bytes"}`, long(-1) + long(2) + text("\xff") + long(1) + text("") + long(0), `["/w==",""]`, `["ÿ", ""]`},
		{`{"type":"map","values":"boolean"}`, long(1) + text("k") + "\x01" + long(0), `{"k":true}`, `{"k": true}`},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, long(1), `"B"`, `"B"`},
		{`{"type":"fixed","name":"F","size":2,"logicalType":"decimal","scale":1}`, "\xff\x01", `-25.5`, `[-1, 1]`},
		{`{"type":"fixed","name":"F","size":2,"logicalType":"decimal","scale":"1"}`, "\xff\x01", `-25.5`, `[-1, 1]`},
		{`{"type":"fixed","name":"F","size":2,"logicalType":"decimal","scale":1.5}`, "\xff\x01", `"/wE="`, `[-1, 1]`},
		{`{"type":"int","logicalType":"date"}`, long(1), `"1970-01-02"`, `1`},
		{`{"type":"int","logicalType":"timestamp-millis"}`, long(1), `1`, `1`},
		{`{"type":"long","logicalType":"timestamp-millis"}`, long(1), `"1970-01-01T00:00:00.001Z"`, `1`},
		{`"float"`, "\x80\x96\x18\x4b", `10000000.0`, `1.0E7`},
		{`"double"`, "\x00\x00\x00\x00\x00\x00\xf8\x7f", `"NaN"`, `"NaN"`},
	} {
		h := header(c.schema, "null")
		got, err := read(t, formattest.Settings("avro"), h+block(1, c.data))
		require.NoError(t, err, c.schema)
		assert.Equal(t, []string{fmt.Sprintf("%d=%s", len(h), c.plain)}, got)
		got, err = read(t, formattest.Settings("AvroAsTextInputFormat"), h+block(1, c.data))
		require.NoError(t, err, c.schema)
		assert.Equal(t, []string{c.java + "="}, got)
	}
}

func TestDamageIsNamed(t *testing.T) {
	good := header(`["null","string"]`, "null") + block(1, long(0))
	whole := block(1, long(1)+text("a"))
	for _, bad := range []string{
		whole[:1], whole[:3], whole[:len(whole)-1], whole[:len(whole)-1] + "x",
		block(2, long(0)), block(1, long(0)+long(0)), block(1, long(2)), block(1, long(1)+long(-1)), block(-1, ""),
	} {
		formattest.Refuses(t, formattest.Settings("avro"), good+bad, len(good))
	}
	for _, schema := range []string{``, `"Nothing"`, `{"type":"array"}`, `{"type":"record","name":"R"}`} {
		_, err := read(t, formattest.Settings("avro"), header(schema, "null"))
		require.ErrorContains(t, err, "damaged at byte 0: its schema is bad")
	}
}

func TestWhatAFileClaimsIsBounded(t *testing.T) {
	c := formattest.Settings("avro", "systole.record.max.bytes=100000")
	for want, file := range map[string]string{
		"longer than the limit of 100000":    header(`{"type":"array","items":"null"}`, "null") + block(1, long(1<<60)),
		"claims 1099511627776 records":       header(`"null"`, "null") + block(1<<40, ""),
		"claims a size of 1099511627776":     header(`"null"`, "null") + long(1) + long(1<<40),
		"a value is nested more than 1000":   header(`{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}`, "null") + block(1, ""),
		"bad: a value is nested more than":   header(strings.Repeat("[", 1002)+strings.Repeat("]", 1002), "null"),
		"a decimal has 1001 bytes":           header(`{"type":"bytes","logicalType":"decimal"}`, "null") + block(1, text(strings.Repeat("a", 1001))),
		"a block's checksum is wrong":        header(`"long"`, "snappy") + block(1, "\x01\x00\x02crc."),
		`has the codec "xz"`:                 header(`"long"`, "xz"),
		"is not an Avro file, by its first ": "text",
	} {
		_, err := read(t, c, file)
		require.ErrorContains(t, err, want)
	}
}
