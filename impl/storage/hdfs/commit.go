package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/systole/systole/impl/base/fault"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/storage/renaming"
	"github.com/systole/systole/protocol"
)

// stampAttribute, on an output folder, names the staging folder it came from.
const stampAttribute = "user.systole.staging"

func (f *FS) Place(ctx context.Context, job *protocol.Job, taken bool) (string, error) {
	home, err := renaming.Place(ctx, f, job, taken)
	if err != nil {
		return "", err
	}
	return home, f.do(ctx, "write in", home, func(s *session, name string) error {
		info, err := s.stat(name)
		if err != nil {
			return err
		}
		return checkPlain(info)
	})
}

func (f *FS) Staging(job *protocol.Job, by storage.Leader, steps storage.Steps) storage.Staging {
	return renaming.NewStaging(f, job, by, steps)
}

func (f *FS) Mkdir(ctx context.Context, dir string) error {
	return f.do(ctx, "mkdir", dir, func(s *session, name string) error { return s.Mkdir(name, fs.ModePerm&^s.umask) })
}

func (f *FS) Touch(ctx context.Context, p string) error {
	if _, err := f.Stat(ctx, p); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return f.write(ctx, p, "", strings.NewReader(""))
}

func (f *FS) Stamp(ctx context.Context, dir, stamp string) error {
	return f.do(ctx, "label", dir, func(s *session, name string) error {
		if err := s.SetXAttr(name, stampAttribute, stamp); !attributesAreOff(err) {
			return err
		}
		return nil
	})
}

func (f *FS) HasStamp(ctx context.Context, dir, stamp string) (has bool, _ error) {
	err := f.do(ctx, "read the label of", dir, func(s *session, name string) error {
		// The library tells a missing attribute by no type, and lists no values.
		names, err := s.ListXAttrs(name)
		if has = attributesAreOff(err); has {
			return nil
		} else if _, there := names[stampAttribute]; !there {
			return err
		}
		values, err := s.GetXAttrs(name, stampAttribute)
		has = values[stampAttribute] == stamp
		return err
	})
	return has, err
}

func attributesAreOff(err error) bool {
	_, message := thrown(err)
	return strings.Contains(message, "dfs.namenode.xattrs.enabled")
}

func (f *FS) Attempt(out protocol.Output, id protocol.AttemptID, scratch string) storage.Attempt {
	return &attempt{fs: f, dir: storage.Join(out.Staging, id.String()), sideDir: scratch}
}

// An attempt is a folder in the staging folder, to which it copies its side files when it
// commits. It makes no folder's parent, so an attempt that outlives its job leaves nothing behind.
type attempt struct {
	fs           *FS
	dir, sideDir string
	part         *writer
	// started says that dir may exist.
	started bool
}

func (a *attempt) SideDir() string { return a.sideDir }

func (a *attempt) Prepare() error { return os.MkdirAll(a.sideDir, 0o700) }

func (a *attempt) HasOutput() bool {
	_, err := os.Lstat(a.sideDir)
	return a.part != nil || err == nil
}

func (a *attempt) mkdir(ctx context.Context, name string) error {
	a.started = true
	switch err := a.fs.Mkdir(ctx, storage.Join(a.dir, name)); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is gone: the job has ended, or something removed it", storage.Dir(a.dir))
	case errors.Is(err, fs.ErrExist):
		return nil
	default:
		return err
	}
}

func (a *attempt) CreatePart(ctx context.Context, name string) (_ io.Writer, err error) {
	if err := a.mkdir(ctx, ""); err != nil {
		return nil, err
	}
	a.part, err = a.fs.create(ctx, storage.Join(a.dir, name), a.sideDir)
	return a.part, err
}

func (a *attempt) Commit(ctx context.Context) error {
	fault.Point("output.commit.before-sync")
	if err := errors.Join(fault.Err("output.commit.sync"), a.Prepare()); err != nil {
		return err
	}
	if a.part != nil {
		defer a.part.drop()
		a.part.ctx = ctx
		if err := a.part.send(); err != nil {
			return err
		}
	}
	defer fault.Point("output.commit.after-sync")
	return fs.WalkDir(os.DirFS(a.sideDir), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if e.IsDir() {
			return a.mkdir(ctx, name)
		}
		return a.copySideFile(ctx, name)
	})
}

// copySideFile lets a link stand for its file.
func (a *attempt) copySideFile(ctx context.Context, name string) error {
	local := filepath.Join(a.sideDir, name)
	if info, err := os.Stat(local); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("the side file %q is neither a file nor a link to one, so HDFS cannot hold it", name)
	}
	content, err := os.Open(local)
	if err != nil {
		return err
	}
	defer content.Close()
	return a.fs.write(ctx, storage.Join(a.dir, name), a.sideDir, content)
}

func (a *attempt) Discard(ctx context.Context) error {
	if a.part != nil {
		a.part.drop()
		a.part = nil
	}
	if !a.started {
		return nil
	}
	return a.fs.cleanUp(ctx, a.dir)
}
