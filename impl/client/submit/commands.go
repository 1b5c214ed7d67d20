package submit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/data/format"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/task/builtin"
	"github.com/systole/systole/impl/task/streaming"
	"github.com/systole/systole/protocol"
)

// A stage is the mapper, the combiner, the reducer or the partitioner, when it is a command.
type stage struct {
	option string
	key    *conf.Key[string]
}

// stages returns those whose commands will run.
func stages(c *conf.Conf) []stage {
	all := []stage{{"-mapper", conf.MapCommand}, {"-combiner", conf.CombineCommand}, {"-reducer", conf.ReduceCommand}, {"-partitioner", conf.PartitionCommand}}
	if conf.Reduces.Get(c) == 0 {
		all = all[:1]
	}
	return slices.DeleteFunc(all, func(s stage) bool { return len(s.argv(c)) == 0 })
}

func (s stage) argv(c *conf.Conf) []string { return streaming.SplitCommand(s.key.Get(c)) }

// useShippedName follows Hadoop: a command whose first word is the local path
// of a -file runs the shipped copy.
func (m *manifest) useShippedName(c *conf.Conf, s stage, localFiles []string) {
	program, args, hasArgs := strings.Cut(s.key.Get(c), " ")
	want, err := m.resolver.ResolveLocal(program)
	if err != nil || !slices.ContainsFunc(localFiles, func(typed string) bool {
		file, err := m.resolver.ResolveLocal(typed)
		return err == nil && file.Path == want.Path
	}) {
		return
	}
	if program = path.Base(want.Path); hasArgs {
		program += " " + args
	}
	s.key.Set(c, program)
}

// localFile returns the file that a command's word names in the client's
// folder, if there is one and the word would mean something else to a task.
func (m *manifest) localFile(ctx context.Context, word string) (storage.Entry, bool) {
	if path.IsAbs(word) {
		return storage.Entry{}, false
	}
	location, err := m.resolver.ResolveLocal("./" + word)
	if err != nil {
		return storage.Entry{}, false
	}
	file, err := location.Stat(ctx)
	return file, err == nil && file.Mode.IsRegular()
}

// holder returns the shipment that a relative path leads into, and the rest of the path.
func (m *manifest) holder(word string) (s *Shipment, rest string) {
	top, rest, _ := strings.Cut(path.Clean(word), "/")
	return m.byName[top], rest
}

// addNamed ships the local files that the commands name, at the same relative
// paths, so that an embedded job runs as it would from the user's shell.
func (m *manifest) addNamed(ctx context.Context, c *conf.Conf) error {
	var named, programs []string
	for _, s := range stages(c) {
		m.runInPlace(ctx, c, s)
		programs = append(programs, s.argv(c)[0])
		for _, word := range s.argv(c) {
			// The pieces find the files in the script of "sh -c" and in --table=FILE.
			pieces := strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune(" \t\n;|&<>()='\"", r) })
			for _, name := range append(pieces, word) {
				if shipped, _ := m.holder(name); shipped == nil && filepath.IsLocal(name) {
					named = append(named, path.Clean(name))
				}
			}
		}
	}
	slices.Sort(named)
	given := len(m.shipments)
	for _, name := range slices.Compact(named) {
		// As in a shell, a data file that happens to be called sort does not take the program's place.
		if file, ok := m.localFile(ctx, name); ok && (!slices.Contains(programs, name) || !onPath(name) || isProgram(file)) {
			if err := m.addAt(ctx, name, file); err != nil {
				return err
			}
		}
	}
	for _, s := range m.shipments[given:] {
		if err := s.linkHomes(); err != nil {
			return err
		}
	}
	return nil
}

