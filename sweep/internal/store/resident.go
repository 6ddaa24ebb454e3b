package store

import (
	"maps"
	"time"

	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A Resident is the memory of a process that reads the fabric again and again.
// It may start from what the whole sweeps keep in a directory, but takes no lock
// and writes nothing, so they lose none of their news to it.
type Resident struct {
	span   time.Duration
	sweeps *ledger // only its folder and which files were read; nil without a directory
	own    *ledger
}

// NewResident returns a Resident whose baselines are span old. The directory may be "".
func NewResident(dir string, span time.Duration) *Resident {
	r := &Resident{span: span, own: &ledger{open: map[health.FindingID]openFinding{}}}
	if dir != "" {
		r.sweeps = &ledger{folder: dir}
	}
	return r
}

// Prior returns what the next reading is to be compared with. After an error,
// which is given once for each damaged file, that is what was known before.
func (r *Resident) Prior() (sweep.Prior, error) {
	err := r.followSweeps()
	r.own.prior.MinAge = r.span
	return r.own.prior, err
}

// followSweeps takes over the directory's cabling whenever a run has saved it,
// since that may have accepted a change. All else it takes only at the start.
func (r *Resident) followSweeps() error {
	if r.sweeps == nil || !r.sweeps.outdated() {
		return nil
	}
	r.sweeps.read = r.sweeps.files()
	saved, err := loadLedger(r.sweeps.folder)
	switch {
	case err != nil:
		return err
	case r.own.swept.IsZero():
		r.own = saved
	case saved.prior.Cabling != nil:
		r.own.prior.Cabling, r.own.gone = saved.prior.Cabling, saved.gone
	}
	return nil
}

// Learn keeps the readings and the cabling of s, and says in v since when each
// finding has been failing. One is new for its first hour.
func (r *Resident) Learn(s *sweep.Snapshot, v *health.Verdict) {
	l := r.own
	present := map[health.FindingID]bool{}
	for i := range v.Findings {
		f := &v.Findings[i]
		if !failing(*f) {
			continue
		}
		f.Since = s.Time.Truncate(time.Second)
		if o, known := l.open[f.ID()]; known && !o.Mended {
			f.Since, f.Episode = o.Finding.Since, o.Finding.Episode
		}
		f.New = s.Time.Sub(f.Since) < baselineAge
		present[f.ID()] = true
		l.open[f.ID()] = openFinding{Finding: *f, LastSeen: s.Time}
	}
	// A finding keeps its age through a while in which its port cannot be read.
	maps.DeleteFunc(l.open, func(id health.FindingID, o openFinding) bool {
		return !present[id] && (v.Checked(o.Finding) || s.Time.Sub(o.LastSeen) > r.span)
	})
	l.prior.Add(s)
	l.learnCabling(s)
	l.forgetUnseen(s.Time)
	l.swept = s.Time
}
