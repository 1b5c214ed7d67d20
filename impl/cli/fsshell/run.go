// Package fsshell is the fs command: Hadoop's FsShell, with its output forms
// and exit statuses, because scripts and client libraries parse both.
package fsshell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"syscall"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/storage/resolve"
)

// The exit statuses, beside 0.
const (
	statusFailed = 1
	statusUsage  = 255
)

// Env is what surrounds a command.
type Env struct {
	// HadoopName says that the program runs as hadoop, hdfs, mapred or yarn, so
	// that bare paths are in the private root.
	HadoopName     bool
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A usageError is a command line that makes no sense.
type usageError string

func (e usageError) Error() string { return string(e) }

// Run runs "fs" with these arguments, which may start with the generic options
// -D, -conf and -fs, and returns its exit status.
func Run(ctx context.Context, env Env, args []string) int {
	return execute(ctx, env, args, func(args []string) (command, []string, error) {
		cmd, err := lookup(args)
		return cmd, args[min(1, len(args)):], err
	})
}

// execute has choose find the command and its arguments in what follows the generic options.
func execute(ctx context.Context, env Env, args []string, choose func([]string) (command, []string, error)) int {
	c, args, err := conf.LoadGeneric(args)
	if err != nil {
		fmt.Fprintf(env.Stderr, "fs: %v\n", err)
		return statusUsage
	}
	cmd, args, err := choose(args)
	if err != nil {
		fmt.Fprintln(env.Stderr, err)
		printUsage(env.Stderr, env, commands())
		return statusUsage
	}
	sh := &shell{
		ctx: ctx, env: env, name: cmd.name, conf: c,
		paths: resolve.New(c, env.HadoopName), out: bufio.NewWriter(env.Stdout),
	}
	if args, err = sh.parse(cmd, args); err == nil {
		err = cmd.run(sh, args)
	}
	if usage := usageError(""); errors.As(err, &usage) && IsTool([]string{cmd.name}) {
		fmt.Fprintf(env.Stderr, "%s: %s\nUsage: systole streaming %[1]s %[3]s\n", cmd.name, usage, cmd.operands)
		return statusFailed
	} else if usage != "" {
		fmt.Fprintf(env.Stderr, "-%s: %s\n", cmd.name, usage)
		printUsage(env.Stderr, env, []command{cmd})
		return statusUsage
	}
	if err == nil {
		err = sh.out.Flush()
	}
	sh.report(err)
	// These come last, since mrjob looks for an error at the start of stderr.
	for _, warning := range slices.Concat(c.Unread(), sh.warnings(), sh.paths.Warnings) {
		fmt.Fprintf(env.Stderr, "%s: warning: %s\n", cmd.name, warning)
	}
	return sh.status
}

// warnings names the settings that Hadoop would have applied to the command.
func (sh *shell) warnings() []string {
	if sh.onCluster && !sh.offCluster {
		return nil
	}
	switch sh.name {
	case "rm", "rmr":
		return sh.conf.RemovalWarnings(sh.options["-skipTrash"])
	case "appendToFile", "copyFromLocal", "cp", "mkdir", "moveFromLocal", "put", "touch", "touchz":
		return sh.conf.CreationWarnings()
	}
	return nil
}

// A shell runs one command. As in Hadoop, a path that fails is reported and the
// command goes on to the next.
type shell struct {
	ctx     context.Context
	env     Env
	name    string
	options map[string]bool
	values  map[string]string
	conf    *conf.Conf
	paths   *storage.Resolver
	out     *bufio.Writer
	status  int
	// These say where the operands have led, apart from local sources.
	onCluster, offCluster bool
	// stopped is set once there is no point in going on.
	stopped bool
}

// report prints err, if there is one. A reader that has had enough, as head
// does, is no error.
func (sh *shell) report(err error) {
	if err == nil || sh.stopped {
		return
	}
	if _, ofServer := errors.AsType[*net.OpError](err); errors.Is(err, syscall.EPIPE) && !ofServer {
		sh.stopped = true
		return
	}
	_ = sh.out.Flush() // keeps the order of the two streams; Run reports a failure
	fmt.Fprintf(sh.env.Stderr, "%s: %v\n", sh.name, err)
	sh.status, sh.stopped = statusFailed, sh.ctx.Err() != nil
}

// proceed reports whether to go on to another path.
func (sh *shell) proceed() bool {
	sh.report(sh.ctx.Err())
	return !sh.stopped
}

func (sh *shell) printf(format string, args ...any) {
	_, err := fmt.Fprintf(sh.out, format, args...)
	sh.report(err)
	sh.stopped = sh.stopped || err != nil
}