// addAt ships one file. Of the folders above it, nothing else is shipped.
func (m *manifest) addAt(ctx context.Context, name string, file storage.Entry) error {
	top, _, nested := strings.Cut(name, "/")
	if !nested {
		s := &Shipment{ShippedFile: protocol.ShippedFile{Name: name}, source: file}
		if err := m.describe(ctx, s, false); err != nil {
			return err
		}
		return m.add(s)
	}
	if m.byName[top] == nil {
		location, err := m.resolver.ResolveLocal("./" + top)
		if err != nil {
			return err
		}
		folder, err := location.Stat(ctx)
		if err != nil {
			return err
		}
		if err := m.add(&Shipment{ShippedFile: protocol.ShippedFile{Name: top, Packing: protocol.Tar}, source: folder}); err != nil {
			return err
		}
	}
	m.byName[top].members = append(m.byName[top].members, file)
	return nil
}

// check finds the mistakes that would fail every attempt of a command.
func (m *manifest) check(ctx context.Context, argv []string) error {
	script := scriptIndex(argv)
	for i, word := range argv {
		shipped, rest := m.holder(word)
		if shipped != nil {
			if file, ok := shipped.file(rest); ok && (i == 0 || i == script) {
				if err := m.checkFirstLine(ctx, file, i == 0, argv[0]); err != nil {
					return err
				}
			}
			continue
		}
		file, isLocal := m.localFile(ctx, word)
		switch {
		case isLocal && i == 0 && onPath(word):
		case isLocal && (i == 0 || i == script):
			return m.notShipped(word, file)
		case isLocal:
			m.warnings = append(m.warnings, m.notShipped(word, file).Error())
		case i == 0 && isAssignment(word):
			return fmt.Errorf("%s is no program, and commands run without a shell; use -cmdenv %[1]s", word)
		case len(argv) == 1 && builtin.MayBeClass(word) && !onPath(word):
			return fmt.Errorf("%s is not a shipped file, and Systole runs no Java; its built-in classes are %s", word, builtin.Classes())
		case i == 0 && strings.Contains(word, "/") && !path.IsAbs(word):
			return fmt.Errorf("%s does not exist here and was not shipped", word)
		}
	}
	return nil
}

func isAssignment(word string) bool {
	name, _, found := strings.Cut(word, "=")
	return found && !strings.ContainsAny(name, "/.")
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil && !strings.Contains(program, "/")
}

func isProgram(local storage.Entry) bool {
	return local.Mode&0o111 != 0 || bytes.HasPrefix(bytes.TrimPrefix(streaming.ReadHead(local.Path), []byte(format.BOM)), []byte("#!"))
}

// scriptIndex returns which word is the script of a well-known interpreter, or 0.
func scriptIndex(argv []string) int {
	interpreters := []string{"python", "pypy", "sh", "bash", "dash", "zsh", "awk", "gawk", "mawk", "perl", "ruby", "node", "php", "lua", "Rscript", "julia"}
	if !slices.Contains(interpreters, strings.TrimRight(path.Base(argv[0]), "0123456789.")) {
		return 0
	}
	return 1 + slices.IndexFunc(argv[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
}

func (m *manifest) notShipped(word string, file storage.Entry) error {
	for _, s := range m.shipments {
		if s.source.Path == file.Path {
			return fmt.Errorf("tasks know %s as %s; use that name in the command", word, s.Name)
		}
	}
	fix := "add -files " + word
	if name := path.Base(word); name != path.Clean(word) {
		fix += " and call it " + name + " in the command"
	}
	return fmt.Errorf("%s was not shipped, so tasks cannot see it; %s", word, fix)
}

// checkFirstLine looks for what a Windows editor does to a script. The kernel
// reads the first line of one that is run directly.
func (m *manifest) checkFirstLine(ctx context.Context, file storage.Entry, direct bool, program string) error {
	const shebangLimit = 256
	var head bytes.Buffer
	file.Size = min(file.Size, shebangLimit)
	if err := copyFile(ctx, &head, file); err != nil {
		return err
	}
	fault := streaming.ScriptFault(file.Shown, head.Bytes())
	// Perl overlooks a CR that ends its options, and most interpreters any CR.
	switch {
	case fault == "":
	case direct && !bytes.Contains(head.Bytes(), []byte("perl -")):
		return errors.New(fault)
	case strings.HasSuffix(program, "sh"):
		m.warnings = append(m.warnings, fault)
	}
	return nil
}
