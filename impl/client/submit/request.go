// Package submit turns a Spec into a protocol.Job, in two steps. Configure
// gathers the files to ship, and refuses what could never run. Request.Plan
// looks at the input and the output.
package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/data/format"
	"github.com/systole/systole/impl/data/format/table"
	"github.com/systole/systole/impl/data/split"
	"github.com/systole/systole/impl/rpc"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/storage/output"
	"github.com/systole/systole/impl/storage/resolve"
	"github.com/systole/systole/impl/task"
	"github.com/systole/systole/impl/task/reuse"
	"github.com/systole/systole/protocol"
)

// A Spec is a job as its user asks for it. Paths are as they were typed.
type Spec struct {
	Conf      *conf.Conf
	Inputs    []string
	Output    string
	Overwrite bool
	// AutoReduces leaves the number of reduces to Plan.
	AutoReduces bool
	// Rehearse makes a Plan that is good only for side jobs. They use no store, and Output may be empty.
	Rehearse bool
	// What to ship, under the names of Hadoop's options.
	Files, File, Archives, CacheFiles, CacheArchives []string
	Mode                                             Mode
}

// A Mode is what the program stands for.
type Mode uint8

const (
	AsSystole Mode = iota
	// AsHadoop puts the bare paths of input and output in the private root.
	AsHadoop
	// AsStandaloneHadoop lets the tasks of an embedded job find the files of the client's folder.
	AsStandaloneHadoop
)

// A Request is a job that makes sense, whatever its input holds.
type Request struct {
	Spec
	// JobTracker is a HOST:PORT, or "" for a job that runs embedded.
	JobTracker string
	Shipments  []*Shipment
	Warnings   []string

	format   format.Input
	resolver *storage.Resolver
	// named are the Shipments, and those that need no shipping since tasks see the client's folder.
	named   []*Shipment
	scratch *scratch
	stdin   storage.Location
}

// Configure checks a Spec, and completes its Conf.
func Configure(ctx context.Context, spec Spec) (r *Request, err error) {
	c := spec.Conf
	if !conf.JobName.IsSet(c) {
		conf.JobName.Set(c, "streamjob")
	}
	conf.JobUser.Set(c, conf.UserName())
	if spec.Rehearse {
		spec.Output = cmp.Or(spec.Output, Pipe)
		c.Unset(conf.Reuse.Name())
	}
	if err := errors.Join(c.Validate(), refuseClasses(c)); err != nil {
		return nil, err
	}
	if err := task.Validate(c); err != nil {
		return nil, err
	}
	r = &Request{Spec: spec, resolver: resolve.New(c, spec.Mode == AsHadoop)}
	if r.format, err = table.NewInput(c); err != nil {
		return nil, err
	}
	if r.JobTracker, err = JobTracker(c); err != nil {
		return nil, err
	}
	if err := r.checkPipes(); err != nil {
		return nil, err
	}
	if err := r.configureReuse(ctx); err != nil {
		return nil, err
	}
	m := &manifest{resolver: r.resolver, byName: map[string]*Shipment{}}
	if err := r.ship(ctx, m); err != nil {
		return nil, err
	}
	r.Warnings = slices.Concat(r.Warnings, c.JobWarnings(), combinerWarnings(c), separatorWarnings(c, r.format.Traits()), keyFieldWarnings(c), r.packWarnings(), m.warnings)
	return r, nil
}

func (r *Request) configureReuse(ctx context.Context) error {
	switch {
	case !conf.Reuse.Get(r.Conf):
		return nil
	case r.Mode == AsStandaloneHadoop:
		return errors.New("-reuse cannot go with shims --standalone, whose tasks may read any file of this folder")
	case r.ReadsPipe():
		r.Warnings = append(r.Warnings, "-reuse spares no map of -input -, whose path differs in every job; give the job a file")
	}
	if conf.Maps.IsSet(r.Conf) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s is ignored: with -reuse, %s alone says where files are cut", conf.Maps.Name(), conf.LocalBlockSize.Name()))
	}
	_, err := reuse.LocateOwn(ctx, r.resolver, r.Conf)
	return err
}

