package health

import (
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// checkFEC judges the blocks that forward error correction could not mend.
// Those that it did mend never warn.
func (j *judge) checkFEC() {
	const blocks = pma.FECUncorrectableBlocks
	ends, unsupported, unknownMode := 0, 0, 0
	for p, r := range j.readings() {
		if _, hasBaseline := j.Change(p.ID(), blocks); hasBaseline {
			j.checkedCounters(CheckFEC, p, pma.Of(blocks))
		}
		if j.limitedOn(p, r.Values.Nonzero()&pma.Of(blocks)) != 0 {
			j.checkLimits(CheckFEC, p, r, blocks)
			if r.Values.Stuck().Has(blocks) {
				j.addIfCabled(p, aboutStuck(CheckFEC, p, r, blocks), advice{cause: stuckCause, action: "Reset the port's FEC counters with the vendor's tools."})
			}
		}
		if !p.Cabled() {
			continue
		}
		ends++
		if r.Unsupported.Has(blocks) {
			unsupported++
			if r.FEC != nil && *r.FEC > smp.ReedSolomon {
				unknownMode++
			}
		}
	}
	if unsupported == 0 {
		return
	}
	why := "they do not offer them"
	if unknownMode > 0 {
		why = words.Count(unknownMode, "runs", "run") + " a mode whose counters have no public layout"
	}
	hint := ""
	if !j.Has(sweep.SectionPHY) {
		hint = " --phy reads their error rates in another way."
	}
	j.note("FEC counters could not be read on %d of %s: %s.%s", unsupported, words.Count(ends, "port", "ports"), why, hint)
}
