package jobhistory

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/systole/systole/impl/rpc/clusterkey"
)

// A running job's file holds its JobTracker's address on a line, and then the
// key. The client locks it before writing, so one that is whole and unlocked is stale.
const runningPrefix = "running-"

// A Running is an embedded job whose client is alive, and the way to reach it.
type Running struct {
	// Stamp is that of the job's id, which is known before the id is.
	Stamp   uint64
	Address string
	Key     *clusterkey.Key
}

// Announce lets the user's other commands list, query and kill an embedded job,
// until withdraw is called or the process ends.
func (h *History) Announce(r Running) (withdraw func(), err error) {
	name := runningPrefix + strconv.FormatUint(r.Stamp, 10)
	f, err := h.dir.Root().OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	withdraw = func() {
		_ = h.dir.Root().Remove(name) // or else Running does
		f.Close()
	}
	if err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX); err == nil {
		_, err = fmt.Fprintf(f, "%s\n%s", r.Address, r.Key.Marshal())
	}
	if err != nil {
		withdraw()
		return nil, err
	}
	return withdraw, nil
}

// Running returns the announced jobs, oldest first.
func (h *History) Running() (all []Running, err error) {
	names, err := h.dir.Names()
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, runningPrefix) })
	for _, name := range slices.Sorted(slices.Values(names)) {
		if r, readErr := h.readRunning(name); readErr == nil {
			all = append(all, r)
		}
	}
	return all, err
}

func (h *History) readRunning(name string) (r Running, err error) {
	if r.Stamp, err = strconv.ParseUint(strings.TrimPrefix(name, runningPrefix), 10, 64); err != nil {
		return r, err
	}
	f, err := h.dir.Root().Open(name)
	if err != nil {
		return r, err
	}
	defer f.Close()
	text, err := io.ReadAll(f)
	if err != nil {
		return r, err
	}
	address, key, _ := strings.Cut(string(text), "\n")
	r.Address = address
	if r.Key, err = clusterkey.Parse([]byte(key)); err != nil {
		return r, err
	}
	if syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		return r, errors.Join(fs.ErrNotExist, h.dir.Root().Remove(name))
	}
	return r, nil
}
