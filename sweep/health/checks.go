package health

import "github.com/ibsweep/ibsweep/sweep"

// A Check is a kind of finding. More may be added.
type Check string

// The checks.
const (
	CheckCounter       Check = "counter"
	CheckSaturated     Check = "saturated"
	CheckUnread        Check = "unread"
	CheckUnreachable   Check = "unreachable"
	CheckWidth         Check = "width"
	CheckSpeed         Check = "speed"
	CheckState         Check = "state"
	CheckMissing       Check = "missing"
	CheckMiswired      Check = "miswired"
	CheckDuplicateGUID Check = "duplicate-guid"
	CheckDuplicateLID  Check = "duplicate-lid"
	CheckSM            Check = "sm"
	CheckFirmware      Check = "firmware"
	CheckFEC           Check = "fec"
	CheckCongestion    Check = "congestion"
)

// checks describes every check, in the order in which they are made. A check
// may leave out what one above it has explained.
var checks = []check{
	{name: CheckMissing, jobs: sweeping | qualifying, run: (*judge).checkMissing},
	{name: CheckMiswired}, // The same comparison finds these.
	{name: CheckMissing, jobs: sweeping, run: (*judge).checkDeadRails},
	{name: CheckPlan, jobs: sweeping | qualifying, run: (*judge).checkPlan},
	{name: CheckShape, jobs: sweeping | qualifying, run: (*judge).checkShape},

	{name: CheckRestart, jobs: sweeping | qualifying, run: (*judge).checkRestarts},
	{name: CheckCounter, jobs: sweeping | qualifying, run: (*judge).checkCounters, watch: WatchErrors},
	{name: CheckSaturated, jobs: sweeping | qualifying, run: (*judge).checkSaturated, watch: WatchErrors},
	{name: CheckChronic, jobs: sweeping, run: (*judge).checkChronic, watch: WatchErrors},
	{name: CheckFEC, jobs: sweeping | qualifying, run: (*judge).checkFEC, needs: sweep.SectionFEC, watch: WatchErrors},

	{name: CheckBER, jobs: sweeping | qualifying, run: (*judge).checkBER, needs: sweep.SectionPHY, watch: WatchErrors},
	{name: CheckModule, jobs: everyJob, run: (*judge).checkModules, needs: sweep.SectionPHY, watch: WatchLink},
	{name: CheckModule, jobs: sweeping | qualifying, run: (*judge).checkFading, needs: sweep.SectionPHY, watch: WatchLink},

	{name: CheckState, jobs: sweeping | qualifying, run: (*judge).checkStates},
	{name: CheckWidth, jobs: sweeping | qualifying, run: (*judge).checkWidths, watch: WatchLink},
	{name: CheckSpeed, jobs: sweeping | qualifying, run: (*judge).checkSpeeds, watch: WatchLink},
	{name: CheckPCIe, jobs: qualifying, run: (*judge).checkPCIe},

	{name: CheckUnread, jobs: sweeping | qualifying, run: (*judge).checkUnread, perSubnet: true, unsilenceable: true, watch: WatchDoubt},
	{name: CheckUnreachable, jobs: everyJob, run: (*judge).checkGaps, perSubnet: true, unsilenceable: true, watch: WatchDoubt},
	{name: CheckDuplicateGUID, jobs: everyJob, run: (*judge).checkGUIDs, perSubnet: true, watch: WatchDoubt},
	{name: CheckDuplicateLID, jobs: sweeping, run: (*judge).checkLIDs, perSubnet: true, unsilenceable: true, watch: WatchDoubt},
	{name: CheckSM, jobs: sweeping, run: (*judge).checkManager, perSubnet: true},
	{name: CheckRoute, jobs: sweeping, run: (*judge).checkRoutes},

	{name: CheckFirmware, jobs: sweeping | takingInventory, run: (*judge).checkFirmware, needs: sweep.SectionFirmware},
	{name: CheckCongestion, jobs: sweeping, run: (*judge).rankCongestion},
}

// A check is all the policy about one kind of finding.
type check struct {
	name Check
	jobs job
	run  func(*judge)

	// needs is the section without which it is not made. The recheck that its
	// findings suggest gets the flag of that name.
	needs sweep.Section

	// perSubnet has it see one subnet at a time, as it must if it uses LIDs or the local port.
	perSubnet bool

	// unsilenceable is for what was not read, and for what harms another node too.
	unsilenceable bool

	watch Watch
}

// A job is a set of the purposes for which a snapshot is judged.
type job uint8

const (
	sweeping job = 1 << iota
	qualifying
	takingInventory

	everyJob = sweeping | qualifying | takingInventory
)

// A Watch says what a check's findings mean to a clear or a recheck.
type Watch uint8

// The ways to watch a check.
const (
	WatchNothing Watch = iota // They have no bearing on it.
	WatchErrors               // The clear deals with them; found again after the wait, they have returned.
	WatchLink                 // No clear mends them, so they stand if they are on one of its cables.
	WatchDoubt                // Something was not seen, so they stand, as unknown.
)

// Watch returns how a recheck watches c.
func (c Check) Watch() Watch {
	for _, row := range checks {
		if row.name == c {
			return row.watch
		}
	}
	return WatchNothing
}
