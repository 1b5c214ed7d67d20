package csv_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/systole/systole/impl/data/format"
	"github.com/systole/systole/impl/data/format/formattest"
)

// reads checks that a file of these records, each ended by end, gives them.
func reads(t *testing.T, end string, records ...string) {
	t.Helper()
	var data strings.Builder
	var want []string
	for _, r := range records {
		want = append(want, fmt.Sprintf("%d=%s%s", data.Len(), r, end[:len(end)-1]))
		data.WriteString(r + end)
	}
	formattest.Reads(t, formattest.Settings("csv"), data.String(), want...)
}

func TestEveryDialectGivesWholeRecords(t *testing.T) {
	for _, separator := range []string{",", ";", "\t", "|"} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			rows := `"i~d",note/1,"two~lines"/2,5" nail/3,"say ""no"",~""x"""//"~",a""b/5,""`
			reads(t, end, strings.Split(strings.NewReplacer(",", separator, "~", end).Replace(rows), "/")...)
		}
	}
}

func TestAQuoteAfterAnotherDialectsSeparatorIsStray(t *testing.T) {
	reads(t, "\n", "id\ttext", "1\the said,\"no", "2\t\"a\nb\"", "3\tx|\"y")
	reads(t, "\n", slices.Concat([]string{"Report, 2024", "a;b", "1,5;\"x\ny\""}, slices.Repeat([]string{"2,5;z"}, 20))...)
	reads(t, "\n", append(slices.Repeat([]string{"1\tone, two, and", "2\tone, two, three,", "3\tone, and no more"}, 10), "7\the said,\"no", "8\tend")...)
	reads(t, "\n", "only", "\"one\ncolumn\"", "here")
}

func TestRaggedRowsKeepTheirSeparator(t *testing.T) {
	rows := slices.Repeat([]string{"1,en|US,c", "2,en|GB,c,d", "3,de|CH,c,d,e"}, 10)
	reads(t, "\n", slices.Concat([]string{"id,locale,note"}, rows, []string{"4,fr|FR,\"two\nlines\""})...)
}

func TestTheEndsOfAFile(t *testing.T) {
	c := formattest.Settings("csv")
	formattest.Reads(t, c, format.BOM+"\"a\nb\",c\n1,\"2\"", "3=\"a\nb\",c", "11=1,\"2\"")
	formattest.Reads(t, c, format.BOM)
	formattest.Reads(t, c, "")
	formattest.Refuses(t, c, "a,b\n1,\"2\n3,4\n", 4)
	formattest.Refuses(t, formattest.Settings("csv", "systole.record.max.bytes=8"), "a,b\n1,\"2\n3,4\n5,6\n7\"\n", 4)
	_, err := formattest.Read(t, c, formattest.Save(t, "in", "\xff\xfea\x00"), 100)
	require.ErrorContains(t, err, "UTF-16")
}

// The scan for cuts leaps through a large file, and the first quote may come after the sample.
func TestALargeTable(t *testing.T) {
	rows := make([]string, 9000)
	for i := range rows {
		note := []string{"plain", `"\n1,2,3\n"`, `5" nail`, `"a ""b""\n"`, `"x\ny"`}[i%5*min(i/2000, 1)]
		rows[i] = fmt.Sprintf("%60d,%s,end", i, strings.ReplaceAll(note, `\n`, "\n"))
	}
	reads(t, "\n", rows...)
}
