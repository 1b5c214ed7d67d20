package fsshell

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/systole/systole/impl/storage"
)

func (sh *shell) rm(operands []string) error {
	for _, operand := range operands {
		entries, err := sh.expand(sh.resolve, operand)
		if !sh.options["-f"] || !errors.Is(err, fs.ErrNotExist) {
			sh.report(err)
		}
		sh.forAll(entries, sh.remove)
	}
	return nil
}

func (sh *shell) remove(e storage.Entry) error {
	remove := e.FS.Remove
	if e.IsDir() {
		remove = e.FS.RemoveAll
	}
	if sh.options["-r"] || sh.options["-R"] {
		if err := checkRemoval(e); err != nil {
			return err
		}
	} else if e.IsDir() {
		return syscall.EISDIR
	}
	if cluster, ok := e.FS.(storage.Cluster); ok && !sh.options["-skipTrash"] {
		if trashed, err := cluster.Trash(sh.ctx, e.Path); err != nil {
			return fmt.Errorf("failed to move to trash: %s. Consider using -skipTrash option", err.Error())
		} else if trashed != "" {
			sh.printf("Moved: '%s' to trash at: %s\n", e.Path, trashed)
			return nil
		}
	}
	if sh.options["-safely"] {
		if err := sh.checkFew(e); err != nil {
			return err
		}
	}
	if err := remove(sh.ctx, e.Path); err != nil {
		return err
	}
	sh.printf("Deleted %s\n", e.Shown)
	return nil
}

// removeCopied removes only what copyTree returned, since more may have arrived. What lies behind a link stays.
func (sh *shell) removeCopied(copied []storage.Entry) error {
	var own []storage.Entry
	for _, e := range copied {
		if n := len(own); n > 0 && own[n-1].Link && storage.Within(e.Path, own[n-1].Path) {
			continue
		}
		// Only a mount is busy, and it says so while it is still full.
		if e.IsDir() && !e.Link {
			if err := e.FS.Remove(sh.ctx, e.Path); errors.Is(err, syscall.EBUSY) {
				return at(e.Location, errors.New("is a mount, so the source was copied but not removed"))
			} else if err != nil && !errors.Is(err, fs.ErrExist) {
				return at(e.Location, err)
			}
		}
		own = append(own, e)
	}
	for _, e := range slices.Backward(own) {
		if err := e.FS.Remove(sh.ctx, e.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return at(e.Location, err)
		}
	}
	return nil
}

// checkFew refuses where Hadoop would ask.
func (sh *shell) checkFew(top storage.Entry) error {
	const limit = 100
	files := 0
	return storage.Walk(sh.ctx, top, func(e storage.Entry) (bool, error) {
		if !e.IsDir() {
			files++
		}
		if files > limit {
			return false, fmt.Errorf("holds more than %d files; leave out -safely to delete it", limit)
		}
		return !e.Link, nil
	})
}

func (sh *shell) expunge([]string) error {
	if top, err := sh.paths.Resolve("/"); err == nil && isOnCluster(top) {
		return errors.New("-expunge is not supported on HDFS; the NameNode empties the trash in time, and -rm -r .Trash does so at once")
	}
	return nil
}

func (sh *shell) rmdir(operands []string) error {
	return sh.each(operands, func(e storage.Entry) error {
		if !e.IsDir() || e.Link {
			return errNotFolder
		}
		err := e.FS.Remove(sh.ctx, e.Path)
		if !errors.Is(err, syscall.ENOTEMPTY) {
			return err
		} else if sh.options["--ignore-fail-on-non-empty"] {
			return nil
		}
		return errors.New("directory is not empty")
	})
}
