package fsshell

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/systole/systole/impl/storage"
)

// A transferFunc copies or moves one source to its own new path.
type transferFunc func(source storage.Entry, target storage.Location) error

func (sh *shell) cp(operands []string) error {
	return sh.transfer(operands, sh.resolve, sh.resolve, sh.copy)
}

func (sh *shell) get(operands []string) error {
	return sh.transfer(operands, sh.resolve, sh.resolveLocal, sh.copy)
}

func (sh *shell) put(operands []string) error {
	if len(operands) != 2 || operands[0] != "-" {
		return sh.transfer(operands, sh.resolveLocal, sh.resolve, sh.copy)
	}
	target, isDir, err := sh.destination(sh.resolve, operands[1])
	if err != nil {
		return err
	} else if isDir {
		return at(target, syscall.EISDIR)
	}
	return sh.readStdin(func(r io.Reader) error { return sh.write(target, r) })
}

// readStdin lets a signal end the wait for input, with an error, so that a part
// does not pass for the whole.
func (sh *shell) readStdin(use func(io.Reader) error) error {
	r, w := io.Pipe()
	defer r.Close()
	defer context.AfterFunc(sh.ctx, func() { w.CloseWithError(context.Cause(sh.ctx)) })()
	go func() {
		_, err := io.Copy(w, sh.env.Stdin)
		w.CloseWithError(cmp.Or(err, context.Cause(sh.ctx)))
	}()
	return use(r)
}

func (sh *shell) moveFromLocal(operands []string) error {
	return sh.transfer(operands, sh.resolveLocal, sh.resolve, func(source storage.Entry, target storage.Location) error {
		if err := checkRemoval(source); err != nil {
			return err
		}
		copied, err := sh.copyTree(source, target)
		if err != nil {
			return err
		}
		return sh.removeCopied(copied)
	})
}

func (sh *shell) mv(operands []string) error {
	return sh.transfer(operands, sh.resolve, sh.resolve, func(source storage.Entry, target storage.Location) error {
		if source.Root != target.Root || source.FS != target.FS {
			return errors.New("does not match target filesystem; use -cp")
		}
		err := source.FS.Rename(sh.ctx, source.Path, target.Path)
		if errors.Is(err, fs.ErrExist) {
			return at(target, err)
		}
		return err
	})
}

// transfer gives each source its new path: the last operand itself or, if that
// is a folder, a name in it.
func (sh *shell) transfer(operands []string, from, to resolveFunc, do transferFunc) error {
	if len(operands) == 1 {
		operands = []string{operands[0], "."}
	}
	last := len(operands) - 1
	destination, isDir, err := sh.destination(to, operands[last])
	if err != nil {
		return err
	}
	sources := sh.expandAll(from, operands[:last])
	if !isDir && len(sources) > 1 {
		if _, err := destination.Stat(sh.ctx); err != nil {
			return at(destination, err)
		}
		return at(destination, errNotFolder)
	}
	sh.forAll(sources, func(source storage.Entry) error {
		target := destination
		if isDir {
			target = destination.Join(source.Name)
		}
		if err := checkDistinct(source, target); err != nil {
			return err
		}
		return do(source, target)
	})
	return nil
}

var errNotFolder = errors.New("is not a directory")

// destination resolves the last operand, and reports whether it is a folder.
func (sh *shell) destination(resolve resolveFunc, operand string) (loc storage.Location, isDir bool, err error) {
	if loc, err = resolve(operand); err != nil {
		return loc, false, err
	}
	if loc, err = sh.onlyMatch(loc); err != nil {
		return loc, false, err
	}
	if err := sh.provide(loc, loc.Path); err != nil {
		return loc, false, err
	}
	switch e, err := loc.Stat(sh.ctx); {
	case !errors.Is(err, fs.ErrNotExist):
		return loc, e.IsDir(), at(loc, err)
	case !strings.HasSuffix(operand, "/"):
		return loc, false, sh.requireParent(loc)
	case loc.FS.Flat():
		return loc, true, nil
	default:
		return loc, false, at(loc, err)
	}
}

