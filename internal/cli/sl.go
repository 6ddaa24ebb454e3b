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

// askSA gives c the service level of each path if that was asked for, or warns that it could not.
func (f *slFlag) askSA(ctx context.Context, cmd *cobra.Command, c *mad.Client, port localPort) {
	if !f.fromSA {
		return
	}
	from, err := port.describe(ctx, c)
	if err == nil {
		err = sa.UsePathSLs(ctx, c, from)
	}
	if err != nil {
		warn(cmd, "%v; using SL 0", err)
	}
}
