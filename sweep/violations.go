package sweep

import (
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

var noViolations smp.Violations // which nearly all samples share

// violationsOf returns p's counts, or nil if they are not known.
func violationsOf(p *discover.Port) *smp.Violations {
	switch {
	case p.VLs == 0:
		return nil
	case p.Violations == noViolations:
		return &noViolations
	}
	return new(p.Violations)
}

// NewViolations returns how far p's counts have risen since its baseline, if it has one.
func (s *Snapshot) NewViolations(p *discover.Port) (increase smp.Violations, since time.Time, ok bool) {
	i := s.Prior.baseline(p.ID(), s.Time, func(old Sample) bool { return old.Violations != nil })
	if i < 0 || p.VLs == 0 {
		return increase, since, false
	}
	old, now := s.Prior.Samples[p.ID()][i], p.Violations
	rose := func(then, now uint16) uint16 { return uint16(rise(uint64(then), uint64(now))) }
	then := old.Violations
	return smp.Violations{MKey: rose(then.MKey, now.MKey), PKey: rose(then.PKey, now.PKey), QKey: rose(then.QKey, now.QKey)}, old.Time, true
}
