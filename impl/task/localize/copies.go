package localize

import (
	"context"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/systole/systole/impl/base/owned"
)

// Copies lends each attempt a copy of a job's files, so that what it writes to
// them reaches no other. There are as many copies as attempts have run at once,
// and only what an attempt changed is copied again. It is safe for concurrent use.
type Copies struct {
	cache *Cache
	// original has the files, or a link to each of the trees.
	original string
	trees    []*tree
	// members are the original's, starting with itself. A folder precedes what it holds.
	members []member
	// The Cache's lock guards closed.
	closed bool
}

type member struct {
	// name is empty, or starts with a slash.
	name string
	mode fs.FileMode
}

// A Copy is one attempt's until it is released.
type Copy struct {
	// Dir has an entry for each shipped file.
	Dir string

	of *Copies
	// stamps are those of the members when they last equalled the original's.
	stamps []stamp
}

// NewCopies takes a folder that Files has made, and that nothing may change, in place
// of Cache.Hold. The copies are made beside it, and are the caller's to remove.
func NewCopies(original string) (*Copies, error) {
	c := &Copies{cache: NewCache(filepath.Dir(original)), original: original}
	return c, filepath.Walk(original, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			c.members = append(c.members, member{path[len(original):], info.Mode()})
		}
		return err
	})
}

// Take returns a copy that equals the original.
func (c *Copies) Take(ctx context.Context) (*Copy, error) {
	taken := c.next()
	if err := taken.restore(ctx); err != nil {
		// Half a copy may be what fills the disk.
		err = errors.Join(err, owned.RemovePath(taken.Dir))
		taken.Release()
		return nil, err
	}
	return taken, nil
}

// Release gives the copy back, once no process is left that could write to it. It does not wait.
func (c *Copy) Release() {
	c.of.cache.mu.Lock()
	defer c.of.cache.mu.Unlock()
	c.of.cache.free = append(c.of.cache.free, c)
}

func (c *Copy) restore(ctx context.Context) error {
	for i := range c.stamps {
		if !c.intact(i) {
			if err := beforeExec(func() error { return c.mend(ctx, i) }); err != nil {
				return err
			}
			return c.restamp(ctx)
		}
	}
	return nil
}

func (c *Copy) intact(i int) bool {
	now, _, err := stampOf(c.Dir + c.of.members[i].name)
	return err == nil && now == c.stamps[i]
}

// mend makes the members from the first on equal the original's. The folders
// above a member are mended before it, so no path leads through a script's link.
func (c *Copy) mend(ctx context.Context, first int) error {
	for i := first; i < len(c.stamps); i++ {
		if c.intact(i) {
			continue
		}
		m := c.of.members[i]
		mend := mendFile
		if m.mode.IsDir() {
			mend = mendFolder
		}
		if err := mend(ctx, c.of.original+m.name, c.Dir+m.name, m.mode); err != nil {
			return err
		}
	}
	return nil
}

// mendFolder removes what the original lacks. The rest is mended in its turn.
func mendFolder(_ context.Context, from, to string, mode fs.FileMode) error {
	if info, err := os.Lstat(to); err != nil || !info.IsDir() {
		if err := owned.RemovePath(to); err != nil {
			return err
		}
		return os.Mkdir(to, mode.Perm())
	}
	if err := os.Chmod(to, mode); err != nil {
		return err
	}
	entries, err := os.ReadDir(to)
	for _, e := range entries {
		if _, absent := os.Lstat(filepath.Join(from, e.Name())); absent != nil {
			err = errors.Join(err, owned.RemovePath(filepath.Join(to, e.Name())))
		}
	}
	return err
}

func mendFile(ctx context.Context, from, to string, mode fs.FileMode) error {
	if err := owned.RemovePath(to); err != nil {
		return err
	}
	if mode.Type() == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	f, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	// The kernel does the copying, and shares the blocks where the file system can.
	return errors.Join(copyAll(ctx, f, source), f.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// copyAll is io.Copy that stops when ctx ends.
func copyAll(ctx context.Context, w io.Writer, r io.Reader) error {
	for ctx.Err() == nil {
		if _, err := io.CopyN(w, r, 64<<20); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// A stamp is the hash of a file's status. That holds its change time, which
// every change moves and no script can set back.
type stamp uint64

var stampSeed = maphash.MakeSeed()

func stampOf(path string) (s stamp, changed int64, err error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return 0, 0, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	changed = stat.Ctim.Nano()
	return stamp(maphash.Comparable(stampSeed, [...]int64{int64(stat.Ino), int64(stat.Mode), stat.Size, stat.Mtim.Nano(), changed})), changed, nil
}

// coarsestTick is the longest that a file system's clock stands still.
const coarsestTick = 2 * time.Second

// restamp records the stamps, and waits for the file system's clock to pass them:
// a change within the same tick would leave the change time as it is.
func (c *Copy) restamp(ctx context.Context) error {
	var latest int64
	for i, m := range c.of.members {
		now, changed, err := stampOf(c.Dir + m.name)
		if err != nil {
			return err
		}
		c.stamps[i], latest = now, max(latest, changed)
	}
	// Since Linux 6.13 the second try succeeds at once: a time that has been read always moves on.
	for start, pause := time.Now(), time.Duration(0); ctx.Err() == nil && time.Since(start) <= coarsestTick; pause = time.Millisecond {
		if err := os.Chmod(c.of.original, c.of.members[0].mode); err != nil {
			return err
		}
		if _, now, err := stampOf(c.of.original); err != nil || now > latest {
			return err
		}
		time.Sleep(pause)
	}
	clear(c.stamps) // This clock tells nothing, so all is copied again.
	return ctx.Err()
}
