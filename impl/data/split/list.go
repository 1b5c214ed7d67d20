package split

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/protocol"
)

// ErrNoInput is an input path that does not exist, or a glob without a match.
var ErrNoInput = errors.New("Input path does not exist") //nolint:staticcheck // Hadoop's words

// A lister collects input files by FileInputFormat's rules.
type lister struct {
	recursive, ignoreSubdirs bool
	files                    []storage.Entry
	warnings                 []string
}

// list returns the files that the arguments of -input name, in the order of
// their paths. A file that is named twice comes twice.
func list(ctx context.Context, r *storage.Resolver, inputs []string, c *conf.Conf) (_ []storage.Entry, warnings []string, _ error) {
	l := lister{recursive: conf.InputRecursive.Get(c), ignoreSubdirs: conf.InputIgnoreSubdirs.Get(c)}
	if len(storage.SplitList(strings.Join(inputs, ","))) == 0 {
		return nil, nil, errors.New("the job has no input path")
	}
	for _, input := range inputs {
		if err := l.addArgument(ctx, r, input); err != nil {
			return nil, nil, err
		}
	}
	slices.SortStableFunc(l.files, func(a, b storage.Entry) int { return strings.Compare(a.Path, b.Path) })
	return l.files, slices.Compact(l.warnings), nil
}

// addArgument reads a comma list. If that fails for a missing path, the commas
// may be part of one name, as they are in what a shell's glob hands over.
func (l *lister) addArgument(ctx context.Context, r *storage.Resolver, argument string) error {
	if storage.HasBlankItem(argument) {
		l.warnings = append(l.warnings, fmt.Sprintf("the input %q has an empty item, which is skipped; is a variable unset?", argument))
	}
	before := len(l.files)
	listErr := l.addList(ctx, r, storage.SplitList(argument))
	if !errors.Is(listErr, ErrNoInput) || !strings.Contains(argument, ",") {
		return listErr
	}
	whole, err := r.Resolve(argument)
	if err != nil {
		return listErr
	}
	if matches, _ := whole.Glob(ctx); len(matches) == 0 {
		return listErr
	}
	l.files = l.files[:before]
	return l.addPath(ctx, whole)
}

func (l *lister) addList(ctx context.Context, r *storage.Resolver, paths []string) error {
	for _, typed := range paths {
		loc, err := r.Resolve(typed)
		if err == nil {
			err = l.addPath(ctx, loc)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) addPath(ctx context.Context, loc storage.Location) error {
	matches, err := loc.Glob(ctx)
	if err != nil {
		return err
	}
	// A wildcard must not lead into another job's staging or scratch folder.
	const ours = "/.systole-"
	skipped := func(e storage.Entry) bool {
		return hidden(e) || strings.Count(e.Path, ours) > strings.Count(loc.Path, ours)
	}
	anyHidden := slices.ContainsFunc(matches, skipped)
	if matches = slices.DeleteFunc(matches, skipped); len(matches) == 0 {
		return noInput(loc, anyHidden)
	}
	if hasDoubleStar(loc) {
		l.warnings = append(l.warnings, loc.Shown+": "+doubleStar)
	}
	for _, top := range matches {
		err := storage.Walk(ctx, top, func(e storage.Entry) (bool, error) {
			switch {
			case hidden(e):
				return false, nil
			case !e.IsDir():
				return false, l.addFile(e)
			case l.recursive || e.Path == top.Path:
				return true, nil
			case l.ignoreSubdirs:
				return false, nil
			default:
				return false, fmt.Errorf("Not a file: %s; to read subfolders, pass -D %s=true", //nolint:staticcheck // Hadoop's words
					storage.URI(e.Path), conf.InputRecursive.Name())
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) addFile(e storage.Entry) error {
	switch {
	case e.Mode&fs.ModeSymlink != 0 && e.Root != "":
		return fmt.Errorf("%w: %s is a link that leads nowhere, or out of the private root", ErrNoInput, e.Shown)
	case e.Mode&fs.ModeSymlink != 0:
		return fmt.Errorf("%w: %s is a link that leads nowhere", ErrNoInput, e.Shown)
	case e.Path == "/dev/stdin" || strings.HasPrefix(e.Path, "/dev/fd/"):
		return fmt.Errorf("%s is open only in this process, and maps run in others; name a file by its own path", e.Shown)
	case !e.Mode.IsRegular():
		return fmt.Errorf("%s is a pipe, socket or device; a map may run twice, so its input must be a file", e.Shown)
	case len(l.files) == protocol.MaxTasks:
		return fmt.Errorf("the input has more than the limit of %d files", protocol.MaxTasks)
	}
	l.files = append(l.files, e)
	return nil
}

var doubleStar = "as in Hadoop, ** is the same as *, and matches one level only; for all levels, name the folder and pass -D " +
	conf.InputRecursive.Name() + "=true"

func hasDoubleStar(loc storage.Location) bool {
	return loc.IsGlob() && strings.Contains(loc.Shown, "**")
}

func hidden(e storage.Entry) bool {
	return e.Path != e.Root && (strings.HasPrefix(e.Name, "_") || strings.HasPrefix(e.Name, "."))
}

func noInput(loc storage.Location, anyHidden bool) error {
	detail := storage.URI(loc.Path)
	if loc.Root != "" {
		detail = loc.Shown
	}
	if loc.IsGlob() {
		detail += " matches 0 files"
	}
	switch {
	case hasDoubleStar(loc):
		detail += " (" + doubleStar + ")"
	case anyHidden:
		detail += " (names that start with _ or . are skipped)"
	case loc.Root != "":
		detail += fmt.Sprintf(" (in the private root, it is %s; for a local file, use file:// or -fs local)", loc.Path)
	}
	return fmt.Errorf("%w: %s", ErrNoInput, detail)
}
