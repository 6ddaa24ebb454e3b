package shape

import (
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A Rule is a way in which like is compared with like.
type Rule string

// The rules.
const (
	WithinTier  Rule = "within-tier"
	Uplinks     Rule = "uplinks"
	MissingRail Rule = "missing-rail"
	CrossedRail Rule = "crossed-rail"
)

// An Exception is something that is cabled unlike a clear majority of its like.
type Exception struct {
	Rule Rule
	Node *discover.Node
	Port *discover.Port // of Node, if it is about one cable

	Involved []*discover.Node // all that it is about, Node among them
	Hosts    []*discover.Node // an adapter of each host that it makes unfit

	Message, Cause, Action string
}

// Check returns the exceptions in f, and notes on what could not be compared.
func Check(f *discover.Fabric) (exceptions []Exception, notes []string) {
	c := &checker{fabric: f, tiers: TiersOf(f), stray: map[*discover.Node]int{}}
	if c.tiers.Root == nil {
		c.checkWithinTiers()
		c.checkUplinks()
	} else {
		c.note("The fabric is no tree, so the cables between its switches are not compared with each other.")
	}
	c.checkRails()
	return oncePerChassis(c.exceptions), c.notes
}

type checker struct {
	fabric     *discover.Fabric
	tiers      *Tiers
	stray      map[*discover.Node]int // a switch's cables that are exceptions already
	exceptions []Exception
	notes      []string
}

func (c *checker) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// fewestAlike is the smallest group in which one can differ from a majority.
const fewestAlike = 3

// isClearMajority is true for two thirds or more of a group that is large enough.
func isClearMajority(part, all int) bool { return all >= fewestAlike && 3*part >= 2*all }

// usual returns the value that a clear majority has.
func usual[T comparable](values []T) (value T, ok bool) {
	counts := map[T]int{}
	for _, v := range values {
		counts[v]++
		if isClearMajority(counts[v], len(values)) {
			return v, true
		}
	}
	return value, false
}

// oncePerChassis drops what the further planes of a switch repeat: they have one cable.
func oncePerChassis(exceptions []Exception) []Exception {
	type subject struct {
		rule    Rule
		chassis mad.GUID
		port    mad.PortNum
	}
	seen := map[subject]bool{}
	return filter(exceptions, func(e Exception) bool {
		s := subject{rule: e.Rule, chassis: e.Node.Chassis()}
		if e.Port != nil {
			s.port = e.Port.Number
		}
		repeated := seen[s] && e.Node.Type == smp.Switch
		seen[s] = true
		return !repeated
	})
}

// span returns "from 3 to 18", or "14 each", for a number that the items have.
func span[T any](items []T, number func(T) int) string {
	least, most := number(items[0]), number(items[0])
	for _, item := range items {
		least, most = min(least, number(item)), max(most, number(item))
	}
	if least == most {
		return fmt.Sprintf("%d each", least)
	}
	return fmt.Sprintf("from %d to %d", least, most)
}
