package shape

import (
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A Kind says how an [Exception] differs from the majority. State directories store it.
type Kind string

// The kinds.
const (
	WithinTier    Kind = "within-tier"    // a cable does not lead to the next tier
	FewUplinks    Kind = "few-uplinks"    // a switch has fewer uplinks
	UnevenUplinks Kind = "uneven-uplinks" // a switch has the usual number, but to other switches
	MissingRail   Kind = "missing-rail"   // a host lacks a rail
	MissingLeaf   Kind = "missing-leaf"   // all the hosts of some leaves lack the same rail
	CrossedRail   Kind = "crossed-rail"   // a host has a rail on another leaf
	SwappedRails  Kind = "swapped-rails"  // two hosts have each other's leaf
)

// An Exception is something that is cabled differently from a clear majority of the others of its kind.
type Exception struct {
	Kind Kind
	Node *discover.Node
	Port *discover.Port // of Node, if it is about one cable

	Involved []*discover.Node // every node concerned, including Node
	Hosts    []*discover.Node // an adapter of each host that it makes unfit

	Lacks   int // cables or rails that are missing or misplaced
	Message string
}

// Check returns the exceptions in f, and notes on what could not be compared.
func Check(f *discover.Fabric) (exceptions []Exception, notes []string) {
	c := &checker{fabric: f, tiers: TiersOf(f), stray: map[*discover.Node]int{}}
	if c.tiers.Root == nil {
		c.checkWithinTiers()
		c.checkUplinks()
	} else {
		c.note("The fabric is not a tree, so the cables between its switches are not compared with each other.")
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

// minGroup is the smallest group in which one member can differ from a majority.
const minGroup = 3

// isClearMajority is true for two thirds or more of a group that is large enough.
func isClearMajority(part, all int) bool { return all >= minGroup && 3*part >= 2*all }

// oncePerChassis drops the exceptions that repeat on each plane of a switch, as the planes share a cable.
func oncePerChassis(exceptions []Exception) []Exception {
	type subject struct {
		kind    Kind
		chassis mad.GUID
		port    mad.PortNum
	}
	seen := map[subject]bool{}
	return lists.Filter(exceptions, func(e Exception) bool {
		s := subject{kind: e.Kind, chassis: e.Node.Chassis()}
		if e.Port != nil {
			s.port = e.Port.Number
		}
		repeated := seen[s] && e.Node.Type == smp.Switch
		seen[s] = true
		return !repeated
	})
}

// span returns "from 3 to 18", or "14 each".
func span(numbers []int) string {
	least, most := slices.Min(numbers), slices.Max(numbers)
	if least == most {
		return fmt.Sprintf("%d each", least)
	}
	return fmt.Sprintf("from %d to %d", least, most)
}
