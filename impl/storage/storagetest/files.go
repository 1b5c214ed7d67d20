// Package storagetest is the contract that every file system passes. Only tests import it.
package storagetest

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/storage/resolve"
)

// Run tests the file system that holds the empty or missing folders that fresh
// returns, as a user would type them.
func Run(t *testing.T, fresh func(*testing.T) string) {
	for name, test := range map[string]func(*site){
		"Put is whole or nothing":                testPut,
		"Open reads from an offset to the end":   testOpen,
		"a file that is put again has changed":   testChange,
		"List, Stat and Glob agree":              testList,
		"Rename replaces nothing":                testRename,
		"removal takes only what is named":       testRemove,
		"only winners are published":             testPublish,
		"publication survives each step failing": testInterruptions,
		"an aborted job leaves nothing":          testAbort,
		"a discarded part stays discarded":       testFreshStart,
		"a rival's output stays":                 testRival,
		"clashing side files fail the job":       testClash,
		"an overwrite is whole or refused":       testOverwrite,
	} {
		t.Run(name, func(t *testing.T) {
			typed := fresh(t)
			home, err := resolve.New(nil, false).Resolve(typed)
			require.NoError(t, err)
			require.NoError(t, home.FS.MkdirAll(t.Context(), home.Path))
			test(&site{t, require.New(t), home.FS, home, t.Context()})
		})
	}
}

// A site is one test's folder.
type site struct {
	t *testing.T
	*require.Assertions
	storage.FS
	home storage.Location
	ctx  context.Context //nolint:containedctx // the test's own
}

// files maps relative paths to contents.
type files map[string]string

func (s *site) at(name string) string { return storage.Join(s.home.Path, name) }

func (s *site) write(f files) {
	for name, content := range f {
		s.NoError(s.MkdirAll(s.ctx, storage.Dir(s.at(name))))
		s.NoError(s.Put(s.ctx, s.at(name), strings.NewReader(content), true))
	}
}

func (s *site) readFrom(path string, offset, length int64) string {
	r, err := s.Open(s.ctx, path, offset, length)
	s.NoError(err)
	defer r.Close()
	data, err := io.ReadAll(r)
	s.NoError(err)
	return string(data)
}

// read returns the files below a folder, hidden ones too.
func (s *site) read(dir string) files {
	found := files{}
	top, err := s.home.Join(dir).Stat(s.ctx)
	if storage.IsMissing(err) {
		return found
	}
	s.NoError(err)
	s.NoError(storage.Walk(s.ctx, top, func(e storage.Entry) (bool, error) {
		if !e.IsDir() {
			found[e.Path[len(top.Path)+1:]] = s.readFrom(e.Path, 0, 0)
		}
		return true, nil
	}))
	return found
}

func testPut(s *site) {
	s.write(files{"f": "old"})
	s.ErrorIs(s.Put(s.ctx, s.at("f"), strings.NewReader("new"), false), fs.ErrExist)
	s.ErrorIs(s.Put(s.ctx, s.at("f"), io.MultiReader(strings.NewReader("half"), iotest.ErrReader(syscall.EIO)), true), syscall.EIO)
	s.Equal(files{"f": "old"}, s.read("."))
	s.write(files{"f": "renewed"})
	s.Equal(files{"f": "renewed"}, s.read("."))
}

func testOpen(s *site) {
	s.write(files{"f": "0123456789", "empty": ""})
	s.Equal("23456789", s.readFrom(s.at("f"), 2, 1), "the length is only a hint")
	s.Empty(s.readFrom(s.at("f"), 10, 5))
	s.Empty(s.readFrom(s.at("empty"), 0, 5))
	_, err := s.Open(s.ctx, s.at("missing"), 0, 0)
	s.ErrorIs(err, fs.ErrNotExist)
}

func testList(s *site) {
	s.write(files{"a/x": "1", "a.b": "22", "a b+%41é": "333"})
	s.NoError(s.MkdirAll(s.ctx, s.at("hollow")))
	infos, err := s.List(s.ctx, s.home.Path)
	s.NoError(err)
	var listed []string
	for _, info := range infos {
		alone, err := s.Stat(s.ctx, s.at(info.Name))
		s.NoError(err)
		s.Equal(info, alone)
		if info.IsDir() {
			listed = append(listed, info.Name+"/")
		} else {
			listed = append(listed, fmt.Sprint(info.Name, " ", info.Size))
		}
	}
	s.Equal([]string{"a/", "a b+%41é 3", "a.b 2", "hollow/"}, listed)
	for _, missing := range []string{"hol", "a.b/below"} {
		_, err = s.Stat(s.ctx, s.at(missing))
		s.ErrorIs(err, fs.ErrNotExist, missing)
	}

	pattern, err := resolve.New(nil, false).Resolve(s.home.Shown + "/*/?")
	s.NoError(err)
	matches, err := pattern.Glob(s.ctx)
	s.NoError(err)
	s.Len(matches, 1)
	s.Equal(s.at("a/x"), matches[0].Path)
}

func testRename(s *site) {
	s.write(files{"dir/sub/x": "x", "dirt": "d", "full/y": "y", "f": "f"})
	s.ErrorIs(s.Rename(s.ctx, s.at("dir"), s.at("full")), fs.ErrExist)
	s.ErrorIs(s.Rename(s.ctx, s.at("f"), s.at("dirt")), fs.ErrExist)
	s.ErrorIs(s.Rename(s.ctx, s.at("missing"), s.at("new")), fs.ErrNotExist)
	s.NoError(s.Rename(s.ctx, s.at("dir"), s.at("moved")))
	s.NoError(s.Rename(s.ctx, s.at("f"), s.at("moved/g")))
	s.Equal(files{"moved/sub/x": "x", "moved/g": "f", "dirt": "d", "full/y": "y"}, s.read("."))
}

func testRemove(s *site) {
	s.write(files{"dir/sub/x": "x", "dirt": "d", "f": "f"})
	s.ErrorIs(s.Remove(s.ctx, s.at("dir")), syscall.ENOTEMPTY)
	s.ErrorIs(s.Remove(s.ctx, s.at("missing")), fs.ErrNotExist)
	s.NoError(s.Remove(s.ctx, s.at("f")))
	for range 2 {
		s.NoError(s.RemoveAll(s.ctx, s.at("dir")))
	}
	s.Equal(files{"dirt": "d"}, s.read("."))
}

func testChange(s *site) {
	s.write(files{"f": "old"})
	planned, err := s.home.Join("f").Stat(s.ctx)
	s.NoError(err)
	now := planned
	s.Empty(now.Change(planned.Range()))
	for tries := 0; now.Change(planned.Range()) == ""; tries++ { // until the clock has ticked
		s.Less(tries, 1000)
		s.write(files{"f": "new"})
		s.NoError(s.Chtimes(s.ctx, planned.Path, planned.Modified, planned.Modified))
		now, err = planned.Stat(s.ctx)
		s.NoError(err)
	}
}
