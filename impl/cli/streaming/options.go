package streaming

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/protocol"
)

// Options are the words of a Hadoop Streaming command line, by option.
type Options struct {
	values map[string][]string
	// Warnings name the options that have no effect.
	Warnings []string
}

// arity says how many of the words after an option are its values.
type arity uint8

const (
	none     arity = iota
	once           // one word; as in Hadoop, the first use of the option wins
	repeated       // one word at each use
	greedy         // every word up to the next option, so that a shell's glob works
)

type option struct {
	name  string
	arity arity
	// property, if there is one, is set to the option's value, or to true if it takes none.
	property string
	// ignored says why the option has no effect.
	ignored string
}

var options = []option{
	{name: "input", arity: greedy},
	{name: "output", arity: once},
	{name: "mapper", arity: once},
	{name: "combiner", arity: once},
	{name: "reducer", arity: once},
	{name: "numReduceTasks", arity: once, property: conf.Reduces.Name()},
	{name: "inputformat", arity: once, property: conf.InputFormat.Name()},
	{name: "outputformat", arity: once, property: conf.OutputFormat.Name()},
	{name: "partitioner", arity: once, property: conf.PartitionerClass.Name()},
	{name: "totalOrder", property: conf.TotalOrder.Name()},
	{name: "outputByKey", property: conf.OutputByKey.Name()},
	{name: "inputreader", arity: once, property: conf.ReaderClass.Name()},
	{name: "header", arity: once, property: conf.Header.Name()},
	{name: "recordLines", arity: once, property: conf.RecordLines.Name()},
	{name: "io", arity: once},
	{name: "lazyOutput", property: conf.LazyOutput.Name()},
	{name: "pack", property: conf.Pack.Name()},
	{name: "overwrite"},
	{name: "rehearse"},
	{name: "skipBadRecords", arity: once, property: conf.MaxSkipped.Name()},
	{name: "reuse", property: conf.Reuse.Name()},
	{name: "cmdenv", arity: repeated},

	{name: "file", arity: greedy},
	{name: "files", arity: repeated},
	{name: "archives", arity: repeated},
	{name: "cacheFile", arity: greedy},
	{name: "cacheArchive", arity: greedy},

	{name: "conf", arity: repeated},
	{name: "additionalconfspec", arity: repeated},
	{name: "D", arity: repeated},
	{name: "jobconf", arity: repeated},
	{name: "jt", arity: once, property: conf.JobTrackerAddress.Name()},
	{name: "fs", arity: once, property: conf.DefaultFS.Name()},
	{name: "dfs", arity: once, property: conf.DefaultFS.Name()},

	{name: "background"},
	{name: "quiet"},
	{name: "json"},
	{name: "http", arity: once},
	{name: "verbose"},
	{name: "debug"},
	{name: "help"},
	{name: "h"},
	{name: "info"},

	{name: "libjars", arity: repeated, ignored: "Systole runs no Java"},
	{name: "tokenCacheFile", arity: once, ignored: "the cluster's key file is the only credential"},
	{name: "mapdebug", arity: once, ignored: "use `systole replay` to debug a failed attempt"},
	{name: "reducedebug", arity: once, ignored: "use `systole replay` to debug a failed attempt"},
}

// ParseOptions reads generic and streaming options, in any order.
func ParseOptions(args []string) (*Options, error) {
	o := &Options{values: map[string][]string{}}
	for len(args) > 0 {
		opt, joined, found := findOption(args[0])
		if !found {
			return nil, unexpected(args[0])
		}
		values, rest := opt.take(joined, args[1:])
		switch {
		case opt.arity == none && len(values) > 0:
			return nil, fmt.Errorf("-%s takes no value", opt.name)
		case opt.arity != none && len(values) == 0:
			return nil, fmt.Errorf("-%s needs a value", opt.name)
		}
		o.add(opt, unquoted(values))
		args = rest
	}
	if o.help() {
		return o, nil
	}
	for _, name := range []string{"input", "output"} {
		if o.one(name) == "" && (name == "input" || !o.has("rehearse")) {
			return nil, fmt.Errorf("-%s is required", name)
		}
	}
	if slices.ContainsFunc(o.values["input"], func(path string) bool { return strings.TrimSpace(path) == "" }) {
		return nil, errors.New("one -input is empty; is a variable unset?")
	}
	return o, o.checkLineEnds()
}

// checkLineEnds finds the CR that a calling script with Windows line ends
// leaves on its last word. One that is a word by itself, as for tr -d, is meant.
func (o *Options) checkLineEnds() error {
	for _, name := range []string{"input", "output", "mapper", "combiner", "reducer", "cmdenv"} {
		for _, value := range o.values[name] {
			if rest, found := strings.CutSuffix(value, "\r"); found && !strings.HasSuffix(rest, " ") && !strings.HasSuffix(rest, "=") {
				return unexpected(value)
			}
		}
	}
	return nil
}

