package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readLines returns each line as offset:text.
func readLines(l *Lines) (lines []string, err error) {
	for {
		block, err := l.Next()
		if err == io.EOF {
			return lines, nil
		} else if err != nil {
			return lines, err
		}
		for len(block.Data) > 0 {
			offset := block.Offset
			lines = append(lines, fmt.Sprintf("%d:%s", offset, block.Cut()))
		}
	}
}

func TestLinesDoNotDependOnHowTheStreamArrives(t *testing.T) {
	long := strings.Repeat("x", 2*BlockSize+1)
	for name, c := range map[string]struct {
		text, delimiter string
		want            []string
	}{
		"nothing":               {"", "", nil},
		"all three line ends":   {"a\nb\r\nc\rd", "", []string{"0:a", "2:b", "5:c", "7:d"}},
		"empty lines":           {"\n\r\r\n\n", "", []string{"0:", "1:", "2:", "4:"}},
		"a final CR":            {"a\r", "", []string{"0:a"}},
		"bytes are not decoded": {"\xff\x00\n", "", []string{"0:\xff\x00"}},
		"longer than a block":   {long + "\nb", "", []string{"0:" + long, fmt.Sprint(len(long)+1, ":b")}},
		"a delimiter":           {"a\nb<>c<d<>", "<>", []string{"0:a\nb", "5:c<d"}},
		"one that overlaps":     {"a;;;b;;;;;", ";;", []string{"0:a", "3:;b", "7:", "9:;"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, pace := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
				l := Lines{Delimiter: []byte(c.delimiter)}
				l.Reset(pace(strings.NewReader(c.text)), 0, 1<<20)
				got, err := readLines(&l)
				require.NoError(t, err)
				assert.Equal(t, c.want, got)
			}
		})
	}
}

func TestALinePastTheLimitIsRefusedWithoutBeingReadWhole(t *testing.T) {
	text := strings.NewReader("1234567\n" + strings.Repeat("x", 1000))
	var l Lines
	l.Reset(text, 100, 8)
	got, err := readLines(&l)
	assert.Equal(t, []string{"100:1234567"}, got)
	assert.Equal(t, &TooLongError{Offset: 108, Limit: 8}, err)
	assert.Greater(t, text.Len(), 900)
}

func TestIgnoredLinesAreNotHeldToTheLimit(t *testing.T) {
	l := Lines{Keep: 4}
	l.Reset(strings.NewReader(strings.Repeat("x", 1000)+"\nab\n"), 0, 16)
	got, err := readLines(&l)
	require.NoError(t, err)
	require.Len(t, got, 2)
	assert.Contains(t, got[0], "xxxx")
	assert.Equal(t, "1001:ab", got[1])
}

func TestAFailedReadIsNotTheEndOfALine(t *testing.T) {
	broken := errors.New("broken")
	var l Lines
	l.Reset(io.MultiReader(strings.NewReader("a\nhal"), iotest.ErrReader(broken)), 0, 100)
	got, err := readLines(&l)
	require.ErrorIs(t, err, broken)
	assert.Equal(t, []string{"0:a"}, got)
}

type pairs []string

func (p *pairs) Add(key, value []byte) error {
	*p = append(*p, string(key)+"="+string(value))
	return nil
}

func TestShortPairsAreCutAsLongOnesAre(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	// Each of the others is a bit or a borrow away from a tab or a line end.
	const alphabet = "\t\t\n\n\x08\x0b\x89\x8a\x00\x01\xffab"
	for range 20_000 {
		data := make([]byte, random.IntN(60))
		for i := range data {
			data[i] = alphabet[random.IntN(len(alphabet))]
		}
		var got, want pairs
		block, plain := Block{Data: data, onlyLF: true}, Block{Data: data, onlyLF: true}
		require.NoError(t, block.CutShortPairs('\t', &got))
		for range got {
			key, value, found := bytes.Cut(plain.Cut(), []byte("\t"))
			require.True(t, found)
			require.NoError(t, want.Add(key, value))
		}
		require.Equal(t, want, got)
		require.Equal(t, plain, block)
		taken += len(got)
	}
	assert.Greater(t, taken, 5_000)
}
