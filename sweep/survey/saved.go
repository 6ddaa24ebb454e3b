package survey

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/load/ibdiag"
	"github.com/ibsweep/ibsweep/sweep/internal/store"
)

// Review judges a saved snapshot, and needs no fabric. The snapshot holds the
// baseline and the cabling that the live run had, unless c gives others.
func (s *Surveyor) Review(ctx context.Context, path string, sel Selection, c Comparison) (*Result, error) {
	snapshot, err := loadSnapshot(path)
	if err != nil {
		return nil, err
	}
	s.opts.Names.Apply(snapshot.Fabric)
	for _, subnet := range snapshot.Subnets {
		s.opts.Names.Apply(subnet.Fabric)
	}
	snapshot.Shape = snapshot.Shape || c.Shape
	if snapshot.Prior, err = s.compare(snapshot.Prior, c, snapshot.Simulated, snapshot.Time); err != nil {
		return nil, err
	}
	if !sel.whole() {
		if err := restrict(snapshot, sel); err != nil {
			return nil, err
		}
	}
	result := &Result{Snapshot: snapshot, Verdict: s.judge(ctx, snapshot, 0)}
	store.Recall(snapshot, s.opts.Thresholds, &result.Verdict)
	return result, nil
}

func restrict(snapshot *sweep.Snapshot, sel Selection) error {
	chosen, err := sel.require(snapshot.Fabric, snapshot.Prior.Cabling)
	if err != nil {
		return err
	}
	for p := range snapshot.Fabric.Ports() {
		if chosen.has(p) && p.Cabled() && snapshot.Reading(p) == nil {
			return errors.New("the snapshot was taken of other targets, and lacks some of these")
		}
	}
	snapshot.Absent, snapshot.Sought = nil, chosen.sought
	snapshot.Targets = sel.Targets
	snapshot.Restrict(chosen.scope, chosen.has)
	if len(snapshot.Readings) == 0 {
		return errNoCable
	}
	return nil
}

// loadSnapshot reads what --save wrote, or a dump of ibdiagnet. A file that is
// neither fails with [sweep.ErrNotJSON].
func loadSnapshot(path string) (*sweep.Snapshot, error) {
	snapshot, err := sweep.Load(path)
	if !errors.Is(err, sweep.ErrNotJSON) {
		return snapshot, err
	}
	// What has been taken from a pipe is gone, and the rest would be misread.
	if info, statErr := os.Stat(path); statErr == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return nil, fmt.Errorf("%s: only a snapshot can be read from a pipe; save anything else to a file first", path)
	}
	dump, dumpErr := ibdiag.Load(path)
	if errors.Is(dumpErr, ibdiag.ErrNotDump) {
		return nil, fmt.Errorf("%w, nor an ibdiagnet2.db_csv", err)
	}
	return dump, dumpErr
}
