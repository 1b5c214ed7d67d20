package streaming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/cli/show"
	"github.com/systole/systole/impl/client/submit"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/task"
	"github.com/systole/systole/impl/web/view"
	"github.com/systole/systole/protocol"
)

// checkPipes refuses the options that cannot share stdin or stdout.
func (o *Options) checkPipes(r *submit.Request) error {
	first, printed := slices.Index(r.Inputs, submit.Pipe), r.Output == submit.Pipe
	written := conf.SimpleName(conf.OutputFormat.Get(r.Conf))
	if written == "LazyOutputFormat" {
		written = conf.SimpleName(conf.LazyOutputFormat.Get(r.Conf))
	}
	switch {
	case slices.Contains(r.Inputs[first+1:], submit.Pipe):
		return errors.New("-input - is given twice, and stdin can be read only once")
	case r.Rehearse && (o.has("json") || o.has("background")):
		return errors.New("-rehearse cannot go with -json or -background, since it is several jobs and no one status")
	case o.has("background") && r.JobTracker != "" && (first >= 0 || printed):
		return errors.New("-background cannot go with -input - or -output -, whose files last only as long as this command")
	case printed && o.has("json"):
		return errors.New("-json and -output - would both print on stdout")
	case printed && conf.OutputByKey.Get(r.Conf):
		return errors.New("-outputByKey makes folders, which -output - cannot print")
	case printed && written != "TextOutputFormat" && written != "NullOutputFormat":
		return errors.New("-output - joins the part files, which is right only for text")
	}
	return nil
}

// printResult gives stdout what the options ask for, once the job has ended or is left to run.
func (s Command) printResult(ctx context.Context, o *Options, plan *submit.Plan, status *protocol.JobStatus, out *console) error {
	var err error
	switch {
	case o.has("json"):
		err = show.JSON(s.Stdout, view.ScriptJobOf(status))
	case o.one("output") == submit.Pipe && status.State == protocol.JobSucceeded:
		err = s.printParts(ctx, plan, out)
	case o.has("background") && o.one("output") != submit.Pipe:
		_, err = fmt.Fprintln(s.Stdout, status.ID)
	}
	if errors.Is(err, syscall.EPIPE) { // a reader such as head has had enough
		return nil
	}
	return err
}

func (s Command) printParts(ctx context.Context, plan *submit.Plan, out *console) error {
	others, err := submit.CopyParts(ctx, plan.Output, interruptibleWriter{ctx, s.Stdout})
	if i := slices.IndexFunc(others, func(e storage.Entry) bool { return e.Name == task.BadFolder }); i >= 0 {
		var bad strings.Builder
		_, badErr := submit.CopyParts(ctx, others[i].Location, &bad)
		out.print(strings.TrimSuffix(bad.String(), "\n"))
		others, err = slices.Delete(others, i, i+1), cmp.Or(badErr, err)
	}
	if len(others) > 0 {
		out.warn(streamJob, "-output - prints only the part files, so %s and any other side files are dropped", others[0].Name)
	}
	return err
}

// An interruptibleWriter leaves a write behind when ctx ends, since its reader may never return.
type interruptibleWriter struct {
	ctx context.Context
	w   io.Writer
}

func (i interruptibleWriter) Write(b []byte) (int, error) {
	done, kept := make(chan error, 1), slices.Clone(b)
	go func() { _, err := i.w.Write(kept); done <- err }()
	select {
	case err := <-done:
		return len(b), err
	case <-i.ctx.Done():
		return 0, context.Cause(i.ctx)
	}
}
