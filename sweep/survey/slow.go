package survey

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// DefaultSlowWait is how long [Surveyor.Slow] measures, unless it is told.
const DefaultSlowWait = 10 * time.Second

// Slow says what holds back the hosts among the targets or, without any, all hosts. It sweeps
// their paths twice, and measures traffic and waiting in between. It judges with the state's
// baselines and open findings, and saves nothing there.
func (s *Surveyor) Slow(ctx context.Context, opts SweepOptions) (*Result, error) {
	opts.slow, opts.Traffic, opts.Paths, opts.AcceptCabling = true, true, len(opts.Targets) > 0, false
	opts.Wait = cmp.Or(opts.Wait, DefaultSlowWait)
	result, err := s.Sweep(ctx, opts)
	if errors.Is(err, errPathsNeedHosts) {
		err = errors.New("slow follows the paths between hosts, so give the job's hosts as targets, or none")
	}
	return result, err
}
