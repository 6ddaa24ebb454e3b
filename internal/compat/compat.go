// Package compat behaves as the tools of infiniband-diags do: the same flags,
// standard output and exit statuses, from ibsweep's own packages.
package compat

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
)

// Tools returns the names of the tools, in alphabetical order.
func Tools() []string {
	return []string{"iblinkinfo", "ibnetdiscover", "ibqueryerrors", "ibstat", "perfquery", "smpquery", "vendstat"}
}

// An Env is what a tool runs in.
type Env struct {
	Stdout, Stderr io.Writer
	Host           umad.Host
	Simulated      bool

	// Open returns a client on a local port, and that port.
	Open func(context.Context, Access) (*mad.Client, umad.Port, error)
}

// Access is what a tool's flags say about reaching the fabric. Zero leaves a default.
type Access struct {
	Adapter   string
	Port      mad.PortNum
	Timeout   time.Duration
	MKey      mad.Key
	SMPWindow int
}

// Run runs one of [Tools] and returns its exit status.
func Run(_ context.Context, env Env, name string, _ []string) int {
	fmt.Fprintf(env.Stderr, "%s: not implemented\n", name)
	return 255
}
