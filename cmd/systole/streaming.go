package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/systole/systole/impl/cli/fsshell"
	"github.com/systole/systole/impl/cli/streaming"
	"github.com/systole/systole/impl/client/submit"
	"github.com/systole/systole/impl/task/runner/early"
)

// streamingCommand takes Hadoop's options, which cobra cannot parse.
func streamingCommand(mode submit.Mode) *cobra.Command {
	cmd := &cobra.Command{
		Use:                "streaming",
		Short:              "Run a Hadoop Streaming job",
		DisableFlagParsing: true,
		ValidArgsFunction: func(_ *cobra.Command, _ []string, word string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return streaming.Complete(word), cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runStreaming(cmd.Context(), args, mode) },
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, _ []string) { fmt.Fprint(cmd.OutOrStdout(), streaming.Usage) })
	return cmd
}

func runStreaming(ctx context.Context, args []string, mode submit.Mode) error {
	defer early.Dismiss()
	if fsshell.IsTool(args) {
		return exitStatus(fsshell.RunTool(promptly(ctx), fsEnv(mode), presentSettings(args, mode)))
	}
	ctx = interruptible(ctx, syscall.SIGHUP)
	status := streaming.Command{
		Args:     presentSettings(args, mode),
		Mode:     mode,
		Terminal: canRedraw(os.Stderr),
		Stdin:    os.Stdin,
		Stdout:   os.Stdout,
		Stderr:   os.Stderr,
	}.Run(ctx)
	if i, ok := errors.AsType[interruption](context.Cause(ctx)); ok && status != 0 {
		return i.status()
	}
	return exitStatus(status)
}

// canRedraw is false for the terminal without a size that some wrappers make,
// since no bar would fit on it.
func canRedraw(f *os.File) bool {
	width, height, err := term.GetSize(int(f.Fd()))
	return err == nil && width > 0 && height > 0 && os.Getenv("TERM") != "dumb"
}
