package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	globCharacters = `*?[{\`
	// maxAlternatives bounds what a glob's braces may multiply out to.
	maxAlternatives = 1_000_000
)

// IsGlob reports whether l is a pattern rather than a plain path.
func (l Location) IsGlob() bool { return strings.ContainsAny(l.typed, globCharacters) }

// Glob returns what l matches, in the order of the paths, or nothing. The
// syntax is Hadoop's: *, ?, [a-b], [^a-b], {a,b} and \ to escape; no wildcard
// crosses a slash. A pattern without a match still finds a file of that very name.
func (l Location) Glob(ctx context.Context) ([]Entry, error) {
	var globErr error
	if l.IsGlob() {
		var matches []Entry
		if matches, globErr = l.match(ctx); len(matches) > 0 {
			return matches, nil
		}
	}
	switch e, err := l.Stat(ctx); {
	case err == nil:
		return []Entry{e}, nil
	case globErr != nil || errors.Is(err, fs.ErrNotExist):
		return nil, globErr
	default:
		return nil, err
	}
}

func (l Location) match(ctx context.Context) ([]Entry, error) {
	firstWild := strings.IndexAny(l.typed, globCharacters)
	pattern := l.typed[strings.LastIndexByte(l.typed[:firstWild], '/')+1:]
	base := l
	base.Path, base.Shown = strings.TrimSuffix(l.Path, pattern), strings.TrimSuffix(l.Shown, pattern)
	if base.Shown == "" {
		base.Shown = "."
	}
	pattern, alternatives := hadoopPattern(pattern)
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("%s is not a valid glob: a bracket or brace is not closed", l.Shown)
	} else if alternatives > maxAlternatives {
		return nil, fmt.Errorf("the braces in %s make more than the limit of %d alternatives", l.Shown, maxAlternatives)
	}
	view := &globView{ctx: ctx, base: base, seen: map[string]Info{}}
	// Not doublestar.Glob: with braces, it may write its matches over folders that it has yet to visit.
	var names []string
	err := doublestar.GlobWalk(view, pattern, func(name string, _ fs.DirEntry) error {
		names = append(names, name)
		return nil
	}, doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	var matches []Entry
	for _, name := range slices.Compact(names) {
		info, err := view.stat(name)
		if err != nil {
			return nil, err
		}
		matches = append(matches, Entry{base.Join(path.Clean(name)), info})
	}
	return matches, nil
}

// hadoopPattern turns **, which is nothing special to Hadoop, into *, and an
// escaped character into a class, where doublestar honours every escape. It also
// returns an upper bound on the patterns that the braces stand for.
func hadoopPattern(pattern string) (string, int) {
	var out []byte
	alternatives, choices, afterStar, inClass := 1, 1, false, false
	for i := 0; i < len(pattern); i++ {
		c := pattern[i]
		switch {
		case c == '*' && afterStar:
			continue
		case c == '\\' && i+1 < len(pattern):
			_, size := utf8.DecodeRuneInString(pattern[i+1:])
			escaped := pattern[i : i+1+size]
			if !inClass {
				escaped = "[" + escaped + "]"
			}
			out, afterStar, i = append(out, escaped...), false, i+size
			continue
		case c == '[' || c == ']':
			inClass = c == '['
		case c == ',':
			choices++
		case c == '}':
			alternatives, choices = min(alternatives*choices, maxAlternatives+1), 1
		}
		out, afterStar = append(out, c), c == '*'
	}
	return string(out), alternatives
}

// A globView shows doublestar the tree below base. It keeps what it has seen,
// so that a match costs no second look, which on S3 is a request.
type globView struct {
	ctx  context.Context //nolint:containedctx // io/fs passes none
	base Location
	seen map[string]Info
}

func (v *globView) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (v *globView) Stat(name string) (fs.FileInfo, error) {
	info, err := v.stat(name)
	return fileInfo{info}, err
}

func (v *globView) stat(name string) (Info, error) {
	name = path.Clean(name)
	if info, ok := v.seen[name]; ok {
		return info, nil
	}
	if !filepath.IsLocal(name) { // {..,a}
		return Info{}, fs.ErrNotExist
	}
	info, err := v.base.FS.Stat(v.ctx, v.resolved(name))
	if err == nil {
		v.seen[name] = info
	}
	return info, err
}

func (v *globView) ReadDir(name string) ([]fs.DirEntry, error) {
	if info, err := v.stat(name); err != nil || !info.IsDir() {
		return nil, err
	}
	infos, err := v.base.FS.List(v.ctx, v.resolved(path.Clean(name)))
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		v.seen[path.Join(name, info.Name)] = info
		entries[i] = fs.FileInfoToDirEntry(fileInfo{info})
	}
	return entries, err
}

func (v *globView) resolved(name string) string {
	if p := Join(v.base.Path, name); p != "/" {
		return strings.TrimSuffix(p, "/")
	}
	return "/"
}

type fileInfo struct{ info Info }

func (f fileInfo) Name() string       { return f.info.Name }
func (f fileInfo) Size() int64        { return f.info.Size }
func (f fileInfo) Mode() fs.FileMode  { return f.info.Mode }
func (f fileInfo) ModTime() time.Time { return f.info.Modified }
func (f fileInfo) IsDir() bool        { return f.info.IsDir() }
func (f fileInfo) Sys() any           { return nil }
