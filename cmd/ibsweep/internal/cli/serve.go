package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/exporter-toolkit/web"
	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/internal/serve"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

const defaultListen = "127.0.0.1:9858"

type serveJob struct {
	surveyFlags
	monitor survey.MonitorOptions

	listen, webConfig string
	hosts             []string
	every             time.Duration
	series            report.Series
	ports             bool
}

func serveCommand() *cobra.Command {
	j := new(serveJob)
	cmd := &cobra.Command{
		Use:   "serve [TARGET...]",
		Short: "Keep sweeping, and serve the page, the report and metrics",
		Long: `Sweep the fabric, keep the report current, and serve it: the page at /, and
/report.json, /metrics and /healthz. A refresh reads the counters, and discovers
again only where something has changed. No request sends a packet to the fabric.
SIGHUP reads the thresholds, the name map and the keys again.

` + targetHelp,
		Example: `  ibsweep serve
  ibsweep serve --sim demo   # no InfiniBand needed
  ibsweep serve --listen :9858 --web.config.file /etc/ibsweep/web.yaml`,
		Annotations: map[string]string{resident: "yes"},
		RunE:        j.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&j.listen, "listen", defaultListen, "host and port to listen on, as `ADDRESS`")
	flags.StringVar(&j.webConfig, "web.config.file", "", "`FILE` that sets TLS and passwords, as for Prometheus's exporters")
	flags.StringSliceVar(&j.hosts, "allow-host", nil, "also answer requests for this `NAME`, such as a proxy's; may be repeated")
	flags.Var(within(&j.every, time.Minute, 10*time.Millisecond, 24*time.Hour), "every", "refresh this often")
	flags.Var(within(&j.monitor.Span, survey.DefaultSpan, time.Second, 30*24*time.Hour), "span", "the window to which limits on new errors apply")
	chooseFlag(cmd, &j.series, "series", "which metrics /metrics has", report.LeanSeries, report.AllSeries, report.FindingSeries)
	flags.BoolVar(&j.ports, "ports", false, "list every port with its counters in /report.json")
	registerSkips(flags, &j.monitor.Sweep.Extras)
	registerSweep(flags, &j.monitor.Sweep)
	j.register(flags)
	return cmd
}

func (j *serveJob) run(cmd *cobra.Command, targets []string) error {
	// Until the handler is installed, SIGHUP would end the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	if j.every < time.Second && !j.simulated() {
		return errors.New("--every must be at least 1s on a real fabric")
	}
	opts, err := j.options(cmd)
	if err != nil {
		return err
	}
	listener, err := j.openListener(cmd)
	if err != nil {
		return err
	}
	defer listener.Close()

	log := func(format string, args ...any) { warn(cmd, format, args...) }
	opts.Warn = func(err error) { log("%v", err) }
	surveyor := survey.New(opts)
	sweep := &j.monitor.Sweep
	sweep.Targets = targets
	sweep.TrafficCounters = j.series != report.FindingSeries
	sweep.AllCounters = j.ports
	monitor := surveyor.Monitor(j.monitor)
	e := serve.New(serve.Options{
		Refresh: func(ctx context.Context) (report.Report, error) { return j.refresh(ctx, surveyor, monitor) },
		Every:   j.every,
		Reload:  func() error { return j.reload(cmd, surveyor, monitor) },
		Hangups: hangups,
		Hosts:   j.hosts,
		Log:     log,
	})
	err = e.Serve(cmd.Context(), listener, j.webConfig)
	if err := monitor.Close(); err != nil {
		log("the state was not saved: %v", err)
	}
	return cmp.Or(err, surveyor.Close())
}

// openListener listens, and says where.
func (j *serveJob) openListener(cmd *cobra.Command) (net.Listener, error) {
	if err := web.Validate(j.webConfig); err != nil {
		return nil, fmt.Errorf("--web.config.file %s: %w", j.webConfig, err)
	}
	// An empty address would listen on every interface, and is probably a mistake.
	if _, _, err := net.SplitHostPort(j.listen); err != nil {
		return nil, fmt.Errorf("--listen is %q, not a host and port such as %s", j.listen, defaultListen)
	}
	listener, err := net.Listen("tcp", j.listen)
	if err != nil {
		return nil, err
	}
	address := listener.Addr().(*net.TCPAddr)
	if j.webConfig != "" {
		warn(cmd, "listening on %v, as %s says", address, j.webConfig)
		return listener, nil
	}
	warn(cmd, "listening on http://%v/", address)
	if !address.IP.IsLoopback() {
		warn(cmd, "anyone who can reach that address can read the report; --web.config.file sets TLS and passwords")
	}
	return listener, nil
}

func (j *serveJob) refresh(ctx context.Context, surveyor *survey.Surveyor, monitor *survey.Monitor) (report.Report, error) {
	result, err := monitor.Refresh(ctx)
	if err != nil {
		return report.Report{}, err
	}
	r := reportOf("sweep", result)
	r.Series, r.Ports = j.series, j.ports
	r.Past = surveyor.RecentPast(j.monitor.Sweep, result)
	return r, nil
}

// reload changes nothing unless all the files are good.
func (j *serveJob) reload(cmd *cobra.Command, surveyor *survey.Surveyor, monitor *survey.Monitor) error {
	opts, err := j.options(cmd)
	if err == nil {
		err = surveyor.ReloadKeys()
	}
	if err != nil {
		return err
	}
	monitor.SetThresholds(opts.Thresholds)
	monitor.SetNames(opts.Names)
	return nil
}
