package streaming

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOptionsInAnyOrderAndSpelling(t *testing.T) {
	o, err := ParseOptions(strings.Fields("-input a b -Dx=1 --output=out -mapper cat -D y=2 --input c -lazyOutput -mapper rev -libjars a.jar"))
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{
		"input": {"a", "b", "c"}, "D": {"x=1", "y=2"}, "output": {"out"}, "mapper": {"cat"}, "lazyOutput": nil,
	}, o.values)
	assert.Equal(t, []string{
		"-mapper rev is ignored: as in Hadoop, the first -mapper wins", "-libjars is ignored: Systole runs no Java",
	}, o.Warnings)
}

func TestValuesAreReadAsHadoopsParserReadsThem(t *testing.T) {
	o, err := ParseOptions([]string{
		"-files=a,b", "-D=x=1", "-D", `"y=a b"`, "-D", `z="`, "-D", `w="a"`, "-input", `"in"`, `"`, "-output", "out",
		"-mapper", `"cut -c1"`, "-reducer", `"my awk" "{print}"`,
	})
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{
		"files": {"a,b"}, "D": {"x=1", "y=a b", `z="`, `w="a"`}, "input": {"in", `"`}, "output": {"out"},
		"mapper": {"cut -c1"}, "reducer": {`"my awk" "{print}"`},
	}, o.values)
}

func TestBadCommandLinesNameTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"-output|out":                        "-input is required",
		"-input|in|-input||-output|out":      "one -input is empty",
		"-input|in|-output":                  "-output needs a value",
		"-mapper|-reducer|cat":               "-mapper needs a value",
		"-input|in|-frobnicate":              "unknown option -frobnicate",
		"-input|in|-numreducetask|2":         "did you mean -numReduceTasks?",
		"-input|in|–output|out":              "did you mean -output?",
		"-mapper|python3|map.py":             `unexpected argument "map.py"; put quotes`,
		"-input|in| |-output|out":            "a backslash that continues a line",
		"-input|in|\r":                       "save the calling script with LF line ends",
		"-input|in|-output|out\r":            "save the calling script with LF line ends",
		"-input|in|-output|out|-lazyOutput|": "an argument is empty",
		"-mapper|“python3|map.py”":           "typographic quote",
		"-D|name|=|1":                        "without spaces around the =",
		"-":                                  "unknown option -",
		"--overwrite=no":                     "-overwrite takes no value",
	} {
		_, err := ParseOptions(strings.Split(line, "|"))
		assert.ErrorContains(t, err, want, line)
	}
}

func TestACallersWindowsLineEndIsNamed(t *testing.T) {
	parse := func(args ...string) error {
		_, err := ParseOptions(append([]string{"-output", "out", "-input", "in"}, args...))
		return err
	}
	for _, args := range [][]string{{"more\r"}, {"-reducer", "sum.py\r"}, {"-cmdenv", "A=1\r"}} {
		require.ErrorContains(t, parse(args...), "save the calling script with LF line ends")
	}
	assert.NoError(t, parse("-mapper", "tr -d \r", "-cmdenv", "END=\r"))
}

func TestUsageNamesOnlyRealOptions(t *testing.T) {
	for line := range strings.Lines(Usage) {
		if strings.HasPrefix(line, "  -") {
			_, _, found := findOption(strings.Fields(line)[0])
			assert.True(t, found, line)
		}
	}
}
