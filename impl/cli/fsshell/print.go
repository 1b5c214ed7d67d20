package fsshell

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/systole/systole/impl/base/clock"
	"github.com/systole/systole/impl/storage"
)

const (
	// excerpt is how much -head and -tail print.
	excerpt     = 1024
	followEvery = time.Second
)

// read gives use a file's content from offset on.
func (sh *shell) read(e storage.Entry, offset int64, use func(io.Reader) error) error {
	if e.IsDir() {
		return at(e.Location, syscall.EISDIR)
	}
	r, err := e.FS.Open(sh.ctx, e.Path, offset, 0)
	if err != nil {
		return at(e.Location, err)
	}
	defer r.Close()
	return use(r)
}

// print bypasses sh.out, so that the kernel can do the copying.
func (sh *shell) print(r io.Reader) error { return storage.Copy(sh.ctx, sh.env.Stdout, r) }

func (sh *shell) cat(operands []string) error {
	return sh.each(operands, func(e storage.Entry) error { return sh.read(e, 0, sh.print) })
}

func (sh *shell) head(operands []string) error {
	return sh.each(operands, func(e storage.Entry) error {
		return sh.read(e, 0, func(r io.Reader) error { return sh.print(io.LimitReader(r, excerpt)) })
	})
}

func (sh *shell) tail(operands []string) error {
	return sh.each(operands, func(e storage.Entry) error {
		for offset := max(0, e.Size-excerpt); ; {
			err := sh.read(e, offset, func(r io.Reader) error {
				n, err := io.Copy(sh.env.Stdout, r)
				offset += n
				return err
			})
			if err != nil || !sh.options["-f"] || !clock.Sleep(sh.ctx, followEvery) {
				return err
			}
		}
	})
}

func (sh *shell) getmerge(operands []string) error {
	sources, last := operands[:len(operands)-1], operands[len(operands)-1]
	target, err := sh.resolveLocal(last)
	if err != nil {
		return err
	}
	var files []storage.Entry
	for _, e := range sh.expandAll(sh.resolve, sources) {
		entries := []storage.Entry{e}
		if e.IsDir() {
			entries, err = e.List(sh.ctx)
			sh.report(at(e.Location, err))
			entries = slices.DeleteFunc(entries, isByproduct)
		}
		for _, f := range entries {
			if !f.IsDir() && (f.Size > 0 || !sh.options["-skip-empty-file"]) {
				files = append(files, f)
			}
		}
	}
	if err := sh.checkLink(target, files...); err != nil {
		return fmt.Errorf("a source would be lost: %w", err)
	}
	if sh.status != 0 { // a file with pieces missing would pass for whole
		return nil
	}
	if err := target.FS.MkdirAll(sh.ctx, storage.Dir(target.Path)); err != nil {
		return at(target, err)
	}
	r, w := io.Pipe()
	defer r.Close()
	go func() { _ = w.CloseWithError(sh.concatenate(w, files)) }()
	return at(target, target.FS.Put(sh.ctx, target.Path, r, true))
}

// isByproduct knows Hadoop's checksum files, and what an interrupted -put leaves.
func isByproduct(e storage.Entry) bool {
	return strings.HasPrefix(e.Name, ".") && (strings.HasSuffix(e.Name, ".crc") || strings.Contains(e.Name, "._COPYING_"))
}

func (sh *shell) concatenate(w io.Writer, files []storage.Entry) error {
	for _, f := range files {
		err := sh.read(f, 0, func(r io.Reader) error { return storage.Copy(sh.ctx, w, r) })
		if err == nil && sh.options["-nl"] {
			_, err = io.WriteString(w, "\n")
		}
		if err != nil {
			return at(f.Location, err)
		}
	}
	return nil
}
