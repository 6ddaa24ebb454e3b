package survey

import (
	"context"
	"errors"
)

// Qualify says whether hosts are fit for a job. Without targets it looks at this
// host's own cables and no further, within [LocalDeadline]. With targets it
// discovers the fabric, and a name that matches nothing is a finding.
func (s *Surveyor) Qualify(ctx context.Context, opts SweepOptions) (*Result, error) {
	opts.AllCounters = true
	options := opts.options(s.opts.Thresholds)
	switch {
	case len(opts.Targets) > 0:
		return s.examine(ctx, opts, true, s.fabricSource(request{choose: opts.find, options: options}))
	case len(opts.Expect) > 0 || opts.Shape:
		return nil, errors.New("--expect needs a discovery, so give the hosts as targets")
	case s.opts.PathSL: // On every host of a job at once, it would flood the SA.
		return nil, errors.New("qualify without a target asks the SA nothing; give --sl a number")
	}
	return s.examine(ctx, opts, true, func(context.Context) (source, error) { return s.localSource(options) })
}
