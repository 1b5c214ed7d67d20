package split

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/data/format"
	"github.com/systole/systole/impl/data/format/text"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/storage/resolve"
)

const mb = 1 << 20

func settings(t *testing.T, text string) *conf.Conf {
	c := conf.New()
	for s := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(s, "=")
		c.Set(name, value)
	}
	require.NoError(t, c.Validate())
	return c
}

func must(in format.Input, err error) format.Input {
	if err != nil {
		panic(err)
	}
	return in
}

func TestInputRules(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"in/b", "in/a", "in/_SUCCESS", "in/.crc", "in/_logs/x", "tree/f", "tree/sub/g", "empty/_x", "x.lzo", "in,2024/c", "in,empty/d"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, nil, 0o644))
	}
	require.NoError(t, os.Symlink("nowhere", "dangling"))
	require.NoError(t, syscall.Mkfifo("pipe", 0o644))
	opened, err := os.Open("in/a")
	require.NoError(t, err)
	defer opened.Close()
	for _, c := range []struct{ inputs, settings, files, err string }{
		{inputs: "in", files: "a b"},
		{inputs: "in/b,in/{a,b} in/a", files: "a a b b"},
		{inputs: "in/*", files: "a b"},
		{inputs: "i? tree/*", files: "a b f g"},
		{inputs: "in/_logs/x", files: "x"},
		{inputs: "empty"},
		{inputs: "in,2024", files: "c"},
		{inputs: "in/a in,2024/*", files: "c a"},
		{inputs: "in,empty", files: "a b"},
		{inputs: "in,2025", err: "/2025"},
		{inputs: "tree", settings: "mapred.input.dir.recursive=true", files: "f g"},
		{inputs: "tree", settings: conf.InputIgnoreSubdirs.Name() + "=true", files: "f"},
		{inputs: "tree", err: "Not a file"},
		{inputs: "in none", err: "Input path does not exist: file:/"},
		{inputs: "in in/z*", err: "matches 0 files"},
		{inputs: "in/_SUCCESS", err: "are skipped"},
		{inputs: "hdfs:///in", settings: "systole.hdfs.root=tree", err: "use file:// or -fs local"},
		{inputs: "dangling", err: "leads nowhere"},
		{inputs: "pipe", err: "must be a file"},
		{inputs: fmt.Sprint("/dev/fd/", opened.Fd()), err: "open only in this process"},
		{inputs: "x.lzo", err: "cannot decompress"},
		{inputs: ",", err: "no input path"},
	} {
		cf := settings(t, c.settings)
		plan, err := Make(t.Context(), resolve.New(cf, false), strings.Fields(c.inputs), must(text.New(cf)), cf)
		if c.err != "" {
			require.ErrorContains(t, err, c.err, c.inputs)
			continue
		}
		require.NoError(t, err, c.inputs)
		var files []string
		for _, s := range plan.Splits {
			files = append(files, filepath.Base(s.Ranges[0].Path))
		}
		assert.Equal(t, c.files, strings.Join(files, " "), c.inputs)
	}
}

func TestStdinComesLastWhereverItIsKept(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a", "b", "c"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("x\n"), 0o644))
	}
	c := settings(t, "systole.input.pack=true")
	for stdin, want := range map[string]string{"a": "bca", "b": "acb", "c": "abc"} {
		plan, err := Make(t.Context(), resolve.New(c, false), []string{dir}, must(text.New(c)), c, filepath.Join(dir, stdin))
		require.NoError(t, err)
		require.Len(t, plan.Splits, 1)
		order := ""
		for _, r := range plan.Splits[0].Ranges {
			order += filepath.Base(r.Path)
		}
		assert.Equal(t, want, order)
	}
}

func TestAWildcardDoesNotEnterAJobsStagingFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"all/day1", "all/.systole-staging-x/attempt"} {
		require.NoError(t, errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(dir+"/part-00000", []byte("a\n"), 0o644)))
	}
	for _, input := range []string{"all/*/*", "all/.systole-staging-x/*"} {
		p, err := Make(t.Context(), resolve.New(nil, false), []string{input}, must(text.New(nil)), nil)
		require.NoError(t, err)
		assert.Equal(t, 1, p.Files, input)
	}
}

func TestTrapsInInputPathsAreNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("in/a/b", 0o755))
	require.NoError(t, errors.Join(os.WriteFile("in/a/x.log", nil, 0o644), os.WriteFile("in/a/b/y.log", nil, 0o644)))
	plan := func(input string) (Plan, error) {
		return Make(t.Context(), resolve.New(nil, false), []string{input}, must(text.New(nil)), nil)
	}
	cases := map[string]string{"in/*/*.log": "^$", "in/a/x.log,": "has an empty item", "in/a/x{a,,b}.log": "^$", "in/**/*.log": `^in/\*\*/\*.log: .*one level only.*recursive=true$`}
	if runtime.GOOS == "linux" {
		cases["/proc/version"] = "^/proc/version claims to be empty"
	}
	for input, want := range cases {
		p, err := plan(input)
		require.NoError(t, err)
		assert.Equal(t, 1, p.Files)
		assert.Regexp(t, want, strings.Join(p.Warnings, "\n"))
	}
	_, err := plan("**/y.log")
	require.ErrorContains(t, err, "one level only")
}

