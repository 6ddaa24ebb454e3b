package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/cmd/ibsweep/internal/compat"
	"github.com/ibsweep/ibsweep/internal/access"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// commandLine returns the arguments for [Run], given the process's. A link
// named after a tool stands for the compat command.
func commandLine(argv []string) []string {
	if name := filepath.Base(argv[0]); slices.Contains(compat.Tools(), name) {
		return append([]string{"compat", name}, argv[1:]...)
	}
	return argv[1:]
}

type compatJob struct {
	surveyFlags
	cmd   *cobra.Command
	host  *access.Host
	state string
}

func compatCommand() *cobra.Command {
	var j compatJob
	cmd := &cobra.Command{
		Use:   "compat TOOL [ARGUMENT...]",
		Short: "Behave as a tool of infiniband-diags",
		Long: `Take the flags, and give the output and exit status, of one of
` + strings.Join(compat.Tools(), ", ") + `.
A link to ibsweep that has a tool's name does the same.

What follows TOOL belongs to the tool. The flags below go before compat.`,
		Example: `  ibsweep compat ibqueryerrors -s PortXmitWait
  ibsweep --sim demo compat iblinkinfo --line`,
		ValidArgs: compat.Tools(),
		RunE:      j.run,
	}
	j.cmd = cmd
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&j.state, "state", "", "`DIR` of the journal that clears go into (default as for ibsweep clear)")
	j.registerFabric(cmd.Flags())
	_ = cmd.Flags().MarkHidden("all-subnets") // Each tool sees one subnet, as upstream's do.
	return cmd
}

func (j *compatJob) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || !slices.Contains(compat.Tools(), args[0]) {
		return fmt.Errorf("compat needs one of these tools: %s", strings.Join(compat.Tools(), ", "))
	}
	opts, err := j.options(cmd)
	if err != nil {
		return err
	}
	if opts.AllSubnets {
		return errors.New("the compatible tools see one subnet; choose it with -C and -P")
	}
	j.host = access.New(opts.Access)
	deadline := cmp.Or(opts.Deadline, survey.DefaultDeadline)
	ctx, cancel := context.WithTimeoutCause(j.host.WithClock(cmd.Context()), deadline, fmt.Errorf("the deadline of %v passed", deadline))
	defer cancel()
	env := compat.Env{Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(), Host: j.host.Sysfs, Simulated: j.host.Simulated(), Open: j.open}
	env.Journal = survey.New(opts).ToolJournal(j.state, args[0])
	if status := compat.Run(ctx, env, args[0], args[1:]); status != 0 {
		err = exitStatus(status)
	}
	return cmp.Or(j.host.Close(), err)
}

// open accepts a port that is down, since the tools can still query it.
func (j *compatJob) open(ctx context.Context, a compat.Access) (*mad.Client, umad.Port, error) {
	h := j.host
	h.Adapter, h.Port = cmp.Or(a.Adapter, h.Adapter), cmp.Or(a.Port, h.Port)
	h.Client.Timeout = cmp.Or(a.Timeout, h.Client.Timeout)
	h.Client.SMPWindow = cmp.Or(a.SMPWindow, h.Client.SMPWindow)
	h.Client.MKey = a.MKey
	chosen, _, err := h.Choose()
	if err != nil {
		return nil, umad.Port{}, err
	}
	dial := chosen.Dial
	chosen.Dial = func() (mad.Transport, error) {
		t, err := dial()
		return a.Tap(t), err
	}
	client, err := h.Open(chosen)
	if err != nil {
		return nil, umad.Port{}, err
	}
	local, err := chosen.Describe(ctx, client)
	if err != nil {
		_ = client.Close() // The first error is the one to report.
		return nil, local, err
	}
	if err := h.AskServiceLevels(ctx, client, chosen); err != nil {
		warn(j.cmd, "%v", err)
	}
	return client, local, nil
}
