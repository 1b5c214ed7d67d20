package input_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/systole/systole/impl/data/format"
	"github.com/systole/systole/impl/data/format/formattest"
)

func TestAHeaderIsSkippedHoweverTheFileIsSplit(t *testing.T) {
	const skip = "systole.input.header=skip"
	for _, name := range []string{"TextInputFormat", "NLineInputFormat", "CombineTextInputFormat", "csv"} {
		formattest.Reads(t, formattest.Settings(name, skip), format.BOM+"head\nhead\nb", "8=head", "13=b")
		formattest.Reads(t, formattest.Settings(name, skip), "head")
		formattest.Reads(t, formattest.Settings(name, skip), "")
	}
	formattest.Reads(t, formattest.Settings("csv", skip), "\"h\n\",i\n1,2\n", "7=1,2")
	formattest.Reads(t, formattest.Settings("StreamInputFormat", skip, "stream.recordreader.class=StreamXmlRecordReader",
		"stream.recordreader.begin=(", "stream.recordreader.end=)"), "  (h) (a)", "(a)=")
}

func TestEachMapGetsTheHeaderOnce(t *testing.T) {
	const each = "systole.input.header=each"
	for name, want := range map[string][]string{
		"TextInputFormat": {"0=h", "2=a", "4=b", "0=h", "6=c"},
		"csv":             {"0=h", "2=a", "0=h", "4=b", "6=c"},
	} {
		got, err := formattest.Read(t, formattest.Settings(name, each), formattest.Save(t, "in", "h\na\nb\nc\n"), 4)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
	packed, first := formattest.Settings("CombineTextInputFormat", each), formattest.Save(t, "a", "h\na\n")
	got, err := formattest.Read(t, packed, first+","+formattest.Save(t, "b", "")+","+formattest.Save(t, "c.gz", "h\r\nc\n"), 1000)
	require.NoError(t, err)
	assert.Equal(t, []string{"0=h", "2=a", "3=c"}, got)
	_, err = formattest.Read(t, packed, first+","+formattest.Save(t, "d", "other\nd\n"), 1000)
	require.ErrorContains(t, err, "whose headers differ")
}

func TestPackedTablesMayEndTheirHeadersDifferently(t *testing.T) {
	packed := formattest.Settings("csv", "systole.input.header=each", "systole.input.pack=true")
	files := formattest.Save(t, "a", "h\r\na\r\n") + "," + formattest.Save(t, "b", "h\nb\n") + "," + formattest.Save(t, "c", "h")
	got, err := formattest.Read(t, packed, files, 1<<30)
	require.NoError(t, err)
	assert.Equal(t, []string{"0=h\r", "3=a\r", "2=b"}, got)
}

func TestPackedHeadersMayNotDifferInTheirKeys(t *testing.T) {
	packed := formattest.Settings("KeyValueTextInputFormat", "systole.input.header=each", "systole.input.pack=true")
	first := formattest.Save(t, "a", "city,amount\nOslo,1\n")
	got, err := formattest.Read(t, packed, first+","+formattest.Save(t, "b", "city,amount\nBern,2\n"), 1<<30)
	require.NoError(t, err)
	assert.Equal(t, []string{"city,amount=", "Oslo,1=", "Bern,2="}, got)
	_, err = formattest.Read(t, packed, first+","+formattest.Save(t, "c", "amount,city\n2,Bern\n"), 1<<30)
	require.ErrorContains(t, err, "whose headers differ")
}
