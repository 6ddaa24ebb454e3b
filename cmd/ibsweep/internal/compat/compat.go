// Package compat behaves as the tools of infiniband-diags do: the same flags,
// standard output and exit statuses, from ibsweep's own packages.
package compat

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
)

// The exit statuses of infiniband-diags.
const (
	exitFound  = 1 // also iblinkinfo's failures
	exitUsage  = 2
	exitFailed = 255
)

// A tool declares its flags, and returns what to run once they are parsed.
type tool struct {
	declare  func(*invocation) (run func(args []string) error)
	operands string
	lacks    string // upstream's long options that are not implemented
}

var tools = map[string]tool{
	"iblinkinfo":    {iblinkinfo, "", "all hops diff diffcheck filterdownports sm_port"},
	"ibnetdiscover": {ibnetdiscover, "[FILE]", "show diff diffcheck debug"},
	"ibqueryerrors": {ibqueryerrors, "", "debug"},
	"ibstat":        {ibstat, "[ADAPTER [PORT]]", "config debug"},
	"ibtracert":     {ibtracert, "LID|GUID LID|GUID", "mlid sm_port debug"},
	"perfquery": {perfquery, "[LID|GUID [PORTS [RESET_MASK]]]", `xmtsl rcvsl oprcvcounters flowctlcounters vloppackets vlopdata
		vlxmitflowctlerrors vlxmitcounters swportvlcong rcvcc slrcvfecn slrcvbecn xmitcc vlxmittimecc smplctl sm_port debug`},
	"sminfo": {sminfo, "[LID|GUID|PATH]", "state priority activity debug"},
	"smpquery": {smpquery, "nodeinfo|nodedesc|switchinfo|portinfo|portinfoextended|mlnxextportinfo|pkeys LID|GUID|PATH [PORT]",
		"combined sm_port show_keys debug"},
	"vendstat": {vendstat, "[LID|GUID [PORT]]", "Read Write sm_port debug"},
}

// Tools returns the names of the tools, in alphabetical order.
func Tools() []string { return slices.Sorted(maps.Keys(tools)) }

// An Env is what a tool runs in.
type Env struct {
	Stdout, Stderr io.Writer
	Host           umad.Host
	Simulated      bool
	Journal        Journal // or nil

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

	// Tap goes between the client and its transport.
	Tap func(mad.Transport) mad.Transport
}

// An invocation is one run of one tool.
type invocation struct {
	ctx   context.Context
	env   Env
	name  string
	tool  tool
	flags *pflag.FlagSet
	out   *bufio.Writer

	access  accessFlags
	nameMap string

	// Set by open.
	client *mad.Client
	local  umad.Port
	sent   atomic.Int64

	warning sync.Mutex // guards env.Stderr
}

// A failure ends a tool. Scripts may read the line that upstream puts on
// standard output, so it is kept, and the cause goes to standard error.
type failure struct {
	status int
	line   string
	cause  error
}

func (f failure) Error() string { return fmt.Sprintf("exit status %d", f.status) }

func failed(cause error, format string, args ...any) error {
	return failure{exitFailed, fmt.Sprintf(format, args...), cause}
}

// reword gives err another status and line, which may be empty. A failure
// without a cause is about a flag, and its line is all that says so.
func reword(err error, status int, line string) error {
	var f failure
	if errors.As(err, &f) && f.cause == nil {
		return err
	}
	return failure{status, line, cmp.Or(f.cause, err)}
}

// Run runs one of [Tools] and returns its exit status.
func Run(ctx context.Context, env Env, name string, args []string) int {
	s := &invocation{ctx: ctx, env: env, name: name, tool: tools[name], flags: pflag.NewFlagSet(name, pflag.ContinueOnError), out: bufio.NewWriter(env.Stdout)}
	run := s.tool.declare(s)
	err := s.parse(args)
	if err == nil {
		err = run(s.flags.Args())
	}
	var f failure
	if err != nil && !errors.As(err, &f) {
		f = failure{status: exitFailed, cause: err}
	}
	if f.line != "" {
		s.printf("%s: iberror: failed: %s\n", name, f.line)
	}
	if s.client != nil {
		_ = s.client.Close() // nothing is lost if that fails
	}
	if err := s.out.Flush(); err != nil {
		f = failure{status: exitFailed, cause: err}
	}
	if f.cause != nil {
		s.warn("%v", f.cause)
	}
	return f.status
}

func (s *invocation) printf(format string, args ...any) { fmt.Fprintf(s.out, format, args...) }

func (s *invocation) warn(format string, args ...any) {
	s.warning.Lock()
	defer s.warning.Unlock()
	fmt.Fprintf(s.env.Stderr, "%s: %s\n", s.name, smp.Printable(fmt.Sprintf(format, args...)))
}

// open connects to the fabric, once.
func (s *invocation) open() error {
	if s.client != nil {
		return nil
	}
	a, err := s.access.resolve(s)
	if err != nil {
		return err
	}
	a.Tap = func(t mad.Transport) mad.Transport { return counting{t, &s.sent} }
	if s.client, s.local, err = s.env.Open(s.ctx, a); err != nil {
		return failed(err, "Failed to open '%s' port '%d'", cmp.Or(a.Adapter, "(null)"), a.Port)
	}
	if s.env.Simulated {
		s.warn("this fabric is simulated")
	}
	return nil
}

// cutShort returns why the run cannot go on. What it has then is only a part,
// and must not pass for the whole.
func (s *invocation) cutShort() error { return cmp.Or(context.Cause(s.ctx), s.client.Err()) }

type counting struct {
	mad.Transport
	sent *atomic.Int64
}

func (c counting) Send(to mad.Address, p mad.Packet, timeout time.Duration) error {
	c.sent.Add(1)
	return c.Transport.Send(to, p, timeout)
}

// inParallel returns do's result for each item.
func inParallel[T, R any](items []T, do func(T) R) []R {
	results := make([]R, len(items))
	pool.Each(items, func(i int, item T) { results[i] = do(item) })
	return results
}
