package health

import "slices"

// A CheckName is a kind of finding. More may be added.
type CheckName string

// checks has every check. Their order is only that of their notes.
var checks = []Check{
	planCheck, missingCheck, miswiredCheck, shapeCheck,
	restartCheck, counterCheck, saturatedCheck, chronicCheck, fecCheck,
	berCheck, moduleCheck,
	stateCheck, widthCheck, speedCheck, pcieCheck,
	unreadCheck, unreachableCheck, duplicateGUIDCheck, duplicateLIDCheck, managerCheck, routeCheck,
	partitionCheck, settingsCheck, chassisCheck, firmwareCheck, congestionCheck, ibdiagnetCheck,
}

// Checks returns every check.
func Checks() []Check { return slices.Clone(checks) }

// checkNamed returns the zero Check for a name that only a later release knows.
func checkNamed(name CheckName) Check {
	if i := slices.IndexFunc(checks, func(c Check) bool { return c.Name == name }); i >= 0 {
		return checks[i]
	}
	return Check{}
}

// A Watch says what a check's findings mean to a clear or a recheck.
type Watch uint8

// The ways to watch a check.
const (
	WatchNothing Watch = iota // They have no bearing on it.
	WatchErrors               // The clear deals with them; found again after the wait, they have returned.
	WatchLink                 // No clear mends them, so they stand if they are on one of its cables.
	WatchUnseen               // Something was not seen, so they stand, as unknown.
)

// Watch returns how a recheck watches the findings of a check.
func (name CheckName) Watch() Watch { return checkNamed(name).Watch }