// findOption recognises -Dname=value, and -name or -name=value behind one dash or two.
func findOption(word string) (opt option, joined []string, found bool) {
	name, dashed := strings.CutPrefix(word, "-")
	if !dashed {
		return option{}, nil, false
	}
	parts := strings.SplitN(strings.TrimPrefix(name, "-"), "=", 2)
	if len(parts[0]) > 1 && name[0] == 'D' {
		parts = []string{"D", name[1:]}
	}
	name, joined = parts[0], parts[1:]
	for _, opt := range options {
		if opt.name == name {
			return opt, joined, true
		}
	}
	return option{}, nil, false
}

// take splits the words after an option into its values and the rest.
func (opt option) take(joined, words []string) (values, rest []string) {
	if opt.arity == none || len(joined) > 0 {
		return joined, words
	}
	if len(words) == 0 {
		return nil, nil
	}
	if _, _, isOption := findOption(words[0]); isOption {
		return nil, words
	}
	n := 1
	for opt.arity == greedy && n < len(words) && (!dashed(words[n]) || words[n] == "-") && strings.TrimSpace(words[n]) != "" {
		n++
	}
	return words[:n], words[n:]
}

// unquoted drops the double quotes around whole values, as Hadoop's parser does.
// Programs that start Hadoop without a shell often leave them in.
func unquoted(values []string) []string {
	values = slices.Clone(values)
	for i, value := range values {
		if strings.Count(value, `"`) == 2 && value[0] == '"' && value[len(value)-1] == '"' {
			values[i] = strings.Trim(value, `"`)
		}
	}
	return values
}

// What a word processor makes of a hyphen, and of quotes.
const (
	typographicDashes = "‐‑‒–—−"
	typographicQuotes = "“”„‘’"
)

func dashed(word string) bool { return strings.TrimLeft(word, "-"+typographicDashes) != word }

// unexpected explains a word that is neither an option nor a value.
func unexpected(word string) error {
	switch name := strings.TrimLeft(strings.TrimSpace(word), "-"+typographicDashes); {
	case strings.HasSuffix(word, "\r"):
		return fmt.Errorf("argument %q ends in a carriage return; save the calling script with LF line ends", word)
	case word == "":
		return errors.New("an argument is empty; is a shell variable unset?")
	case strings.HasPrefix(word, " "):
		return fmt.Errorf("argument %q starts with a space; a backslash that continues a line must be its last character", word)
	case strings.ContainsAny(word, typographicQuotes):
		return fmt.Errorf("argument %q has a typographic quote, which the shell does not know; type the quotes again", word)
	case word[0] == '=':
		return fmt.Errorf("unexpected argument %q; write NAME=VALUE without spaces around the =", word)
	case !dashed(word):
		return fmt.Errorf("unexpected argument %q; put quotes around a value that has spaces, and join the paths of -files with commas", word)
	default:
		for _, opt := range options {
			if strings.EqualFold(name, opt.name) || strings.EqualFold(name+"s", opt.name) || strings.EqualFold(name, opt.name+"s") {
				return fmt.Errorf("unknown option %s; did you mean -%s?", word, opt.name)
			}
		}
		return fmt.Errorf("unknown option %s", word)
	}
}

func (o *Options) add(opt option, values []string) {
	switch earlier, seen := o.values[opt.name]; {
	case opt.ignored != "":
		o.warn("-%s is ignored: %s", opt.name, opt.ignored)
	case opt.arity == once && seen:
		if values[0] != earlier[0] {
			o.warn("-%s %s is ignored: as in Hadoop, the first -%[1]s wins", opt.name, values[0])
		}
	default:
		o.values[opt.name] = append(earlier, values...)
	}
}

func (o *Options) has(name string) bool {
	_, given := o.values[name]
	return given
}

// one returns the value of an option that takes one, or "".
func (o *Options) one(name string) string {
	if values := o.values[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func (o *Options) definitions(name string) ([]protocol.Property, error) {
	var properties []protocol.Property
	for _, text := range o.values[name] {
		p, err := conf.ParseDefinition(text)
		if err != nil {
			return nil, fmt.Errorf("-%s: %w", name, err)
		}
		properties = append(properties, p)
	}
	return properties, nil
}

func (o *Options) warn(format string, args ...any) {
	o.Warnings = append(o.Warnings, fmt.Sprintf(format, args...))
}

func (o *Options) help() bool { return o.has("help") || o.has("h") || o.has("info") }

func (o *Options) verbose() bool { return o.has("verbose") || o.has("debug") }
