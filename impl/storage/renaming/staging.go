package renaming

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/jobtracker"
)

// Beside the attempts' folders and those of epochs, a staging folder holds:
const (
	markerName = storage.MarkerPrefix + "2"
	// Version 1 had no folders of epochs, and kept at its top what they now hold.
	oldMarkerName = storage.MarkerPrefix + "1"
	// gatheredName becomes the output. Setup leaves it at the top, and publication moves
	// it to the epoch's folder. So its absence means that the output has been published.
	gatheredName = "output"
	// previousName is where, in the epoch's folder, the output that is overwritten goes.
	previousName = "previous"
	// swapName holds the inode of gatheredName, and so tells the new output
	// from the old once the two may have been exchanged.
	swapName = "swap"
)

// markers are in the order in which one replaces the other.
var markers = []string{oldMarkerName, markerName}

// trashSuffix ends the name of a staging folder that is being removed.
const trashSuffix = ".trash"

// removeTries bounds the race with a script, or a deposed JobTracker, that still writes to its folder.
const removeTries = 20

type staging struct {
	protocol.Output
	storage.Leader
	storage.Steps
	v           Volume
	splits      []protocol.Split
	markSuccess bool
}

// NewStaging is storage.Commits.Staging.
func NewStaging(v Volume, job *protocol.Job, by storage.Leader, steps storage.Steps) storage.Staging {
	return &staging{job.Output, by, steps, v, job.Splits, conf.MarkSuccess.Get(conf.From(job.Conf))}
}

func (s *staging) in(name string) string { return storage.Join(s.Staging, name) }

func (s *staging) Setup(ctx context.Context) error {
	if err := s.Err("output.setup"); err != nil {
		return err
	}
	home := storage.Dir(s.Staging)
	switch err := s.v.Mkdir(ctx, s.Staging); {
	case errors.Is(err, fs.ErrExist):
		// A marker does not prove that the rest is there, if the power failed before the sync.
		if _, err := s.marked(ctx, s.Staging); err != nil {
			return err
		}
	case storage.IsMissing(err):
		return fmt.Errorf("the JobTracker cannot see %s; the output must be on a mount that all machines share, or on S3", home)
	case err != nil:
		return s.unlessAway(ctx, fmt.Errorf("the JobTracker cannot write in %s: %w", home, cmp.Or(errors.Unwrap(err), err)))
	}
	s.Point("output.setup.before-mark")
	if err := s.takeOver(ctx); err != nil {
		_ = s.v.Remove(ctx, s.Staging) // A deposed JobTracker may have made it after the job's end.
		return err
	}
	if err := s.v.Mkdir(ctx, s.own(gatheredName)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// At the top, the staging folder's own sync saves it.
	if err := s.v.Rename(ctx, s.own(gatheredName), s.in(gatheredName)); err != nil {
		return err
	}
	if err := s.v.Touch(ctx, s.in(markerName)); err != nil {
		return err
	}
	s.Point("output.setup.after-mark")
	if s.Forgetful {
		return nil
	}
	return s.syncUp(s.Staging)
}

// syncUp syncs those that exist of dir and the folders above it, up to the one that holds the staging folder.
func (s *staging) syncUp(dir string) error {
	for ; ; dir = storage.Dir(dir) {
		if err := s.v.SyncDir(dir); err != nil && !storage.IsMissing(err) {
			return err
		} else if dir == storage.Dir(s.Staging) {
			return nil
		}
	}
}

// unlessAway takes back what an error says of the output if the staging folder's
// home is missing or empty, as it is while its mount is away.
func (s *staging) unlessAway(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	home := storage.Dir(s.Staging)
	if entries, _ := s.v.List(ctx, home); len(entries) > 0 {
		return err
	}
	return storage.WithFault(fmt.Errorf("%w, or the mount of %s is away", err, home), jobtracker.Unreachable)
}

// marked reports whether dir is a staging folder that Setup completed.
func (s *staging) marked(ctx context.Context, dir string) (bool, error) {
	if info, err := s.v.Stat(ctx, dir); storage.IsMissing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	} else if !info.IsDir() || info.Link {
		return false, storage.Permanent("%s is not a staging folder", dir)
	}
	for _, marker := range markers {
		if ours, err := exist(ctx, s.v, storage.Join(dir, marker)); ours || err != nil {
			return ours, err
		}
	}
	entries, err := s.v.List(ctx, dir)
	for _, e := range entries {
		if slices.Contains(markers, e.Name) { // A deposed JobTracker has just made it.
			return true, nil
		} else if version, ok := strings.CutPrefix(e.Name, storage.MarkerPrefix); ok {
			return false, storage.Permanent("a newer Systole made %s, in format version %s", dir, version)
		}
	}
	return false, unlessMissing(err)
}

