package planfile

import (
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
)

// protocolWords head the columns that say what a cable carries. The earlier is believed first.
var protocolWords = []string{"protocol", "network", "fabric", "linktype", "type", "cabletype"}

var (
	infiniBand     = lazy.Regexp(`(?i)(\b|_)(infini ?band|ib|vpi)(\b|_)`)
	infiniBandRate = lazy.Regexp(`(?i)(\b|[_\d])[sdqfehnxg]dr(\b|[_\d])`)
	otherNetwork   = lazy.Regexp(`(?i)\b(ethernet|eth|\d*gbe|roce|nvlink|oob|out.of.band|management|mgmt|cat ?[5-8][ae]?|rj-?45)\b`)
	otherPort      = lazy.Regexp(`(?i)^((eth|ethernet|eno|gi|gigabitethernet|lom|bond|swp) ?\d|en[ps]\d|(bmc|ipmi|idrac|ilo|mgmt|console|psu)[ \d]*$)`)

	// These words also describe data cables, as in "AOC, low power" or "DAC, serial 12".
	noNetwork = lazy.Regexp(`(?i)\b(power|console|serial)\b`)
	dataCable = lazy.Regexp(`(?i)\b(aoc|dac|acc|aec|mpo|mtp|[oq]sfp|fib(re|er)|optic|transceiver|\d+ ?g|low.?power|serial ?(n|#|:|\d))`)
)

// isForeign reports whether a row is about another network, by its type or else by its ports.
// A cable that is sold for InfiniBand and for Ethernet is compared, unless its ports tell.
func (l *layout) isForeign(cells []string, ends [2]plan.End) bool {
	for _, c := range l.protocols {
		protocol := c.of(cells)
		isNamed, isOther := infiniBand().MatchString(protocol), otherNetwork().MatchString(protocol)
		switch {
		case isNamed && !isOther:
			return false
		case isNamed || infiniBandRate().MatchString(protocol):
			return hasOtherPort(ends)
		case isOther, noNetwork().MatchString(protocol) && !dataCable().MatchString(protocol):
			return true
		}
	}
	return hasOtherPort(ends)
}

func hasOtherPort(ends [2]plan.End) bool {
	return slices.ContainsFunc(ends[:], func(e plan.End) bool {
		// Unlike e.Port, this is without the device's name, which some plans repeat.
		return otherPort().MatchString(strings.TrimSpace(strings.TrimPrefix(e.String(), e.Device)))
	})
}
