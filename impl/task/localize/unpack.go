package localize

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/systole/systole/impl/data/compress"
	"github.com/systole/systole/protocol"
)

const (
	tarBlock = 512
	// maxPadding is far above tar's own, which is under 10 KiB by default.
	maxPadding = 1 << 30
	// maxLinkTarget is Linux's PATH_MAX.
	maxLinkTarget = 4096
)

// An unpacker writes one archive's entries under root.
type unpacker struct {
	root *os.Root
	left *Limits
}

// An entry is one member of an archive. Both archive readers fail if its
// content is not of the stated size.
type entry struct {
	name     string
	kind     fs.FileMode
	size     int64
	modified time.Time
	content  io.Reader
	// target is that of a symbolic link or, for a regular file, a hard link.
	target string
}

func (u unpacker) unpack(ctx context.Context, packing protocol.Packing, archive *io.SectionReader) error {
	switch packing {
	case protocol.Tar:
		// The reader takes a cut between two entries for the end.
		if archive.Size()%tarBlock != 0 {
			return errors.New("not a whole tar archive: it ends inside a block")
		}
		return u.untar(ctx, bufio.NewReader(archive))
	case protocol.TarGzip:
		return u.untarGzip(ctx, archive)
	case protocol.Zip:
		return u.unzip(ctx, archive)
	default:
		return fmt.Errorf("unknown packing %d", packing)
	}
}

func (u unpacker) untarGzip(ctx context.Context, archive io.Reader) error {
	r, err := compress.Gzip.NewReader(archive, "the archive")
	if err != nil {
		return err
	}
	defer r.Close()
	if err := u.untar(ctx, r); err != nil {
		return err
	}
	// The checksum comes after the tar's end, and after its padding.
	rest := &io.LimitedReader{R: r, N: maxPadding}
	if err := copyAll(ctx, io.Discard, rest); err != nil || rest.N > 0 {
		return err
	}
	return fmt.Errorf("more than %d bytes follow the end of its tar archive", maxPadding)
}

func (u unpacker) untar(ctx context.Context, r io.Reader) error {
	archive := tar.NewReader(r)
	for {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("not a whole tar archive: %w", err)
		}
		if h.Typeflag == tar.TypeXGlobalHeader {
			continue // git archive puts the commit's id here
		}
		e := entry{h.Name, h.FileInfo().Mode().Type(), h.Size, h.ModTime, archive, h.Linkname}
		if err := u.add(ctx, e); err != nil {
			return fmt.Errorf("entry %q: %w", h.Name, err)
		}
	}
}

func (u unpacker) unzip(ctx context.Context, r *io.SectionReader) error {
	archive, err := zip.NewReader(r, r.Size())
	if err != nil {
		return fmt.Errorf("not a whole zip archive: %w", err)
	}
	for _, f := range archive.File {
		if err := u.addZipped(ctx, f); err != nil {
			return fmt.Errorf("entry %q: %w", f.Name, err)
		}
	}
	return nil
}

func (u unpacker) addZipped(ctx context.Context, f *zip.File) error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	// The reader checks the sum too, but not one that is 0.
	sum := crc32.NewIEEE()
	e := entry{f.Name, f.Mode().Type(), int64(f.UncompressedSize64), f.Modified, io.TeeReader(content, sum), ""}
	if e.kind == fs.ModeSymlink {
		target, err := io.ReadAll(io.LimitReader(e.content, maxLinkTarget))
		if err != nil {
			return err
		}
		e.target = string(target)
	}
	if err := u.add(ctx, e); err != nil || sum.Sum32() == f.CRC32 {
		return err
	}
	return zip.ErrChecksum
}

// inside makes an absolute name relative, as tar and unzip do.
func inside(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }

func (u unpacker) add(ctx context.Context, e entry) error {
	name := inside(e.name)
	if e.kind.IsRegular() && e.target != "" {
		e.target = inside(e.target)
		target, err := u.root.Lstat(e.target)
		if err != nil {
			return err
		}
		// tar stores a file that it is given twice as a link to itself.
		if known, err := u.root.Lstat(name); err == nil && os.SameFile(known, target) {
			return nil
		}
		e.size = target.Size() // as each attempt's copy has it
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !filepath.IsLocal(name):
		return errors.New("it lies outside the archive's folder")
	case e.size < 0 || e.size > u.left.Bytes:
		return ErrTooLarge
	case u.left.Entries == 0:
		return ErrTooManyEntries
	}
	u.left.Bytes -= e.size
	u.left.Entries--
	if e.kind == fs.ModeDir && u.root.MkdirAll(name, mode) == nil {
		return nil
	}
	if err := u.root.MkdirAll(path.Dir(name), mode); err != nil {
		return err
	}
	// As with tar, a later entry replaces an earlier one.
	if err := u.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return u.write(ctx, name, e)
}

func (u unpacker) write(ctx context.Context, name string, e entry) error {
	switch {
	case e.kind == fs.ModeDir:
		return u.root.Mkdir(name, mode)
	case e.kind == fs.ModeSymlink:
		// It may name anything, as a Python environment's bin/python does.
		// The root refuses to follow it outside.
		return u.root.Symlink(e.target, name)
	case !e.kind.IsRegular():
		return errors.New("it is not a file, a folder or a link")
	case e.target != "":
		return u.root.Link(e.target, name)
	}
	err := create(u.root, name, func(w io.Writer) error { return copyAll(ctx, w, e.content) })
	if err != nil {
		return err
	}
	// Python and make compare these times with those of compiled files.
	return u.root.Chtimes(name, time.Time{}, e.modified)
}
