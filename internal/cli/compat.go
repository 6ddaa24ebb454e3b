package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/internal/compat"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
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
	cmd    *cobra.Command
	fabric fabricFlags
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
	j.fabric.register(cmd.Flags(), defaultDeadline)
	return cmd
}

func (j *compatJob) run(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || !slices.Contains(compat.Tools(), args[0]) {
		return fmt.Errorf("compat needs one of these tools: %s", strings.Join(compat.Tools(), ", "))
	}
	ctx, cancel := j.fabric.reading(cmd.Context())
	defer cancel()
	env := compat.Env{Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(), Host: j.fabric.host, Simulated: j.fabric.simulated(), Open: j.open}
	if status := compat.Run(ctx, env, args[0], args[1:]); status != 0 {
		return exitStatus(status)
	}
	return nil
}

// open differs from connect in taking a port that is down, about which the tools can still be asked.
func (j *compatJob) open(ctx context.Context, a compat.Access) (*mad.Client, umad.Port, error) {
	f := &j.fabric
	f.adapter, f.port = cmp.Or(a.Adapter, f.adapter), cmp.Or(int(a.Port), f.port)
	f.options.Timeout = cmp.Or(a.Timeout, f.options.Timeout)
	f.options.SMPWindow = cmp.Or(a.SMPWindow, f.options.SMPWindow)
	f.options.MKey = cmp.Or(a.MKey, f.options.MKey)
	chosen, _, err := f.choose()
	if err != nil {
		return nil, umad.Port{}, err
	}
	open := chosen.open
	chosen.open = func() (mad.Transport, error) {
		t, err := open()
		return a.Tap(t), err
	}
	client, err := f.client(chosen)
	if err != nil {
		return nil, umad.Port{}, err
	}
	local, err := chosen.describe(ctx, client)
	if err != nil {
		_ = client.Close() // the first error says more
		return nil, local, err
	}
	f.sl.askSA(ctx, j.cmd, client, chosen)
	return client, local, nil
}
