package task

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/systole/systole/impl/base/lazy"
)

// uriAsPath matches what becomes of a URI that a script takes for a relative path.
var uriAsPath = lazy.Regexp(`/(file|hdfs|s3[an]?):/`)

// warnOfStrayOutput looks for side output that will go with the working folder.
func (a *attempt) warnOfStrayOutput() {
	if a.spec.Untouched != nil && a.spec.Untouched() {
		return
	}
	_ = filepath.WalkDir(a.spec.WorkDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil // what cannot be read gives no cause to warn
		}
		scheme := uriAsPath().FindStringSubmatch(path[len(a.spec.WorkDir):])
		if scheme == nil {
			return nil
		}
		a.warn(fmt.Sprintf(`side output is lost: a command wrote %q below a folder named "%s:" in its scratch folder, because it took a URI for a path. `+
			`Write to "${mapreduce_task_output_dir#file:}" instead`, entry.Name(), scheme[1]))
		return fs.SkipAll
	})
}
