package streaming

import (
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

// A Source gives a command's input in blocks, each valid until the next call.
// It ends with io.EOF, which may come with the last block.
type Source interface {
	Next() ([]byte, error)
}

// preload puts all the input in the pipe.
func (p *process) preload(input []byte) error {
	defer p.stdin.close(writeEnd)
	n, err := unix.Write(p.stdin[writeEnd], input)
	p.written = int64(n)
	return err
}

// startFeeding sends the command its input, of which block is the start. It is
// not an error if the command stops reading.
func (p *process) startFeeding(block []byte, last bool) error {
	if err := unix.SetNonblock(p.stdin[writeEnd], true); err != nil {
		return err
	}
	p.feeding.Go(func() {
		defer p.stdin.close(writeEnd)
		// The command dies before its input closes, so it never takes a part for the whole.
		if p.inputErr = p.feed(block, last); p.inputErr != nil {
			p.kill()
		}
	})
	return nil
}

func (p *process) feed(block []byte, last bool) error {
	if p.run.Singly {
		narrow(p.stdin[writeEnd])
	}
	paced := !p.run.Singly && (!last || len(block) > defaultPipeSize) && enlarge(p.stdin[writeEnd]) >= pacedPipeSize
	for {
		if wanted, err := p.write(block, paced); !wanted || last {
			return err
		}
		var err error
		block, err = p.run.Input.Next()
		if last = err == io.EOF; err != nil && !last {
			return err
		}
	}
}

// write sends one block, and reports whether the command wants more.
func (p *process) write(block []byte, paced bool) (bool, error) {
	fd := p.stdin[writeEnd]
	for len(block) > 0 && !p.over.Load() {
		if p.run.Singly {
			room := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
			if err := poll(room, exitCheck); err != nil {
				return false, err
			} else if room[0].Revents == 0 {
				continue
			}
		}
		n, err := unix.Write(fd, block)
		switch {
		case err == nil:
			p.run.Moved()
			p.written += int64(n)
			if block = block[n:]; len(block) > 0 && paced && leisurely(p.written, p.started) {
				time.Sleep(pause)
			}
		case errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR):
			if err := poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, exitCheck); err != nil {
				return false, err
			}
		case errors.Is(err, unix.EPIPE):
			return false, nil
		default:
			return false, err
		}
	}
	return !p.over.Load(), nil
}
