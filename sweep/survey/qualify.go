package survey

import (
	"context"
	"errors"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Qualify says whether hosts are fit for a job. Without targets it looks at this
// host's own cables and no further, within [LocalDeadline]; AcceptCabling then
// has the state forget the host's adapters that are gone. With targets it
// discovers the fabric, and a name that matches nothing is a finding.
func (s *Surveyor) Qualify(ctx context.Context, opts SweepOptions) (*Result, error) {
	opts.AllCounters = true
	extent := health.OwnHost
	if len(opts.Targets) > 0 {
		extent = opts.extent()
	}
	options := opts.extras().options(health.Qualifying, extent, s.opts.Thresholds)
	switch {
	case len(opts.Targets) > 0:
		return s.runOnce(ctx, opts, true, s.hostsSource(opts.Selection, options))
	case len(opts.Expect) > 0 || opts.Shape:
		return nil, errors.New("--expect and --shape need a discovery, so give the hosts as targets")
	case s.opts.PathSL: // On every host of a job at once, it would flood the SA.
		return nil, errors.New("qualify without a target does not query the SA; give --sl a number")
	case opts.AcceptCabling && (s.stateDir(opts) == "" || s.choosesPort()):
		return nil, errors.New("--accept-cabling without a target applies to all of this host's adapters: it needs --state, and takes no --ca or --port")
	}
	accept := opts.AcceptCabling
	opts.AcceptCabling = false // The state may hold the cabling of the whole fabric too.
	return s.runOnce(ctx, opts, true, func(context.Context) (source, error) { return s.localSource(options, accept) })
}

// hostsSource reads the cables of the hosts that sel names, and records the real
// host of each misnamed adapter.
func (s *Surveyor) hostsSource(sel Selection, options sweep.Options) opener {
	return s.fabricSource(func(ctx context.Context, c *connection, prior sweep.Prior) (*observation, error) {
		var owners map[mad.GUID]string
		choose := func(f, cabling *discover.Fabric) (chosen selection, err error) {
			chosen, owners, err = sel.findHosts(f, cabling, prior.Required)
			return chosen, err
		}
		o, err := s.observe(ctx, c, prior, request{choose: choose, options: options})
		if err == nil {
			o.Owners = owners
		}
		return o, err
	})
}