func (r *Request) ship(ctx context.Context, m *manifest) error {
	if err := m.addAsked(ctx, &r.Spec); err != nil {
		return err
	}
	for _, s := range stages(r.Conf) {
		m.useShippedName(r.Conf, s, r.File)
	}
	if r.JobTracker == "" {
		if err := m.addNamed(ctx, r.Conf); err != nil {
			return err
		}
	}
	for _, s := range stages(r.Conf) {
		if err := m.check(ctx, s.argv(r.Conf)); err != nil {
			return fmt.Errorf("%s: %w", s.option, err)
		}
	}
	r.named = slices.Clone(m.shipments)
	if r.Conf.Unset(conf.ClientFolder.Name()); r.Mode == AsStandaloneHadoop && r.JobTracker == "" {
		if err := m.shareFolder(r.Conf); err != nil {
			return err
		}
	}
	r.Shipments = m.shipments
	return m.seal(ctx, r.Conf)
}

// A Plan is a job that is ready to submit, once it has an id.
type Plan struct {
	Job       *protocol.Job
	Shipments []*Shipment
	Input     split.Plan
	Output    storage.Location
	// Taken is the refusal of an output that exists. It waits until -reuse has seen whether that is the job's own.
	Taken error
}

// Plan splits the input and makes sure that the output can be published. It writes only to the scratch folder.
func (r *Request) Plan(ctx context.Context) (*Plan, error) {
	input, err := split.Make(ctx, r.resolver, r.inputs(), r.format, r.Conf, r.stdin.Path)
	if errors.Is(err, split.ErrNoInput) && r.Mode == AsHadoop && !conf.DefaultFS.IsSet(r.Conf) {
		return nil, fmt.Errorf("%w\nIf the script was written for Hadoop's standalone mode, with local paths, use: systole shims --standalone DIR", err)
	} else if err != nil {
		return nil, err
	}
	if err := task.Validate(r.Conf); err != nil { // the files may have settled the types
		return nil, err
	}
	input.Note = cmp.Or(packedInputWarning(input.Splits), input.Note)
	location, err := r.outputLocation(ctx)
	if err != nil {
		return nil, err
	}
	if r.AutoReduces {
		conf.Reduces.Set(r.Conf, input.Reduces())
	}
	return r.assemble(ctx, input, location)
}

func (r *Request) assemble(ctx context.Context, input split.Plan, location storage.Location) (*Plan, error) {
	job := newJob(r.Conf)
	job.Needs |= input.Needs
	if job.Splits = slices.Clone(input.Splits); job.Reduces == 0 && r.Output != Pipe {
		split.LargestFirst(job.Splits)
	}
	var taken error
	if job.Output, taken = output.Plan(ctx, location, r.Overwrite, job.Splits); taken != nil && (!conf.Reuse.Get(r.Conf) || !errors.Is(taken, storage.ErrExists)) {
		return nil, taken
	}
	if err := r.checkWritable(job.Output); err != nil && taken == nil { // an output that is there has no staging folder
		return nil, err
	}
	for _, s := range r.Shipments {
		job.Files = append(job.Files, s.ShippedFile)
	}
	job.Needs |= r.resolver.Needs
	input.Warnings = append(input.Warnings, r.resolver.Warnings...)
	job.Conf = r.taskConf(job).Properties()
	return &Plan{job, r.Shipments, input, location, taken}, job.Validate()
}

// checkWritable spares an embedded job the wait for a mount that may be away. A
// cluster's JobTracker may have other rights and mounts than its client.
func (r *Request) checkWritable(out protocol.Output) error {
	home := storage.Dir(out.Staging)
	if r.JobTracker != "" || !path.IsAbs(home) {
		return nil
	}
	if err := unix.Access(home, unix.W_OK); errors.Is(err, unix.EROFS) || errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("the output %s cannot be made in %s: %w", out.Path, home, err)
	}
	return nil
}

// Traits are those of the input's format.
func (r *Request) Traits() format.Traits { return r.format.Traits() }

// inputs returns the lists of paths to read. As in Hadoop, -input adds to the property.
func (r *Request) inputs() []string {
	inputs := slices.Concat(storage.SplitList(conf.InputDir.Get(r.Conf)), r.Inputs)
	if i := slices.Index(inputs, Pipe); i >= 0 {
		inputs[i] = storage.URI(r.stdin.Path)
	}
	return inputs
}

