package health

import (
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckFEC is the check of forward error correction.
const CheckFEC CheckName = "fec"

var fecCheck = Check{
	Name: CheckFEC, Harm: harmRisk, Doc: "Forward error correction could not correct some blocks",
	Needs: sweep.SectionFEC, Run: checkFEC, Recheck: recheckFEC, Watch: WatchErrors,
}

var stuckFEC = advice{stuckCounter.reason, Inspect, PartPort, stuckCounter.cause, "Reset the port's FEC counters with the vendor's tools.", ""}

// checkFEC judges the blocks that forward error correction could not correct.
// Those that it did correct never warn.
func checkFEC(pass *Pass) {
	const blocks = pma.FECUncorrectableBlocks
	ends, unsupported, unknownMode := 0, 0, 0
	for p, r := range pass.readings() {
		if (pass.limits.Limited(p) & r.Values.Nonzero()).Has(blocks) {
			checkLimits(pass, p, blocks)
			if r.Values.Stuck().Has(blocks) {
				reportCounter(pass, p, aboutStuck(p, r, blocks, stuckFEC))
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
	if !pass.Has(sweep.SectionPHY) {
		hint = " Without --quick or --skip phy, their error rates are read in another way."
	}
	pass.note("FEC counters could not be read on %d of %s: %s.%s", unsupported, words.Count(ends, "port", "ports"), why, hint)
}

func recheckFEC(pass *Pass, o Open) Answer {
	p, r := pass.read(o.Finding.At)
	if p == nil || o.Finding.Counter == nil || !r.Values.Known().Has(*o.Finding.Counter) {
		return CannotTell
	}
	return recheckCount(pass, p, o)
}
