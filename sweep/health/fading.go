package health

import (
	"fmt"
	"math"
	"time"
)

// mostLightLoss is how far a lane's light may fall, in dB. Warmth and a module's own measuring explain less.
const mostLightLoss = 2

// checkFading finds the lanes that receive much less light than when their
// module was first seen, before it is too little.
func (j *judge) checkFading() {
	if len(j.Prior.Past) == 0 {
		return
	}
	alarmed := map[FindingID]bool{}
	for _, f := range j.Findings {
		alarmed[f.ID()] = true
	}
	for p := range j.readings() {
		first, now, known := j.FirstLight(p)
		m := j.judgedModule(p)
		if !known || m == nil {
			continue
		}
		for i := range valuesInUse(p, m, laneGauges[0]) {
			was, seen := first.At(now.Slots[i])
			// Modules measure in steps, so a fall of just the limit must not be lost to rounding.
			fall := math.Round(10*(was-now.RxPower[i])) / 10
			if !seen || fall < mostLightLoss {
				continue
			}
			where := "a lane of the module"
			if m.Mapped {
				where = fmt.Sprint("lane ", m.Lane(i))
			}
			f := about(p, Warning, CheckModule, "receive power is %.1f dBm on %s of %v, %.1f dB less than on %s",
				now.RxPower[i], where, p, fall, first.Time.UTC().Format(time.DateOnly))
			f.Metric, f.Reading, f.Bound = metricRxPower, new(now.RxPower[i]), new(was-mostLightLoss)
			if m.Mapped {
				f.Lane = new(Lane(m.Lane(i)))
			} else if mayBeAnothers(p, m) {
				f.Hosts = nil
			}
			if !alarmed[f.ID()] {
				alarmed[f.ID()] = true
				j.add(f, j.adviseOnLight(p, m.Lane(i)))
				j.doubtOtherForm(f)
			}
		}
	}
}
