package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/internal/sa"
	"github.com/ibsweep/ibsweep/mad"
)

// An slFlag is --sl: one service level, or each path's own from the SA.
type slFlag struct {
	level  mad.SL
	fromSA bool
	cmd    *cobra.Command // the one that is running
}

func (f *slFlag) Type() string { return "N|sa" }

func (f *slFlag) String() string {
	if f.fromSA {
		return "sa"
	}
	return strconv.Itoa(int(f.level))
}

func (f *slFlag) Set(text string) error {
	level, err := strconv.ParseUint(text, 10, 4)
	if f.level, f.fromSA = mad.SL(level), strings.EqualFold(text, "sa"); err != nil && !f.fromSA {
		return errors.New("want 0 to 15, or sa")
	}
	return nil
}

// bindSL tells a command's --sl, if it has one, where to warn and when to stop.
func bindSL(cmd *cobra.Command, args []string) error {
	flag := cmd.Flags().Lookup("sl")
	if flag == nil {
		return nil
	}
	f := flag.Value.(*slFlag)
	// It runs on every host of a job at once, which would flood the SA.
	if f.cmd = cmd; f.fromSA && cmd.Name() == "qualify" && len(args) == 0 {
		return errors.New("qualify without a target asks the SA nothing; give --sl a number")
	}
	return nil
}

// askSA gives c the service level of each path, or warns that it could not.
func (f *slFlag) askSA(ctx context.Context, c *mad.Client, port localPort) {
	from, err := port.describe(ctx, c)
	if err == nil {
		err = sa.UsePathSLs(ctx, c, from)
	}
	if err != nil {
		warn(f.cmd, "%v; using SL 0", err)
	}
}