// Undo puts back an earlier output that a failed publication displaced.
// That is durable before Remove marks whatever is left for deletion.
func (s *staging) Undo(ctx context.Context) error {
	err := s.putBack(ctx)
	if storage.IsMissing(err) { // A deposed JobTracker may just have finished the abort.
		if _, gone := s.v.Stat(ctx, s.Staging); storage.IsMissing(gone) {
			err = nil
		}
	}
	if err != nil || !s.Overwrite {
		return err
	}
	return s.syncUp(storage.Dir(s.Path))
}

func (s *staging) putBack(ctx context.Context) error {
	// Without the note nothing was displaced. Then no folder is made, for which the disk may be too full.
	if noted, err := exist(ctx, s.v, s.in(swapName)); !noted {
		return err
	} else if err := s.takeOver(ctx); err != nil {
		return err
	}
	earlier, restore := s.own(previousName), func(from, to string) error { return s.v.Rename(ctx, from, to) }
	if mid, err := s.midExchange(ctx); err != nil {
		return err
	} else if mid {
		earlier, restore = s.own(gatheredName), s.v.Exchange
	} else if displaced, err := exist(ctx, s.v, earlier, s.own(gatheredName)); !displaced {
		return err
	}
	s.Point("output.abort.before-restore")
	if err := restore(earlier, s.Path); err != nil {
		return fmt.Errorf("the earlier output is safe in %s, but could not be put back: %w", earlier, err)
	}
	s.Point("output.abort.after-restore")
	return nil
}

// Remove renames the staging folder first. From then on no attempt can add to
// it by name, and no later call can misread a half-removed one.
func (s *staging) Remove(ctx context.Context) error {
	// To a JobTracker whose folder a successor has emptied, the work only seems to be done.
	if err := s.Check(ctx); err != nil {
		return err
	}
	ours, err := s.marked(ctx, s.Staging)
	for tries := 0; !ours && err == nil && tries < removeTries && errors.Is(s.removeUnmarked(ctx, s.Staging), fs.ErrExist); tries++ {
		ours, err = s.marked(ctx, s.Staging) // A late Setup may be going on.
	}
	if err != nil {
		return err
	}
	trash := s.Staging + trashSuffix
	if ours {
		s.Point("output.remove.before-rename")
		if err := unlessMissing(s.v.Rename(ctx, s.Staging, trash)); err != nil {
			return err
		}
		s.Point("output.remove.after-rename")
	}
	for range removeTries {
		if err = s.removeTrash(ctx, trash); !errors.Is(err, syscall.ENOTEMPTY) {
			break
		}
	}
	return err
}

// removeUnmarked removes a folder without a marker, if it holds only what a Setup
// that was cut short, or a deposed JobTracker, has made.
func (s *staging) removeUnmarked(ctx context.Context, dir string) error {
	entries, _ := s.v.List(ctx, dir)
	for _, e := range entries {
		entry := storage.Join(dir, e.Name)
		if strings.HasPrefix(e.Name, storage.EpochPrefix) && !e.Link {
			_ = s.v.Remove(ctx, storage.Join(entry, gatheredName))
		} else if e.Name != gatheredName && e.Name != swapName {
			continue
		}
		_ = s.v.Remove(ctx, entry)
	}
	return unlessMissing(s.v.Remove(ctx, dir))
}

func (s *staging) removeTrash(ctx context.Context, trash string) error {
	if ours, err := s.marked(ctx, trash); err != nil {
		return err
	} else if ours {
		// Neither an earlier output nor the note of its exchange may go while a loss of power can still undo a rename.
		if s.Overwrite {
			if err := s.syncUp(storage.Dir(s.Path)); err != nil {
				return err
			}
		}
		if err := unlessMissing(s.emptyMarked(ctx, trash)); err != nil {
			return err
		}
	}
	s.Point("output.remove.before-rmdir")
	return s.removeUnmarked(ctx, trash)
}

// emptyMarked removes the marker last, so that what a crash leaves is still marked.
func (s *staging) emptyMarked(ctx context.Context, dir string) error {
	entries, err := s.v.List(ctx, dir)
	for _, e := range entries {
		if !slices.Contains(markers, e.Name) {
			err = errors.Join(err, s.v.RemoveAll(ctx, storage.Join(dir, e.Name)))
		}
	}
	for _, marker := range markers {
		if err == nil {
			err = unlessMissing(s.v.Remove(ctx, storage.Join(dir, marker)))
		}
	}
	return err
}
