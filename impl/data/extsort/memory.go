package extsort

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/systole/systole/impl/base/owned"
)

// The first hugePage of a mapping keeps ordinary pages, so that a tiny
// task does not pay for clearing a huge one.
const hugePage = 2 << 20

// mapMemory reserves size bytes that cost nothing until they are touched. They
// lie outside the Go heap, where they would double the collector's target.
func mapMemory(size int) ([]byte, error) {
	mem, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("reserve %d bytes of memory for sorting: %w", size, err)
	}
	if size > hugePage {
		preferHugePages(mem[hugePage:])
	}
	return mem, nil
}

func unmapMemory(mem []byte) error {
	if mem == nil {
		return nil
	}
	return unix.Munmap(mem)
}

// openFile opens a regular file. O_NONBLOCK means nothing to one, but spares
// the four fcntl calls with which package os would set and clear it.
func openFile(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, flag|unix.O_NONBLOCK, 0o600)
}

// scratchFile makes dir too, but not its parents.
func scratchFile(dir string) (*os.File, error) {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	return owned.Nameless(dir)
}
