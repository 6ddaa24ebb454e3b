package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

const (
	defaultThresholds = "/etc/ibsweep/thresholds.yaml"
	defaultNameMap    = "/etc/rdma/ib-node-name-map"
)

// surveyFlags choose the fabric, the query limits and the configuration files.
type surveyFlags struct {
	access              survey.Access
	deadline            time.Duration
	port, retries, pkey int
	thresholds, nameMap string
	places              survey.Comparison
}

// register adds all the flags.
func (f *surveyFlags) register(flags *pflag.FlagSet) {
	f.registerThresholds(flags)
	f.registerNameMap(flags)
	f.registerFabric(flags)
}

func (f *surveyFlags) registerThresholds(flags *pflag.FlagSet) {
	flags.StringVar(&f.thresholds, "thresholds", "", "`FILE` of limits (default "+defaultThresholds+", else built in)")
}

func (f *surveyFlags) registerNameMap(flags *pflag.FlagSet) {
	flags.StringVar(&f.nameMap, "node-name-map", "", "`FILE` of node names (default "+defaultNameMap+", if it exists)")
}

// registerPlaces gives --expect to a command that compares no cabling.
func (f *surveyFlags) registerPlaces(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.places.Expect, "expect", nil, "a plan `FILE`, for targets such as rack:N1; may be repeated")
	flags.StringSliceVar(&f.places.Columns, "columns", nil, columnsHelp)
}

func (f *surveyFlags) registerFabric(flags *pflag.FlagSet) {
	a := &f.access
	flags.StringVarP(&a.Adapter, "ca", "C", "", "only the subnet of this local `ADAPTER`, such as mlx5_0")
	flags.VarP(within(&f.port, 0, 0, 254), "port", "P", "only the subnet of this local port")
	flags.BoolVar(&a.AllSubnets, "all-subnets", false, "discover every subnet too, and name the subnet in reports even if there is only one")
	flags.BoolVar(&a.IBSim, "ibsim", false, "use a running ibsim (IBSIM_SOCKNAME, SIM_HOST)")
	flags.StringVar(&a.Sim, "sim", "", "simulate \"demo\", or an ibnetdiscover or scenario `FILE`")
	flags.Var(within(&f.deadline, 0, time.Millisecond, 24*time.Hour), "deadline", "give up on a reading after this long (default 10m, or 4s for this host's own ports)")
	flags.Var(within(&a.Client.Timeout, mad.DefaultTimeout, time.Millisecond, time.Minute), "timeout", "how long to wait for a reply; doubles with each retry")
	flags.Var(within(&f.retries, mad.DefaultTries-1, 0, 20), "retries", "retries of a query")
	flags.Var(within(&a.Client.SMPWindow, mad.DefaultSMPWindow, 1, 256), "smp-window", "most discovery packets in flight")
	flags.Var(within(&a.Client.PMAWindow, mad.DefaultPMAWindow, 1, 1024), "pma-window", "most counter queries in flight")
	flags.StringVar(&a.MKeyFile, "m-key-file", "", "`FILE` with one M_Key, or one for each port as in OpenSM's guid2mkey")
	flags.StringVar(&a.VSKeyFile, "vs-key-file", "", "`FILE` with one VS_Key, or one for each port as in guid2vskey")
	flags.Var(slFlag{a}, "sl", "service level of counter queries, or sa to look up each path's SL in the subnet administrator")
	flags.Var(within(&f.pkey, 0, 0, 0xffff), "pkey-index", "P_Key index of counter queries")
	flags.StringVar(&a.TraceFile, "trace", "", "record every packet, without keys, in a pcap `FILE` for Wireshark")
	flags.StringVar(&a.Root, "root", "", "`DIR` that holds the host's sys and dev, as in a container")
	_ = flags.MarkHidden("root") // The flag exists.
}

func (f *surveyFlags) simulated() bool { return f.access.IBSim || f.access.Sim != "" }

// options reads the files of those flags that cmd has, and the environment.
func (f *surveyFlags) options(cmd *cobra.Command) (opts survey.Options, err error) {
	opts = survey.Options{Access: f.access, Deadline: f.deadline}
	opts.Port = mad.PortNum(f.port)
	if state := cmd.Flag("state"); state != nil {
		opts.DefaultState = strings.Join(state.Annotations[configuredState], "")
	}
	opts.Client.Tries, opts.Client.PKeyIndex = f.retries+1, uint16(f.pkey)
	if now := os.Getenv("IBSWEEP_NOW"); now != "" && f.simulated() {
		if opts.Now, err = time.Parse(time.RFC3339, now); err != nil {
			return opts, fmt.Errorf("IBSWEEP_NOW is %q, not a time such as 2027-01-15T03:00:00Z", now)
		}
	}
	if cmd.Flags().Lookup("thresholds") != nil {
		if opts.Thresholds, err = readOptional(f.thresholds, defaultThresholds, health.ReadThresholds); err != nil {
			return opts, err
		}
	}
	// Only a rack needs the plan, which may take seconds to read.
	if slices.ContainsFunc(cmd.Flags().Args(), target.NamesRack) {
		if opts.Places, err = survey.ReadPlaces(f.places); err != nil {
			return opts, err
		}
	}
	if cmd.Flags().Lookup("node-name-map") != nil {
		opts.Names, err = readOptional(f.nameMap, defaultNameMap, target.ReadNameMap)
	}
	return opts, err
}

// run calls job with a Surveyor built from the flags, and shows progress on a terminal.
func (f *surveyFlags) run(cmd *cobra.Command, job func(*survey.Surveyor) error) error {
	opts, err := f.options(cmd)
	if err != nil {
		return err
	}
	opts.Progress = progressOn(cmd.ErrOrStderr())
	opts.Warn = func(err error) { warn(cmd, "%v", err) }
	s := survey.New(opts)
	err = job(s)
	return cmp.Or(s.Close(), err)
}

// readOptional reads path or, if that is empty, fallback if it exists.
func readOptional[T any](path, fallback string, read func(io.Reader, string) (T, error)) (none T, err error) {
	file, err := os.Open(cmp.Or(path, fallback))
	if path == "" && errors.Is(err, fs.ErrNotExist) {
		return none, nil
	}
	if err != nil {
		return none, err
	}
	defer file.Close()
	return read(file, file.Name())
}
