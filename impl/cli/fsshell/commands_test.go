package fsshell

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAppending(t *testing.T) {
	root := sample(t)
	require.NoError(t, os.WriteFile("local", []byte("two\n"), 0o600))
	ok(t, "-appendToFile", "local", "local", "/d/a")
	require.Zero(t, runAs(t, true, "three\n", "-appendToFile", "-", "/d/a"))
	ok(t, "-appendToFile", "local", "/new/log")

	require.NoError(t, os.Link(root+"/d/a", "same"))
	for _, second := range []string{"absent", "-", ".", "same"} {
		assert.Equal(t, 1, run(t, "-appendToFile", "local", second, "/d/a").status, second)
	}
	assert.Equal(t, "one\ntwo\ntwo\nthree\n", ok(t, "-cat", "/d/a"))
	assert.Equal(t, "two\n", ok(t, "-cat", "/new/log"))
}

func TestTouch(t *testing.T) {
	sample(t)
	millis := func(year int) string {
		return strconv.FormatInt(time.Date(year, 1, 2, 3, 4, 5, 0, time.Local).UnixMilli(), 10)
	}
	ok(t, "-touch", "-t", "20200102:030405", "/d/[ae]*", "/d/new")
	ok(t, "-touch", "-m", "-t", "20210102:030405", "/d/empty")
	ok(t, "-touch", "-a", "-c", "/d/a", "/d/absent")
	assert.Equal(t, "a 4 "+millis(2020)+"\nempty 0 "+millis(2021)+"\nnew 0 "+millis(2020)+"\n", ok(t, "-stat", "%n %b %Y", "/d/[aen]*"))
	ok(t, "-touch", "/d/a")
	assert.NotEqual(t, millis(2020)+"\n", ok(t, "-stat", "%Y", "/d/a"))
}

func TestFind(t *testing.T) {
	root := sample(t)
	require.NoError(t, os.Symlink("sub", root+"/d/link"))
	ok(t, "-touchz", "mine")
	for line, want := range map[string]string{
		"/d":                        "/d\n/d/a\n/d/empty\n/d/link\n/d/sub\n/d/sub/b\n",
		"hdfs:///d -name {a,b}":     "hdfs:///d/a\nhdfs:///d/sub/b\n",
		"-L /d -name b -print":      "/d/link/b\n/d/sub/b\n",
		"/d -name E*":               "",
		"/d -iname E* -a -print0":   "/d/empty\x00",
		"/d/sub -print -name other": "/d/sub\n/d/sub/b\n",
		"-name mine":                "mine\n",
	} {
		assert.Equal(t, want, ok(t, strings.Fields("-find "+line)...), line)
	}
}

func TestFreeSpace(t *testing.T) {
	sample(t)
	lines := strings.Split(ok(t, "-df"), "\n")
	assert.Regexp(t, `^Filesystem +Size +Used +Available  Use%$`, lines[0])
	assert.Regexp(t, `^hdfs:/// +[1-9]\d* +\d+ +\d+ +\d+%$`, lines[1])
	assert.Len(t, lines[1], len(lines[0]))
	assert.Regexp(t, `\nfile:/// +[\d.]+ [KMGTP] `, ok(t, "-fs", "local", "-df", "-h", "."))
}

func TestNoChangeFollowsALinkOutOfTheRoot(t *testing.T) {
	root, outside := sample(t), t.TempDir()
	file, then := filepath.Join(outside, "file"), time.Unix(1e9, 0)
	require.NoError(t, os.WriteFile(file, []byte("mine"), 0o600))
	require.NoError(t, os.Chtimes(file, then, then))
	for name, target := range map[string]string{"/folder": outside, "/file": file, "/dangling": outside + "/new"} {
		require.NoError(t, os.Symlink(target, root+name))
	}
	for _, path := range []string{"/file", "/dangling", "/folder/file", "/folder/new"} {
		for _, command := range []string{"-appendToFile -", "-touch", "-test -w"} {
			assert.Equal(t, 1, runAs(t, true, "more", append(strings.Fields(command), path)...).status, "%s %s", command, path)
		}
	}
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, int64(len("mine")), info.Size())
	assert.Equal(t, then.Unix(), info.ModTime().Unix())
	assert.NoFileExists(t, outside+"/new")
}

