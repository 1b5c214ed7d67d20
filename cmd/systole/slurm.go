package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/systole/systole/impl/launch/slurm"
	"github.com/systole/systole/impl/web"
	"github.com/systole/systole/protocol"
)

const slurmTrackerName = "slurm-tracker"

func slurmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "slurm [flags] -- COMMAND [ARG...]",
		Short: "Run a command with a cluster made of a Slurm allocation",
		Long: `Inside a Slurm allocation, start a JobTracker here and a TaskTracker on each node,
run COMMAND as their client, clean up, and exit with COMMAND's status.

COMMAND gets $SYSTOLE_JOBTRACKER and $SYSTOLE_KEY_FILE, so every job that it
submits runs on the allocation. Settings apply to both daemons.`,
		Example: `  salloc -N4 systole slurm -- ./run-jobs.sh
  sbatch -N4 --exclusive --wrap 'systole slurm -- ./run-jobs.sh'`,
		DisableFlagsInUseLine: true,
	}
	var opts slurm.Options
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&opts.Dir, "dir", "", "the trackers' scratch `folder`, in which each node expands $VARIABLES (default $TMPDIR, or /var/tmp if that is in memory)")
	patience := flags.Duration("start-timeout", 5*time.Minute, "how long to wait for the trackers")
	// The link holds a token, and others may be able to read a batch job's log.
	listenHTTP := httpFlag(cmd, "off", "the web page")
	setUp := daemonFlags(cmd)
	level := flags.Lookup("log-level")
	level.DefValue = "WARN" // The command's own output comes first.
	cobra.CheckErr(level.Value.Set(level.DefValue))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("there is no command to run; try: systole slurm -- ./run-jobs.sh")
		}
		if _, err := exec.LookPath(args[0]); err != nil {
			return err
		}
		s, err := setUp()
		if err != nil {
			return err
		}
		program, err := os.Executable()
		if err != nil {
			return err
		}
		opts.Conf, opts.Logger = s.conf, s.log
		opts.Tracker = []string{program, slurmTrackerName, "--log-level", level.Value.String(), "--log-format", flags.Lookup("log-format").Value.String()}
		site, err := listenHTTP(s.log)
		if err != nil {
			return err
		}
		defer site.Close()
		return runInAllocation(cmd.Context(), opts, *patience, site, args)
	}
	return cmd
}

func runInAllocation(ctx context.Context, opts slurm.Options, patience time.Duration, site httpSite, args []string) error {
	signals := slurm.Signals()
	cluster, err := slurm.Start(opts)
	if err != nil {
		return err
	}
	site.log = slog.New(slog.NewTextHandler(os.Stderr, nil)) // The link is shown at any level.
	site.serveJobTracker(web.JobTracker(cluster.JobTracker), cluster.JobTracker.Key())
	trackers, stopped, err := cluster.AwaitTrackers(ctx, patience, signals)
	status := int(interruption{stopped}.status())
	if err == nil && stopped == 0 {
		var slots [protocol.Kinds]int
		for _, tracker := range trackers {
			for kind, n := range tracker.Status.Slots {
				slots[kind] += n
			}
		}
		fmt.Fprintf(os.Stderr, "systole slurm: ready with trackers=%d map_slots=%d reduce_slots=%d\n", len(trackers), slots[protocol.Map], slots[protocol.Reduce])
		command := exec.Command(args[0], args[1:]...)
		command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
		status, err = cluster.Run(command, signals)
	}
	if err := cluster.Close(); err != nil {
		opts.Logger.Warn("cannot clean up", "cause", err)
	}
	if err != nil {
		return err
	}
	return exitStatus(status)
}

// slurmTrackerCommand is what srun starts on each node.
func slurmTrackerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: slurmTrackerName, Hidden: true, Args: cobra.NoArgs}
	logger := logFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// Slurm may repeat a signal, and the log's reader may go first. Neither may cut the clean-up short.
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		// scancel --signal and sbatch --signal reach every step, but mean the job's own programs.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGINT, syscall.SIGUSR1, syscall.SIGUSR2)
		log, err := logger()
		if err != nil {
			return err
		}
		return slurm.RunTracker(ctx, os.Stdin, log)
	}
	return cmd
}