// newJob returns a job with the settings that the JobTracker acts on.
func newJob(c *conf.Conf) *protocol.Job {
	job := &protocol.Job{
		Name:               conf.JobName.Get(c),
		User:               conf.JobUser.Get(c),
		Queue:              conf.JobQueue.Get(c),
		Needs:              task.Needs(c),
		Priority:           protocol.Normal,
		Reduces:            conf.Reduces.Get(c),
		SlowStart:          conf.SlowStart.Get(c),
		MaxTrackerFailures: conf.MaxTrackerFailures.Get(c),
		TaskTimeout:        conf.TaskTimeout.Get(c),
		MaxSkipped:         conf.MaxSkipped.Get(c),
		MaxRuntime:         conf.MaxRuntime.Get(c),
	}
	if conf.Reuse.Get(c) {
		job.Needs.Add(protocol.Reuse)
	}
	for p := range protocol.VeryHigh + 1 {
		if p.String() == conf.JobPriority.Get(c) {
			job.Priority = p
		}
	}
	job.Policy[protocol.Map] = protocol.TaskPolicy{
		MaxAttempts:        conf.MapMaxAttempts.Get(c),
		MaxFailuresPercent: conf.MapMaxFailuresPercent.Get(c),
		Speculative:        conf.MapSpeculative.Get(c),
		MemoryMB:           max(conf.MapMemoryMB.Get(c), 0),
		MaxRunning:         conf.RunningMapLimit.Get(c),
	}
	job.Policy[protocol.Reduce] = protocol.TaskPolicy{
		MaxAttempts:        conf.ReduceMaxAttempts.Get(c),
		MaxFailuresPercent: conf.ReduceMaxFailuresPercent.Get(c),
		Speculative:        conf.ReduceSpeculative.Get(c),
		MemoryMB:           max(conf.ReduceMemoryMB.Get(c), 0),
		MaxRunning:         conf.RunningReduceLimit.Get(c),
	}
	return job
}

// taskConf adds what Hadoop's client tells tasks about their job.
func (r *Request) taskConf(job *protocol.Job) *conf.Conf {
	c := r.Conf.Clone()
	conf.Maps.Set(c, len(job.Splits))
	conf.Reduces.Set(c, job.Reduces)
	// Hadoop's own settings files give these, so scripts count on finding them.
	for _, key := range []interface{ SetDefault(*conf.Conf) }{
		conf.JobQueue, conf.TaskTimeout, conf.MapMaxAttempts, conf.ReduceMaxAttempts,
		conf.MapSpeculative, conf.ReduceSpeculative, conf.SortMB, conf.OutputCompress,
	} {
		key.SetDefault(c)
	}
	r.resolver.PinRoots(c)
	conf.OutputDir.Set(c, storage.URI(job.Output.Path))
	var inputs, files, archives []string
	for _, typed := range storage.SplitList(strings.Join(r.inputs(), ",")) {
		if location, err := r.resolver.Resolve(typed); err == nil {
			inputs = append(inputs, storage.URI(location.Path))
		}
	}
	conf.InputDir.Set(c, strings.Join(inputs, ","))
	for _, s := range r.named {
		uri := storage.URI(s.source.Path) + "#" + s.Name
		if !s.isArchive() {
			files = append(files, uri)
		} else {
			archives = append(archives, uri)
		}
	}
	conf.CacheFiles.Set(c, files)
	conf.CacheArchives.Set(c, archives)
	if dir, err := syscall.Getwd(); err == nil {
		conf.WorkingDir.Set(c, storage.URI(dir))
	}
	return c
}

// JobTracker returns the address that c or the environment names, or "" for
// a job that runs embedded.
func JobTracker(c *conf.Conf) (string, error) {
	address := conf.JobTrackerAddress.Get(c)
	if !conf.JobTrackerAddress.IsSet(c) {
		address = strings.TrimSpace(os.Getenv(rpc.AddressVariable))
	}
	if address == "" || address == "local" {
		return "", nil
	}
	if rpc.CheckAddresses(address) != nil {
		return "", fmt.Errorf("the JobTracker's address %q is neither HOST:PORT nor local; in a list, each needs its port", address)
	}
	return address, nil
}
