// Package cli is ibsweep's command line, one file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibsweep/ibsweep/internal/base/garbage"
	"github.com/ibsweep/ibsweep/smp"
)

// exitUnknown is also the status of every error, so that none reads as critical.
const exitUnknown = 3

// signalGrace is how long a command may take to finish after a signal. Nothing
// else would end one that is stuck in writing to a pipe, or in a driver.
const signalGrace = 30 * time.Second

// resident annotates a command that runs as a server.
const resident = "resident"

// An exitStatus is an error that sets the exit code and prints nothing.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the process's command line and returns its exit status.
func Main() int {
	// A fatal runtime error exits 2, which would drain a node. Dying by a signal does not.
	debug.SetTraceback("crash")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, func() {
		stop() // A second Ctrl-C ends the process at once.
		time.Sleep(signalGrace)
		fmt.Fprintln(os.Stderr, "ibsweep: gave up", signalGrace, "after the signal")
		os.Exit(exitUnknown)
	})
	root := NewCommand()
	restoreCollector := func() {}
	defer func() { restoreCollector() }()
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if cmd.Annotations[resident] != "" {
			restoreCollector = garbage.Limit(garbage.ForServer)
			return
		}
		restoreCollector = garbage.Limit(garbage.ForOneRun)
		// The work is waiting for packets, and more threads only pass wake-ups between
		// them. One is faster, and leaves a compute node's other cores to its job.
		if os.Getenv("GOMAXPROCS") == "" {
			runtime.GOMAXPROCS(1)
		}
	}
	return execute(ctx, root, commandLine(os.Args), os.Stdout, os.Stderr)
}

// Run runs one command line, without the program's name.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return execute(ctx, NewCommand(), args, stdout, stderr)
}

func execute(ctx context.Context, root *cobra.Command, args []string, stdout, stderr io.Writer) (status int) {
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(stderr, "ibsweep: internal error: %v\n%s", cause, debug.Stack())
			status = exitUnknown
		}
	}()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	var exit exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit):
		return int(exit)
	}
	fmt.Fprintln(stderr, "ibsweep:", err)
	return exitUnknown
}

// NewCommand returns the tree of commands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ibsweep",
		Short: "Find the faulty cables of an InfiniBand fabric",
		Long: `ibsweep discovers an InfiniBand fabric, reads the error counters, error rates and
optics of every port, judges them against thresholds, and says which cable to fix.

Exit status: 0 OK, 1 warning, 2 critical, 3 unknown or error.`,
		Example: `  ibsweep demo                             # no InfiniBand needed
  ibsweep sweep                            # check everything, and say what to fix
  ibsweep qualify                          # is this host fit for a job?
  ibsweep slow 'gpu[001-064]'              # why is this job slow?
  ibsweep recheck leaf05/9                 # clear a cable and watch it`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// A job that forgot its command must not look healthy.
		RunE: func(cmd *cobra.Command, _ []string) error {
			fmt.Fprint(cmd.ErrOrStderr(), cmd.UsageString())
			return exitStatus(exitUnknown)
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	// These may also stand before the command's name. The command parses them;
	// the root needs only to know which take a value.
	new(surveyFlags).registerFabric(root.Flags())
	registerConfig(root.Flags())
	root.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	root.SetUsageFunc(usageWithTuningApart(root.UsageFunc()))

	root.AddCommand(
		sweepCommand(), demoCommand(), qualifyCommand(), slowCommand(), clearCommand(), recheckCommand(),
		discoverCommand(), reportCommand(), showCommand(), routeCommand(), inventoryCommand(), localCommand(),
		historyCommand(), silenceCommand(), impactCommand(), diffCommand(), serveCommand(), thresholdsCommand(), compatCommand(),
	)
	for _, cmd := range root.Commands() {
		cmd.Flags().SortFlags = false
		if cmd.Name() != "demo" { // It shows the same on every host.
			registerConfig(cmd.Flags())
		}
		cmd.PreRunE = prepare
	}
	return root
}

func registerConfig(flags *pflag.FlagSet) {
	flags.String("config", "", "`FILE` of default flags (default $IBSWEEP_CONFIG, else "+defaultConfig+")")
}

func prepare(cmd *cobra.Command, args []string) error {
	if isConfigurable(cmd) {
		if err := configure(cmd, args); err != nil {
			return err
		}
	}
	return refuseKeyFiles(cmd, args)
}

// version is what the go command recorded: a release's tag, or a commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version + " (" + info.GoVersion + ")"
	}
	return "unknown"
}

// warn writes a diagnostic.
func warn(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "ibsweep:", smp.Printable(fmt.Sprintf(format, args...)))
}
