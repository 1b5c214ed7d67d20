// Package local is the file system of disks and mounts.
package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/base/owned"
	"github.com/systole/systole/impl/storage"
)

// FS is the machine's file system or, given a root, the part below that.
type FS struct {
	root        string
	unversioned bool
}

// New returns the whole file system.
func New(c *conf.Conf) (storage.FS, error) { return FS{unversioned: !conf.CheckChangeTime.Get(c)}, nil }

// Confine returns the part below root, in which no link that leaves is followed.
func (l FS) Confine(root string) storage.FS { return FS{root, l.unversioned} }

func (FS) Flat() bool { return false }

// RealPath resolves the links in as much of a local path as exists.
func RealPath(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); storage.IsMissing(err) && parent != path {
		resolved, err = RealPath(parent)
		return filepath.Join(resolved, filepath.Base(path)), err
	}
	return resolved, err
}

// confine refuses a path that leads out of the root.
func (l FS) confine(path string) error {
	if l.root == "" {
		return nil
	}
	root, err := RealPath(l.root)
	if err != nil {
		return err
	}
	target, err := RealPath(path)
	if err == nil && !storage.Within(target, root) {
		err = &fs.PathError{Op: "resolve", Path: path, Err: storage.ErrOutsideRoot}
	}
	return err
}

// confineName is confine for an operation on a name itself, even if it is a link.
func (l FS) confineName(path string) error {
	if path == l.root {
		return nil
	}
	return l.confine(filepath.Dir(path))
}

func (l FS) Stat(_ context.Context, path string) (storage.Info, error) {
	if err := l.confineName(path); err != nil {
		return storage.Info{}, err
	}
	info, err := l.stat(path)
	if storage.IsMissing(err) && refresh(filepath.Dir(path)) {
		return l.stat(path)
	}
	return info, err
}

// refresh reports whether a folder exists, and makes NFS forget which names it
// did not find there. NFS keeps those for up to a minute after another machine
// has made them, but asks its server about whatever is opened (nfs(5)).
func refresh(dir string) bool {
	opens := func() bool {
		f, err := openFile(dir, os.O_RDONLY|syscall.O_DIRECTORY)
		return err == nil && f.Close() == nil
	}
	return opens() || dir != filepath.Dir(dir) && refresh(filepath.Dir(dir)) && opens()
}

func (l FS) stat(path string) (storage.Info, error) {
	info, err := os.Lstat(path)
	if storage.IsMissing(err) {
		return storage.Info{}, &fs.PathError{Op: "stat", Path: path, Err: syscall.ENOENT}
	} else if err != nil {
		return storage.Info{}, err
	}
	link := info.Mode()&fs.ModeSymlink != 0
	if link && l.confine(path) == nil {
		if target, err := os.Stat(path); err == nil {
			info = target
		}
	}
	sys := info.Sys().(*syscall.Stat_t)
	version := ""
	if info.Mode().IsRegular() && !l.unversioned {
		//nolint:unconvert // the fields' widths differ between systems
		version = storage.ChangeTimeVersion(changeTime(sys), sys.Ino, uint32(sys.Mode), sys.Uid, sys.Gid, uint32(sys.Nlink))
	}
	return storage.Info{
		Name: filepath.Base(path), Size: info.Size(), Modified: info.ModTime(), Mode: info.Mode(), Link: link,
		UID: int(sys.Uid), GID: int(sys.Gid), Version: version,
		ID: [2]uint64{uint64(sys.Dev), sys.Ino}, //nolint:unconvert // Dev is narrower on macOS
	}, nil
}

func (l FS) List(ctx context.Context, dir string) ([]storage.Info, error) {
	if err := l.confine(dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	infos := make([]storage.Info, 0, len(entries))
	for _, e := range entries {
		switch info, err := l.stat(storage.Join(dir, e.Name())); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
			infos = append(infos, info)
		case !storage.IsMissing(err): // else it was removed meanwhile
			return nil, err
		}
	}
	return infos, nil
}

func (l FS) Open(_ context.Context, path string, offset, _ int64) (io.ReadCloser, error) {
	if err := l.confine(path); err != nil {
		return nil, err
	}
	f, err := openFile(path, os.O_RDONLY)
	if storage.IsMissing(err) && refresh(filepath.Dir(path)) {
		f, err = openFile(path, os.O_RDONLY)
	}
	if err != nil {
		return nil, err
	}
	if offset != 0 {
		if _, err := f.Seek(offset, io.SeekStart); err != nil {
			_ = f.Close()
			return nil, err
		}
	}
	return f, nil
}

// openFile is os.OpenFile for a regular file, with the user's ordinary modes.
// It saves the system calls with which os finds that such a file cannot be polled.
func openFile(path string, flag int) (*os.File, error) {
	for {
		switch fd, err := syscall.Open(path, flag|syscall.O_CLOEXEC, 0o666); {
		case err == nil:
			return os.NewFile(uintptr(fd), path), nil
		case !errors.Is(err, syscall.EINTR):
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

func (l FS) Put(ctx context.Context, path string, content io.Reader, replace bool) error {
	if err := l.confineName(path); err != nil {
		return err
	}
	if info, err := os.Lstat(path); replace && err == nil && !info.Mode().IsRegular() {
		return l.writeThrough(ctx, path, content)
	}
	rename := renameNoReplace
	if replace {
		rename = os.Rename
	}
	// The name is hidden, so that a job never takes it for input.
	draft := owned.Draft{Kind: "owned", Path: storage.Join(filepath.Dir(path), "._COPYING_."+rand.Text()), Mode: 0o666}
	return draft.Finish(path, rename, func(f *os.File) error { return storage.Copy(ctx, f, content) })
}

// writeThrough writes to a link, pipe or device, such as /dev/stdout, which a
// rename would replace.
func (l FS) writeThrough(ctx context.Context, path string, content io.Reader) error {
	if err := l.confine(path); err != nil {
		return err
	}
	f, err := openFile(path, os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return err
	}
	return errors.Join(storage.Copy(ctx, f, content), f.Close())
}

func (l FS) MkdirAll(_ context.Context, dir string) error {
	if err := l.confine(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o777)
}

func (l FS) Rename(_ context.Context, from, to string) error {
	if err := errors.Join(l.confineName(from), l.confineName(to)); err != nil {
		return err
	}
	return renameNoReplace(from, to)
}

func (l FS) Remove(_ context.Context, path string) error { return l.remove(path, os.Remove) }

func (l FS) RemoveAll(_ context.Context, path string) error {
	return l.remove(path, owned.RemoveWritable)
}

func (l FS) remove(path string, how func(string) error) error {
	if path == l.root {
		return fmt.Errorf("%s is the private root itself: %w", path, fs.ErrPermission)
	}
	if err := l.confineName(path); err != nil {
		return err
	}
	return how(path)
}