// onlyMatch returns the one path that a glob matches. Anything else is a name.
func (sh *shell) onlyMatch(loc storage.Location) (storage.Location, error) {
	if !loc.IsGlob() {
		return loc, nil
	}
	switch matches, _ := loc.Glob(sh.ctx); len(matches) { // a name need not be a valid glob
	case 0:
		return loc, nil
	case 1:
		return matches[0].Location, nil
	}
	return loc, at(loc, errors.New("too many matches"))
}

// checkDistinct refuses to put something onto or into itself.
func checkDistinct(source storage.Entry, target storage.Location) error {
	from, to := realOrSame(source.Path), realOrSame(target.Path)
	if from == to {
		return errIdentical(target)
	} else if storage.Within(to, from) {
		return at(target, errors.New("is a subdirectory of itself"))
	}
	return nil
}

// checkLink refuses a link to one of the sources. It would be written through, which empties that before it is read.
func (sh *shell) checkLink(target storage.Location, sources ...storage.Entry) error {
	if isOnCluster(target) || target.FS.Flat() {
		return nil
	}
	behind, _ := target.Stat(sh.ctx) // Writing reports the error.
	if behind.Link && behind.Mode.IsRegular() && slices.ContainsFunc(sources, func(e storage.Entry) bool { return e.ID == behind.ID }) {
		return errIdentical(target)
	}
	return nil
}

func errIdentical(target storage.Location) error {
	return errors.New("it and `" + target.Shown + "' are identical")
}

func (sh *shell) copy(source storage.Entry, target storage.Location) error {
	_, err := sh.copyTree(source, target)
	return err
}

// copyTree returns what it has copied, each folder before its entries. It stops
// at the first failure, so that a nil error means a whole copy.
func (sh *shell) copyTree(top storage.Entry, topTarget storage.Location) (copied []storage.Entry, err error) {
	targetOf := func(e storage.Entry) storage.Location {
		if e.Path == top.Path {
			return topTarget
		}
		return topTarget.Join(strings.TrimPrefix(e.Path[len(top.Path):], "/"))
	}
	err = storage.Walk(sh.ctx, top, func(e storage.Entry) (bool, error) {
		copied = append(copied, e)
		target := targetOf(e)
		if e.IsDir() {
			return true, at(target, target.FS.MkdirAll(sh.ctx, target.Path))
		}
		if err := cmp.Or(checkDistinct(e, target), sh.checkLink(target, e)); err != nil { // a link may make them one
			return false, at(e.Location, err)
		}
		if err := sh.read(e, 0, func(r io.Reader) error { return sh.write(target, r) }); err != nil {
			return false, err
		}
		return false, sh.preserve(e, target)
	})
	for _, e := range slices.Backward(copied) {
		if err == nil && e.IsDir() && !topTarget.FS.Flat() && !top.FS.Flat() {
			err = sh.preserve(e, targetOf(e))
		}
	}
	return copied, err
}

// preserve is -p. The times come first, since HDFS sets them only on what may be written.
func (sh *shell) preserve(source storage.Entry, target storage.Location) error {
	if !sh.options["-p"] {
		return nil
	}
	return at(target, errors.Join(target.FS.Chtimes(sh.ctx, target.Path, source.Modified, source.Modified), target.FS.Chmod(sh.ctx, target.Path, source.Mode.Perm())))
}

func (sh *shell) write(target storage.Location, content io.Reader) error {
	// Put would refuse too, but only after all the copying.
	if _, err := target.Stat(sh.ctx); err == nil && !sh.options["-f"] {
		return at(target, syscall.EEXIST)
	}
	return at(target, target.FS.Put(sh.ctx, target.Path, content, sh.options["-f"]))
}
