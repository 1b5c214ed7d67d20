// No client asks for multipath TCP, and a listener that offers it is slower.
//go:debug multipathtcp=0

// Systole runs Hadoop Streaming jobs, on one machine or on a cluster.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/systole/systole/impl/base/deputy"
	_ "github.com/systole/systole/impl/base/latecollect" // for a quick start
	"github.com/systole/systole/impl/base/version"
	"github.com/systole/systole/impl/cli/shims"
	"github.com/systole/systole/impl/cli/show"
	"github.com/systole/systole/impl/client/submit"
	"github.com/systole/systole/impl/task/runner"
)

func main() {
	// Trackers start a runner for each slot, so nothing comes before this.
	if runner.Invoked() {
		os.Exit(runner.Main())
	}
	if deputy.Invoked() {
		os.Exit(deputy.Main())
	}
	os.Exit(execute(rootFor(filepath.Base(os.Args[0]))))
}

// rootFor returns the commands that the program offers under a name.
func rootFor(name string) *cobra.Command {
	if slices.Contains(shims.Names(), name) {
		return hadoopCommand(name, submit.AsHadoop)
	}
	return systoleCommand()
}

func systoleCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "systole",
		Short: "Systole runs Hadoop Streaming jobs, on one machine or on a cluster.",
		Example: `  printf 'to be or\nnot to be\n' > play.txt
  systole streaming -input play.txt -output counts \
    -mapper "tr ' ' '\n'" -reducer 'uniq -c'
  cat counts/part-*`,
		Version: version.Build(),
	}
	root.AddCommand(
		streamingCommand(submit.AsSystole),
		jobTrackerCommand(),
		taskTrackerCommand(),
		slurmCommand(),
		slurmTrackerCommand(),
		versionCommand(),
	)
	root.AddCommand(jobCommand(submit.AsSystole), replayCommand(), reuseCommand(), fsCommand(submit.AsSystole), shimsCommand(), standaloneCommand())
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the build and the protocol versions that it speaks",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "systole", version.Current()) },
	}
}

// An exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

func execute(root *cobra.Command) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
	})
	cmd, err := root.ExecuteC()
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", cmd.CommandPath(), show.Printable(err.Error()))
	return 1
}
