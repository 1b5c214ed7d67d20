package submit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/base/lazy"
	"github.com/systole/systole/impl/data/compress"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/storage/output"
)

// Pipe is the name of the client's stdin as an input, and of its stdout as the output.
// Both pass through files, since a task may run twice and a job may fail.
const Pipe = "-"

// ReadsPipe reports whether one of the inputs is Pipe.
func (s *Spec) ReadsPipe() bool { return slices.Contains(s.Inputs, Pipe) }

func (r *Request) checkPipes() error {
	if (r.ReadsPipe() || r.Output == Pipe) && r.JobTracker != "" && !conf.ScratchDir.IsSet(r.Conf) {
		return fmt.Errorf("on a cluster, -input -, -output - and -rehearse without -output need a scratch folder that this machine and the trackers share; "+
			"name one with -D %s=DIR", conf.ScratchDir.Name())
	}
	return nil
}

// TakeInput keeps all of stdin for the maps. It reads nothing if the output would be refused.
func (r *Request) TakeInput(ctx context.Context, stdin io.Reader) error {
	location, err := r.outputLocation(ctx)
	if err == nil {
		_, err = output.Plan(ctx, location, r.Overwrite, nil)
	}
	if err != nil {
		return err
	}
	if r.stdin, err = r.inScratch(ctx, "stdin"); err != nil {
		return err
	}
	// A read of stdin cannot be cancelled, so it is left behind.
	piped, w := io.Pipe()
	defer piped.Close()
	defer context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })()
	go func() { _, err := io.Copy(w, stdin); w.CloseWithError(err) }()
	if err := r.stdin.FS.Put(ctx, r.stdin.Path, piped, false); err != nil {
		return fmt.Errorf("keeping stdin in %s: %w", r.scratch.Path, err)
	}
	return nil
}

func (r *Request) outputLocation(ctx context.Context) (storage.Location, error) {
	if r.Output == Pipe || r.Rehearse {
		return r.inScratch(ctx, "output")
	}
	return r.resolver.Resolve(r.Output)
}

var partName = lazy.Regexp(`^part-\d{5,}$`)

// CopyParts writes the part files of a folder to w, in order. It returns the other entries.
func CopyParts(ctx context.Context, dir storage.Location, w io.Writer) (others []storage.Entry, _ error) {
	entries, err := dir.List(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(entries, func(a, b storage.Entry) int { return cmp.Compare(len(a.Name), len(b.Name)) })
	for _, e := range entries {
		switch {
		case partName().MatchString(strings.TrimSuffix(e.Name, compress.ForPath(e.Name).Extension())) && !e.IsDir():
			if err == nil {
				err = copyFile(ctx, w, e)
			}
		case e.Name != storage.SuccessName:
			others = append(others, e)
		}
	}
	return others, err
}
