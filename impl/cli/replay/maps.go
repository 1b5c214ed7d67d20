package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/systole/systole/impl/task"
	"github.com/systole/systole/protocol"
)

// rerunMaps rebuilds a reduce's input, and returns the maps' output files in order.
func (r *Replay) rerunMaps(ctx context.Context, notes io.Writer) ([]string, error) {
	attempts, err := r.found.Attempts(ctx)
	if err != nil {
		return nil, err
	}
	succeeded, failures := map[int]protocol.AttemptStatus{}, map[int]int{}
	for _, a := range attempts {
		if a.ID.Kind == protocol.Map && a.State == protocol.Succeeded {
			succeeded[a.ID.Index] = a.AttemptStatus
		} else if a.ID.Kind == protocol.Map && a.State == protocol.Failed {
			failures[a.ID.Index]++
		}
	}
	fmt.Fprintf(notes, "systole: running the job's maps again (%d), to rebuild the reduce's input\n", len(r.job.Splits))
	outputs := make([]string, len(r.job.Splits))
	var next, differing atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), len(outputs)) {
		group.Go(func() error {
			var worker task.Worker
			defer worker.Release()
			for i := int(next.Add(1) - 1); i < len(outputs); i = int(next.Add(1) - 1) {
				was, known := succeeded[i]
				if policy := r.job.Policy[protocol.Map]; !known && policy.MaxFailuresPercent > 0 && failures[i] >= policy.MaxAttempts {
					continue // The job went without it, and it may hang again or else succeed.
				}
				id := protocol.AttemptID{TaskID: protocol.TaskID{Job: r.job.ID, Kind: protocol.Map, Index: i}, Try: was.ID.Try}
				path, digest, err := r.rerunMap(ctx, &worker, id)
				failure, failed := errors.AsType[*task.Failure](err)
				switch {
				case failed && !known && r.job.Policy[protocol.Map].MaxFailuresPercent > 0: // the job went without it too
				case failed:
					return fmt.Errorf("the reduce's input cannot be rebuilt, since a map fails: %w\nTo see why: systole replay %s", failure, id)
				case err != nil:
					return err
				default:
					if outputs[i] = path; known && digest != was.Digest {
						differing.Add(1)
					}
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if n := differing.Load(); n > 0 {
		fmt.Fprintf(notes, "systole: %d of the maps printed something else this time, so the reduce's input differs\n", n)
	}
	return slices.DeleteFunc(outputs, func(path string) bool { return path == "" }), nil
}

func (r *Replay) rerunMap(ctx context.Context, worker *task.Worker, id protocol.AttemptID) (path string, digest protocol.Digest, err error) {
	err = r.inFreshFolder(ctx, id, io.Discard, func(spec task.Spec) error {
		result, err := worker.Run(ctx, spec, noTracker{})
		path, digest = spec.MapOutput, result.Digest
		return err
	})
	return path, digest, err
}

// noTracker is the umbilical of a map that runs for a replay.
type noTracker struct{}

func (noTracker) Progress(protocol.Progress)        {}
func (noTracker) FetchFailed(protocol.FetchFailure) {}

func (noTracker) MapEvents(context.Context, protocol.Cursor) (task.MapEvents, error) {
	return task.MapEvents{}, errors.ErrUnsupported
}

func (noTracker) AwaitCommit(context.Context, protocol.Digest, protocol.Counters) error { return nil }
