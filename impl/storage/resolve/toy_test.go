package resolve_test

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/storage/renaming"
	"github.com/systole/systole/impl/storage/resolve"
	"github.com/systole/systole/impl/storage/storagetest"
	"github.com/systole/systole/protocol"
)

func TestAToyFileSystemNeedsOneRow(t *testing.T) {
	storagetest.Run(t, func(t *testing.T) string {
		fsys := &toy{files: fstest.MapFS{}}
		resolve.AddScheme(t, storage.Scheme{Names: []string{"toy"}, Open: func(*conf.Conf) (storage.FS, error) { return fsys, nil }})
		return "toy://box/home"
	})
}

// A toy lives in memory and serves one goroutine. Like HDFS, it renames in one
// step, has no links, syncs no folder, and is out of a script's reach.
type toy struct {
	storage.NoAttributes
	renaming.Basic
	files fstest.MapFS
}

func key(p string) string { return strings.TrimPrefix(p, "toy://") }

func (*toy) Flat() bool { return false }

func (y *toy) Stat(_ context.Context, p string) (storage.Info, error) {
	info, err := y.files.Stat(key(p))
	if err != nil {
		return storage.Info{}, err
	}
	return storage.Info{Name: info.Name(), Size: info.Size(), Modified: info.ModTime(), Mode: info.Mode()}, nil
}

func (y *toy) List(ctx context.Context, dir string) (infos []storage.Info, _ error) {
	entries, err := y.files.ReadDir(key(dir))
	for _, e := range entries {
		info, _ := y.Stat(ctx, storage.Join(dir, e.Name()))
		infos = append(infos, info)
	}
	return infos, err
}

func (y *toy) Open(_ context.Context, p string, offset, _ int64) (io.ReadCloser, error) {
	data, err := y.files.ReadFile(key(p))
	return io.NopCloser(bytes.NewReader(data[min(offset, int64(len(data))):])), err
}

func (y *toy) add(p string, f *fstest.MapFile, replace bool) error {
	if y.files[key(storage.Dir(p))] == nil {
		return fs.ErrNotExist
	} else if y.files[key(p)] != nil && !replace {
		return fs.ErrExist
	}
	y.files[key(p)] = f
	return nil
}

func (y *toy) Put(_ context.Context, p string, content io.Reader, replace bool) error {
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	return y.add(p, &fstest.MapFile{Data: data, ModTime: time.Now()}, replace)
}

func (y *toy) Touch(_ context.Context, p string) error { return y.add(p, &fstest.MapFile{}, true) }
func (y *toy) Mkdir(_ context.Context, dir string) error {
	return y.add(dir, &fstest.MapFile{Mode: fs.ModeDir}, false)
}

func (y *toy) MkdirAll(_ context.Context, dir string) error {
	for ; y.files[key(dir)] == nil; dir = storage.Dir(dir) {
		y.files[key(dir)] = &fstest.MapFile{Mode: fs.ModeDir}
	}
	return nil
}

func (y *toy) Rename(_ context.Context, from, to string) error {
	if y.files[key(from)] == nil {
		return fs.ErrNotExist
	} else if err := y.add(to, y.files[key(from)], false); err != nil {
		return err
	}
	for name, f := range maps.Clone(y.files) {
		if storage.Within(name, key(from)) {
			y.files[key(to)+name[len(key(from)):]] = f
			delete(y.files, name)
		}
	}
	return nil
}

func (y *toy) Remove(ctx context.Context, p string) error {
	if _, err := y.Stat(ctx, p); err != nil {
		return err
	} else if children, _ := y.List(ctx, p); children != nil {
		return syscall.ENOTEMPTY
	}
	return y.RemoveAll(ctx, p)
}

func (y *toy) RemoveAll(_ context.Context, p string) error {
	maps.DeleteFunc(y.files, func(name string, _ *fstest.MapFile) bool { return storage.Within(name, key(p)) })
	return nil
}

func (y *toy) Place(ctx context.Context, job *protocol.Job, taken bool) (string, error) {
	return renaming.Place(ctx, y, job, taken)
}

func (y *toy) Staging(job *protocol.Job, by storage.Leader, steps storage.Steps) storage.Staging {
	return renaming.NewStaging(y, job, by, steps)
}

func (y *toy) Attempt(out protocol.Output, id protocol.AttemptID, scratch string) storage.Attempt {
	return &toyAttempt{y, storage.Join(out.Staging, id.String()), scratch}
}

// A toyAttempt writes locally, and copies its files to the staging folder when it commits.
type toyAttempt struct {
	*toy
	dir, scratch string
}

func (a *toyAttempt) SideDir() string { return a.scratch }
func (a *toyAttempt) Prepare() error  { return os.MkdirAll(a.scratch, 0o700) }

func (a *toyAttempt) Discard(ctx context.Context) error {
	return cmp.Or(os.RemoveAll(a.scratch), a.RemoveAll(ctx, a.dir))
}

func (a *toyAttempt) HasOutput() bool {
	_, err := os.Stat(a.scratch)
	return err == nil
}

func (a *toyAttempt) CreatePart(_ context.Context, name string) (io.Writer, error) {
	return os.Create(filepath.Join(a.scratch, name))
}

func (a *toyAttempt) Commit(ctx context.Context) error {
	return fs.WalkDir(os.DirFS(a.scratch), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return cmp.Or(err, a.Mkdir(ctx, storage.Join(a.dir, name)))
		}
		data, err := os.ReadFile(filepath.Join(a.scratch, name))
		return cmp.Or(err, a.Put(ctx, storage.Join(a.dir, name), bytes.NewReader(data), false))
	})
}