func TestALinkAtTheTargetCostsNoSource(t *testing.T) {
	sample(t)
	require.NoError(t, errors.Join(os.Mkdir("data", 0o700), os.MkdirAll("work/data", 0o700), os.WriteFile("data/f", []byte("mine\n"), 0o600),
		os.Symlink("../../data/f", "work/data/f")))
	for _, command := range []string{"-cp", "-moveFromLocal"} {
		assert.Contains(t, run(t, "-fs", "local", command, "-f", "data", "work").stderr, "are identical", command)
	}
	assert.Contains(t, run(t, "-fs", "local", "-getmerge", "data", "work/data/f").stderr, "are identical")
	require.NoError(t, os.Link("data/f", "twin"))
	assert.Contains(t, run(t, "-fs", "local", "-cp", "-f", "twin", "work/data/f").stderr, "are identical")
	ok(t, "-fs", "local", "-getmerge", "data", "data", "data/f")
	assert.Equal(t, "mine\nmine\n", ok(t, "-fs", "local", "-cat", "data/f"))
}

func TestAMoveRemovesOnlyWhatItCopied(t *testing.T) {
	sample(t)
	require.NoError(t, errors.Join(os.MkdirAll("spool/sub", 0o700), os.Mkdir("kept", 0o700), os.WriteFile("kept/f", nil, 0o600),
		os.Symlink("../kept", "spool/link"), syscall.Mkfifo("spool/sub/slow", 0o600)))
	late := make(chan error, 1)
	go func() {
		slow, err := os.OpenFile("spool/sub/slow", os.O_WRONLY, 0) // It opens once the copy has come so far.
		late <- errors.Join(err, os.WriteFile("spool/late", nil, 0o600), slow.Close())
	}()
	got := run(t, "-moveFromLocal", "spool", "/in")
	require.NoError(t, <-late)
	assert.Contains(t, got.stderr, "not empty")
	assert.Equal(t, "kept/f\nspool/late\n", ok(t, "-fs", "local", "-ls", "-C", "kept", "spool"))
	ok(t, "-test", "-f", "/in/link/f")
}

func TestFoldersKeepTheirModesAndTimes(t *testing.T) {
	root := sample(t)
	ok(t, "-chmod", "700", "/d/sub")
	require.NoError(t, errors.Join(os.Chtimes(root+"/d/sub/b", time.Time{}, time.Unix(1e9, 0)), os.Chtimes(root+"/d/sub", time.Time{}, time.Unix(2e8, 0))))
	ok(t, "-cp", "-p", "/d", "/copy")
	assert.Equal(t, ok(t, "-stat", "%a %Y", "/d/sub", "/d/sub/b"), ok(t, "-stat", "%a %Y", "/copy/sub", "/copy/sub/b"))
}

func TestMergingLeavesOutChecksumsAndDrafts(t *testing.T) {
	root := sample(t)
	for _, name := range []string{".a.crc", "._COPYING_.X", ".kept"} {
		require.NoError(t, os.WriteFile(root+"/d/"+name, []byte(name+"\n"), 0o600))
	}
	ok(t, "-getmerge", "/d", "merged")
	assert.Equal(t, ".kept\none\n", ok(t, "-fs", "local", "-cat", "merged"))
}

func TestRemovingSafely(t *testing.T) {
	sample(t)
	for i := range 98 {
		ok(t, "-touchz", "/d/"+strconv.Itoa(i))
	}
	assert.Contains(t, run(t, "-rm", "-r", "-safely", "/d").stderr, "more than 100 files")
	ok(t, "-rm", "-safely", "/d/a")
	ok(t, "-rm", "-r", "-safely", "/d")
}

func TestAServerThatLeavesIsAnError(t *testing.T) {
	sh := shell{ctx: t.Context(), env: Env{Stderr: io.Discard}, out: bufio.NewWriter(io.Discard)}
	sh.report(&net.OpError{Op: "write", Err: syscall.EPIPE})
	assert.Equal(t, statusFailed, sh.status)
}