func pretend(extension string, sizes ...int64) (files []storage.Entry) {
	for i, size := range sizes {
		name := fmt.Sprint(i, extension)
		files = append(files, storage.Entry{Location: storage.Location{Path: "/" + name, Shown: name}, Info: storage.Info{Size: size}})
	}
	return files
}

func TestSizes(t *testing.T) {
	for _, c := range []struct {
		files    []storage.Entry
		format   func(*conf.Conf) (format.Input, error)
		settings string
		unit     int64
		want     string
		note     string
	}{
		{pretend("", 0, 12), text.New, "", 1, "[[0] [12]]", ""},
		{pretend("", 15*mb), text.New, "", mb, "[[15]]", ""},
		{pretend("", 20*mb), text.New, "", mb, "[[10] [10]]", ""},
		{pretend("", 100e6), text.New, "", 1e6, "[[25] [25] [25] [25]]", ""},
		{pretend("", 100*mb), text.New, "mapred.min.split.size=1g", mb, "[[100]]", ""},
		{pretend("", 100), text.New, "mapred.map.tasks=3", 1, "[[33] [33] [34]]", ""},
		{pretend("", 2), text.New, "mapred.map.tasks=9", 1, "[[1] [1]]", ""},
		{pretend("", 110, 111), text.New, "fs.local.block.size=100", 1, "[[110] [100] [11]]", ""},
		{pretend("", 100), text.New, "mapred.max.split.size=10", 1, "[[100]]", "has no effect"},
		{pretend(".gz", 100), text.New, "", 1, "[[100]]", ""},
		{pretend(".gz", 90*mb), text.New, "", mb, "[[90]]", "1 map: a compressed file cannot be split, so one map reads all of 0.gz (90 MiB)"},
		{pretend(".gz", 2*mb), text.New, "", mb, "[[2]]", "1 map: a compressed"},
		{pretend(".gz", 2*mb, 2*mb), text.New, "", mb, "[[2] [2]]", ""},
		{pretend(".bz2", 50, 60), text.New, "mapred.map.tasks=100", 1, "[[50] [60]]", "2 maps: a compressed"},
		{pretend("", 1, 0, 20*mb), text.Combine, "", mb, "[[0 0 20]]", "packs all files"},
		{pretend("", 4, 4, 4, 26, 1), text.Combine, "mapred.max.split.size=10", 1, "[[4 4 4] [10] [8 8] [1]]", ""},
		{nil, text.Combine, "", 1, "[]", ""},
	} {
		cf := settings(t, c.settings)
		plan, err := cut(t.Context(), c.files, must(c.format(cf)), cf)
		require.NoError(t, err)
		lengths, total := make([][]int64, len(plan.Splits)), int64(0)
		for i, s := range plan.Splits {
			for _, r := range s.Ranges {
				lengths[i], total = append(lengths[i], r.Length/c.unit), total+r.Length
			}
		}
		assert.Equal(t, c.want, fmt.Sprint(lengths), c.settings)
		assert.Equal(t, plan.Bytes, total)
		assert.Contains(t, plan.Note, c.note)
		assert.Equal(t, c.note == "", plan.Note == "", plan.Note)
	}
}

func TestTaskLimit(t *testing.T) {
	_, err := cut(t.Context(), pretend("", 1<<50), must(text.New(nil)), settings(t, "fs.local.block.size=1"))
	assert.ErrorContains(t, err, "limit of 1000000 splits")
}

// Each split must own its n lines, by the rule in package text's comment.
func TestNLine(t *testing.T) {
	path, line := filepath.Join(t.TempDir(), "lines"), regexp.MustCompile(`x*(\r\n|\r|\n)|x+`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		data, n := make([]byte, random.IntN(12)), 1+random.IntN(3)
		for i := range data {
			data[i] = "x\r\n"[random.IntN(3)]
		}
		require.NoError(t, os.WriteFile(path, data, 0o644))
		cf := settings(t, fmt.Sprint("mapred.line.input.format.linespermap=", n))
		plan, err := Make(t.Context(), resolve.New(cf, false), []string{path}, must(text.NLine(cf)), cf)
		require.NoError(t, err)

		lines, next := line.FindAllIndex(data, -1), 0
		for i, s := range plan.Splits {
			r, want := s.Ranges[0], n
			if i == 0 && n == 1 && lines[0][1] == 1 {
				want = 2
			}
			var owned [][]int
			for _, l := range lines {
				if at := int64(l[0]); (at > r.Start || r.Start == 0) && at <= r.Start+r.Length {
					owned = append(owned, l)
				}
			}
			require.Equal(t, lines[next:min(next+want, len(lines))], owned, "%q by %d", data, n)
			next += len(owned)
		}
		require.Len(t, lines, next, "%q by %d", data, n)
	}
}
