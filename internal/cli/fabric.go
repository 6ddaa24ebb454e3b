package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/ibsweep/ibsweep/internal/ibsim"
	"github.com/ibsweep/ibsweep/internal/sa"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
)

const defaultDeadline = 10 * time.Minute

// fabricFlags say which fabric to talk to, and how hard.
type fabricFlags struct {
	adapter  string
	port     int
	ibsim    bool
	sim      string
	host     umad.Host
	deadline time.Duration
	options  mad.Options
	retries  int
	keyFile  string
	sl       slFlag
	pkey     int
	trace    traceFlag
}

func (f *fabricFlags) register(flags *pflag.FlagSet, deadline time.Duration) {
	flags.StringVarP(&f.adapter, "ca", "C", "", "local `ADAPTER`, such as mlx5_0")
	flags.VarP(within(&f.port, 0, 0, 254), "port", "P", "local port")
	flags.BoolVar(&f.ibsim, "ibsim", false, "use a running ibsim (IBSIM_SOCKNAME, SIM_HOST)")
	flags.StringVar(&f.sim, "sim", "", "simulate \"demo\", or an ibnetdiscover or scenario `FILE`")
	flags.Var(within(&f.deadline, deadline, time.Millisecond, 24*time.Hour), "deadline", "give up on a reading after this long")
	flags.Var(within(&f.options.Timeout, mad.DefaultTimeout, time.Millisecond, time.Minute), "timeout", "wait for a first try; it doubles for each retry")
	flags.Var(within(&f.retries, mad.DefaultTries-1, 0, 20), "retries", "retries of a query")
	flags.Var(within(&f.options.SMPWindow, mad.DefaultSMPWindow, 1, 256), "smp-window", "most discovery packets in flight")
	flags.Var(within(&f.options.PMAWindow, mad.DefaultPMAWindow, 1, 1024), "pma-window", "most counter queries in flight")
	flags.StringVar(&f.keyFile, "m-key-file", "", "`FILE` that holds the fabric's M_Key")
	flags.Var(&f.sl, "sl", "service level of counter queries, or sa to ask the subnet administrator for each path's")
	flags.Var(within(&f.pkey, 0, 0, 0xffff), "pkey-index", "P_Key index of counter queries")
	flags.Var(&f.trace, "trace", "record every packet, without keys, in a pcap file for Wireshark")
	flags.StringVar(&f.host.Root, "root", "", "`DIR` that holds the host's sys and dev, as in a container")
	_ = flags.MarkHidden("root") // the flag exists
}

func (f *fabricFlags) simulated() bool { return f.ibsim || f.sim != "" }

// stateDir keeps each simulator's state apart from a real fabric's.
func (f *fabricFlags) stateDir(dir string) string {
	switch {
	case f.ibsim:
		return filepath.Join(dir, "simulated", "ibsim")
	case f.sim != "":
		return filepath.Join(dir, "simulated", "builtin")
	}
	return dir
}

// A localPort is a way into a fabric.
type localPort struct {
	name  string
	guid  mad.GUID   // 0 if unknown
	sysfs *umad.Port // nil if simulated
	open  func() (mad.Transport, error)
}

func (f *fabricFlags) realPort(p umad.Port) localPort {
	return localPort{p.String(), p.GUID, &p, func() (mad.Transport, error) { return f.host.Open(p) }}
}

// describe returns the port's addresses, from sysfs or else from the port itself.
func (p localPort) describe(ctx context.Context, c *mad.Client) (umad.Port, error) {
	if p.sysfs != nil {
		return *p.sysfs, nil
	}
	return sa.LocalPort(ctx, c)
}

// localPorts returns all the InfiniBand ports that the flags allow.
func (f *fabricFlags) localPorts() (ports []localPort, err error) {
	switch {
	case f.ibsim && f.sim != "":
		return nil, errors.New("--ibsim and --sim are two different fabrics; give one")
	case f.simulated() && (f.adapter != "" || f.port != 0):
		return nil, errors.New("--ca and --port choose a real adapter; a simulator's host comes from SIM_HOST or its scenario")
	case f.ibsim:
		dial := func() (mad.Transport, error) { return ibsim.Dial(os.Getenv("IBSIM_SOCKNAME"), os.Getenv("SIM_HOST")) }
		return []localPort{{name: "ibsim", open: dial}}, nil
	case f.sim != "":
		fabric, err := sim.Load(f.sim)
		if err != nil {
			return nil, err
		}
		for _, p := range fabric.Local {
			ports = append(ports, localPort{name: smp.Printable(p.String()), guid: p.GUID, open: func() (mad.Transport, error) { return fabric.Open(p), nil }})
		}
		return ports, nil
	}
	found, err := f.host.Ports(f.adapter, mad.PortNum(f.port))
	for _, p := range found {
		ports = append(ports, f.realPort(p))
	}
	return ports, err
}

// prepare opens the files that the flags name, once: the key may come from a pipe.
func (f *fabricFlags) prepare() (err error) {
	if f.keyFile != "" && f.options.MKey == 0 {
		if f.options.MKey, err = readFile(f.keyFile, readKey); err != nil {
			return err
		}
	}
	return f.trace.create()
}

// client opens a local port.
func (f *fabricFlags) client(port localPort) (*mad.Client, error) {
	if err := f.prepare(); err != nil {
		return nil, err
	}
	opts := f.options
	opts.Tries, opts.SL, opts.PKeyIndex = f.retries+1, f.sl.level, uint16(f.pkey)
	t, err := port.open()
	if err != nil {
		return nil, err
	}
	return mad.NewClient(f.trace.wrap(t), opts), nil
}

// reading bounds one reading of the fabric by the deadline.
func (f *fabricFlags) reading(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, f.deadline, fmt.Errorf("the deadline of %v passed", f.deadline))
}
