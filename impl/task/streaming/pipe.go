package streaming

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// A pipe is a pair of bare descriptors, each -1 once closed. They stay out of
// Go's poller, which would cost a tiny task more than its data does.
type pipe [2]int

const (
	readEnd  = 0
	writeEnd = 1

	// smallestPipe is what every pipe holds, even past the user's quota.
	smallestPipe    = 4 << 10
	defaultPipeSize = 64 << 10
	// pacedPipeSize is the capacity from which a pipe is paced. Scripts read and
	// write 4 KiB at a time, and whoever waits on the other end is woken for each
	// piece. It is far cheaper to stay away for a pause and then move a lot.
	pacedPipeSize = 256 << 10
	pause         = time.Millisecond
)

// leisurely reports whether a pipe that has carried so much since a time can spare a pause. A faster one would stall.
func leisurely(bytes int64, since time.Time) bool {
	return bytes/pacedPipeSize <= int64(time.Since(since)/pause)
}

func (p *pipe) close(end int) {
	if p[end] >= 0 {
		_ = unix.Close(p[end])
		p[end] = -1
	}
}

// poll is poll(2), in which an interruption counts as a timeout.
func poll(fds []unix.PollFd, timeout time.Duration) error {
	for i := range fds {
		fds[i].Revents = 0
	}
	if _, err := unix.Poll(fds, int(timeout.Milliseconds())); err != nil && !errors.Is(err, unix.EINTR) {
		return err
	}
	return nil
}
