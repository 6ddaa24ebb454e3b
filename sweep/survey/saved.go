package survey

import (
	"context"
	"errors"
	"slices"

	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/load"
	"github.com/ibsweep/ibsweep/sweep/internal/store"
)

// Load reads a saved snapshot, a dump of ibdiagnet or its folder, or a topology file, and names its nodes.
func (s *Surveyor) Load(path string) (*sweep.Snapshot, error) {
	snapshot, err := load.ToJudge(path)
	if err != nil {
		return nil, err
	}
	for _, part := range append(slices.Clone(snapshot.Subnets), snapshot) {
		s.opts.Names.Apply(part.Fabric)
	}
	return snapshot, nil
}

// Review judges what [Surveyor.Load] reads, and needs no fabric.
// A snapshot holds the baseline and the cabling that the live run had, unless c gives others.
func (s *Surveyor) Review(ctx context.Context, path string, sel Selection, c Comparison) (*Result, error) {
	snapshot, err := s.Load(path)
	if err != nil {
		return nil, err
	}
	if c.Shape {
		snapshot.AddSections(sweep.SectionShape)
		snapshot.Implied = slices.DeleteFunc(snapshot.Implied, func(s sweep.Section) bool { return s == sweep.SectionShape })
	}
	if snapshot.Prior, err = s.compare(snapshot.Prior, c, snapshot.Simulated, snapshot.Time); err != nil {
		return nil, err
	}
	if !sel.whole() {
		if err := restrict(snapshot, sel); err != nil {
			return nil, err
		}
	}
	examination := s.examine(ctx, snapshot, health.PolicyOf(snapshot), 0)
	return &Result{Snapshot: snapshot, Verdict: examination.Verdict(store.DecodeRemarks(snapshot))}, nil
}

func restrict(snapshot *sweep.Snapshot, sel Selection) error {
	chosen, err := sel.require(snapshot.Tagged(snapshot.Fabric), snapshot.Tagged(snapshot.Prior.Cabling))
	if err != nil {
		return err
	}
	for p := range snapshot.Fabric.Ports() {
		if chosen.has(p) && p.Cabled() && snapshot.Reading(p) == nil {
			return errors.New("the snapshot does not cover all of these targets")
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
