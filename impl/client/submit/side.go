package submit

import (
	"context"
	"fmt"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/data/split"
	"github.com/systole/systole/impl/data/totalorder"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/storage/output"
	"github.com/systole/systole/impl/storage/resolve"
	"github.com/systole/systole/protocol"
)

// A SideJob runs a request's programs on a sample, where the request itself would
// run, and writes plain part files to the scratch folder for the client to read.
type SideJob struct {
	Request *Request
	Plan    *Plan
}

// A Runner runs a SideJob, and returns an error unless it succeeds.
type Runner func(context.Context, SideJob) (*protocol.JobStatus, error)

// A SideFailure is a SideJob that ran and did not succeed.
type SideFailure struct{ Status protocol.JobStatus }

func (f *SideFailure) Error() string { return f.Status.Name + ": " + f.Status.Failure.Message }

// Sample returns up to n windows of the planned input.
func (r *Request) Sample(ctx context.Context, plan *Plan, n int) ([]split.Window, error) {
	return plan.Input.Sample(ctx, resolve.NewStore(r.Conf), r.format, r.Conf, n)
}

// SideJob plans one with a map for each range. Change may alter its settings, and no two may have one purpose.
func (r *Request) SideJob(ctx context.Context, plan *Plan, purpose string, ranges []protocol.FileRange, change func(*conf.Conf)) (SideJob, error) {
	location, err := r.inScratch(ctx, purpose)
	if err != nil {
		return SideJob{}, err
	}
	side := *r
	side.Conf, side.Output, side.Overwrite = r.Conf.Clone(), Pipe, false
	for _, shaping := range []interface{ Name() string }{
		conf.OutputFormat, conf.LazyOutput, conf.OutputCompress, conf.OutputByKey, conf.TotalOrder, conf.PartitionCuts,
	} {
		side.Conf.Unset(shaping.Name())
	}
	conf.JobName.Set(side.Conf, fmt.Sprintf("%s (%s)", conf.JobName.Get(r.Conf), purpose))
	change(side.Conf)
	input := split.Plan{Needs: plan.Input.Needs}
	for _, one := range ranges {
		input.Splits = append(input.Splits, protocol.Split{Ranges: []protocol.FileRange{one}})
	}
	sidePlan, err := side.assemble(ctx, input, location)
	return SideJob{&side, sidePlan}, err
}

// How much -totalOrder samples. Sorted input needs several windows for each part.
const (
	windowsPerReduce, minWindows, maxWindows = 16, 32, 4096
	keysPerReduce, minKeys, maxKeys          = 1000, 10_000, 1_000_000
)

// ChooseCuts gives a job with -totalOrder its cut points. It returns a warning if they are too few.
func (r *Request) ChooseCuts(ctx context.Context, plan *Plan, run Runner) (warning string, _ error) {
	parts := plan.Job.Reduces
	if !conf.TotalOrder.Get(r.Conf) || parts < 2 || conf.PartitionCuts.IsSet(r.Conf) {
		return "", nil
	}
	windows, err := r.Sample(ctx, plan, min(max(windowsPerReduce*parts, minWindows), maxWindows))
	if err != nil || len(windows) == 0 {
		return "", err
	}
	var ranges []protocol.FileRange
	for _, w := range windows {
		ranges = append(ranges, w.FileRange)
	}
	job, err := r.SideJob(ctx, plan, "sample", ranges, func(c *conf.Conf) {
		conf.Reduces.Set(c, 0)
		if conf.MapMaxFailuresPercent.Get(c) > 0 {
			conf.MapMaxFailuresPercent.Set(c, max(conf.MapMaxFailuresPercent.Get(c), 99)) // The share of bad input in a sample says little, unless it is all.
		}
		conf.SampleKeys.Set(c, min(max(keysPerReduce*parts, minKeys), maxKeys)/len(windows)+1)
	})
	if err == nil {
		_, err = run(ctx, job)
	}
	sample := totalorder.Sample{}
	for i := 0; err == nil && i < len(windows); i++ {
		err = readSample(ctx, sample, job.Plan.Output.Join(output.PartName(i)), windows[i].Times)
	}
	if err != nil {
		return "", err
	}
	if conf.CombineCommand.IsSet(r.Conf) || conf.CombinerClass.IsSet(r.Conf) {
		sample.Level()
	}
	cuts := sample.Cuts(parts)
	conf.PartitionCuts.Set(r.Conf, cuts)
	plan.Job.Conf = r.taskConf(plan.Job).Properties()
	if used := len(cuts) + 1; used < parts {
		warning = fmt.Sprintf("-totalOrder: the sample has so few different keys that only %d of the %d parts are used", used, parts)
	}
	return warning, nil
}

func readSample(ctx context.Context, sample totalorder.Sample, part storage.Location, times float64) error {
	file, err := part.FS.Open(ctx, part.Path, 0, 0)
	if storage.IsMissing(err) { // its map failed, as mapreduce.map.failures.maxpercent allows
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	return sample.Read(file, times)
}
