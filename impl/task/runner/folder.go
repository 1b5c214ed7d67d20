package runner

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/base/owned"
	"github.com/systole/systole/protocol"
)

// A folder is an attempt's working folder, with a link to each shipped file and
// a subfolder for temporary files.
//
// Making and removing one can cost more than all the rest of a small attempt,
// because it takes and frees disk blocks. So one that is still exactly as it
// was made is kept, and renamed for the job's next attempt.
type folder struct {
	path     string
	job      *protocol.Job
	files    string
	links    map[string]string // targets, by name
	tmpName  string
	top, tmp pinned
}

// A pinned folder stays the one that was made, whatever a script puts at its path.
type pinned struct {
	*os.File
	made fs.FileInfo
}

func spillDir(dir string) string { return dir + ".spill" }

// makeFolder makes a.Dir. After an error it leaves nothing.
func makeFolder(a *Attempt) (*folder, error) {
	top, err := makePinned(a.Dir)
	if err != nil {
		return nil, err
	}
	f := &folder{path: a.Dir, job: a.Job, files: a.Files, tmpName: "tmp", top: top}
	if err := f.furnish(); err != nil {
		return nil, errors.Join(err, f.remove())
	}
	return f, nil
}

// MakeFolder makes a.Dir as a runner would, for a replay, and returns its folder for temporary files.
func MakeFolder(a *Attempt) (tmpDir string, err error) {
	f, err := makeFolder(a)
	if err != nil {
		return "", err
	}
	return f.tmpDir(), errors.Join(f.top.Close(), f.tmp.Close())
}

func (f *folder) furnish() (err error) {
	if f.links, err = clientFiles(f.job); err != nil {
		return err
	}
	for _, file := range f.job.Files {
		// With a slash, a name could pass through an earlier link.
		if file.Name != filepath.Base(file.Name) || !filepath.IsLocal(file.Name) {
			return &fs.PathError{Op: "link shipped file", Path: file.Name, Err: fs.ErrInvalid}
		}
		f.links[file.Name] = filepath.Join(f.files, file.Name)
	}
	for name, target := range f.links {
		if err := os.Symlink(target, filepath.Join(f.path, name)); err != nil {
			return err
		}
	}
	for f.links[f.tmpName] != "" {
		f.tmpName += "_"
	}
	f.tmp, err = makePinned(f.tmpDir())
	return err
}

// clientFiles returns the paths in the client's folder, by name, if the job lets its tasks see them.
func clientFiles(job *protocol.Job) (map[string]string, error) {
	paths := map[string]string{}
	i := slices.IndexFunc(job.Conf, func(p protocol.Property) bool { return p.Name == conf.ClientFolder.Name() })
	if i < 0 {
		return paths, nil
	}
	entries, err := os.ReadDir(job.Conf[i].Value)
	for _, e := range entries {
		paths[e.Name()] = filepath.Join(job.Conf[i].Value, e.Name())
	}
	return paths, err
}

func (f *folder) tmpDir() string { return filepath.Join(f.path, f.tmpName) }

// untouched reports whether the folder is still as it was made.
func (f *folder) untouched() bool {
	for name, made := range f.links {
		if target, _ := os.Readlink(filepath.Join(f.path, name)); target != made {
			return false
		}
	}
	return f.top.intact(f.path, len(f.links)+1) && f.tmp.intact(f.tmpDir(), 0)
}

// reuse reports whether an untouched folder has become a.Dir.
func (f *folder) reuse(a *Attempt) bool {
	if f.job != a.Job || f.files != a.Files || filepath.Dir(f.path) != filepath.Dir(a.Dir) || unix.Rename(f.path, a.Dir) != nil {
		return false
	}
	f.path = a.Dir
	return true
}

func (f *folder) remove() error {
	_, _ = f.top.Close(), f.tmp.Close()
	return owned.RemovePath(f.path)
}

func makePinned(path string) (pinned, error) {
	if err := os.Mkdir(path, 0o700); err != nil {
		return pinned{}, err
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return pinned{}, errors.Join(err, os.Remove(path))
	}
	// If this fails, the folder never counts as intact.
	made, _ := file.Stat()
	return pinned{file, made}, nil
}

// intact reports whether the folder is still at path, with its mode and so many entries.
func (p pinned) intact(path string, entries int) bool {
	now, err := os.Lstat(path)
	if err != nil || !os.SameFile(now, p.made) || now.Mode() != p.made.Mode() {
		return false
	}
	if _, err := p.Seek(0, io.SeekStart); err != nil {
		return false
	}
	names, err := p.Readdirnames(entries + 1)
	return len(names) == entries && (err == nil || errors.Is(err, io.EOF))
}
