package diff

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// How far a level must move to be a change. Both are well above what temperature does between two sweeps.
const (
	lightStep = 1.0 // dB
	rateStep  = 10  // times
)

// fewErrors is the least count that gives a rate to within about a third.
const fewErrors = 10

// lacks notes a kind of reading that one snapshot has for some subjects, and the other does not.
func (c *comparison) lacks(what string, both, one int) {
	switch {
	case both == 0:
		c.NotCompared = append(c.NotCompared, what)
	case one > 0:
		c.NotCompared = append(c.NotCompared, fmt.Sprintf("%s (%d of %d)", what, one, one+both))
	}
}

func (c *comparison) compareNodes() {
	both, one := 0, 0
	for _, old := range c.before.Fabric.Nodes {
		n := c.cables.FoundNode(old)
		if n == nil {
			continue
		}
		if n.Description != old.Description && n.Description != "" && old.Description != "" {
			c.add(onNode(Renamed, Neutral, n).from(old.Description, n.Description), "%q was called %q", n.Description, old.Description)
		}
		was, is := c.before.NodeReadings[old.GUID].Firmware.Version, c.after.NodeReadings[n.GUID].Firmware.Version
		switch none := (mlx.Version{}); {
		case was != none && is != none:
			if both++; was != is {
				c.add(onNode(Firmware, Neutral, n).from(was.String(), is.String()), "%s has firmware %v, and had %v", n.DisplayName(), is, was)
			}
		case was != is:
			one++
		}
	}
	c.lacks("firmware", both, one)
}

func moduleOf(s *sweep.Snapshot, p *discover.Port) *mlx.Module {
	if r := s.Reading(p); r != nil && r.PHY != nil {
		return r.PHY.Module
	}
	return nil
}

func (c *comparison) comparePorts() {
	both, one := 0, 0
	rated, modules := map[discover.PortID]bool{}, map[string]bool{}
	for old := range c.before.Fabric.Ports() {
		p := c.cables.Found(old)
		if p == nil || !old.Cabled() || !p.Cabled() {
			continue
		}
		if !rated[p.CableID()] {
			rated[p.CableID()] = c.compareLink(old, p)
		}
		switch was, is := moduleOf(c.before, old), moduleOf(c.after, p); {
		case was != nil && is != nil:
			both++
			// A cable that is one piece, or a twin module, shows at several ports.
			if key := was.String() + " " + is.String(); !modules[key] || is.Serial == "" {
				modules[key] = c.compareModule(p, was, is)
			}
			c.compareLight(old, p)
		case was != is:
			one++
		}
		c.compareErrorRates(old, p)
	}
	c.lacks("modules and light", both, one)
}

func (c *comparison) compareLink(old, p *discover.Port) (changed bool) {
	was, is := old.LinkRate(), p.LinkRate()
	switch {
	case old.State != 0 && p.State != 0 && (old.State == smp.Active) != (p.State == smp.Active):
		effect := map[bool]Effect{true: Better, false: Worse}[p.State == smp.Active]
		c.add(onCable(Rate, effect, p).from(old.State.String(), p.State.String()), "%v is %v, and was %v", p, p.State, old.State)
	case was != is && was.BytesPerSecond() > 0 && is.BytesPerSecond() > 0:
		c.add(onCable(Rate, effectOf(was.BytesPerSecond(), is.BytesPerSecond()), p).from(was.String(), is.String()), "%v runs at %v, and ran at %v", p, is, was)
	default:
		return false
	}
	return true
}

func (c *comparison) compareModule(p *discover.Port, was, is *mlx.Module) (changed bool) {
	differ := func(a, b string) bool { return a != b && a != "" && b != "" }
	switch {
	case differ(was.Serial, is.Serial) || differ(was.Part, is.Part):
		c.add(onCable(Module, Neutral, p).from(was.String(), is.String()), "%v has %v, and had %v", p, is, was)
	case differ(was.Firmware, is.Firmware):
		c.add(onCable(Firmware, Neutral, p).from(was.Firmware, is.Firmware), "the module in %v has firmware %s, and had %s", p, is.Firmware, was.Firmware)
	default:
		return false
	}
	return true
}

// compareLight gives the lane that lost the most or, if none lost enough, that which gained the most.
func (c *comparison) compareLight(old, p *discover.Port) {
	was, is := c.before.Light(old), c.after.Light(p)
	if was == nil || is == nil {
		return
	}
	var moves [][2]float64
	for i, power := range is.RxPower {
		if earlier, known := was.At(is.Slots[i]); known && math.Abs(power-earlier) >= lightStep {
			moves = append(moves, [2]float64{earlier, power})
		}
	}
	if moves == nil {
		return
	}
	byGain := func(a, b [2]float64) int { return cmp.Compare(a[1]-a[0], b[1]-b[0]) }
	move := slices.MinFunc(moves, byGain)
	if move[1] > move[0] {
		move = slices.MaxFunc(moves, byGain)
	}
	change := onCable(Level, effectOf(move[0], move[1]), p).from(fmt.Sprintf("%.1f dBm", move[0]), fmt.Sprintf("%.1f dBm", move[1]))
	c.add(change, "a lane of %v receives %s, and received %s", p, change.After, change.Before)
}

// compareErrorRates gives the most harmful of the rates that have moved.
func (c *comparison) compareErrorRates(old, p *discover.Port) {
	was, knownBefore := c.before.BitErrors(old.ID())
	is, known := c.after.BitErrors(p.ID())
	if !known || !knownBefore {
		return
	}
	for _, count := range []struct {
		name    string
		was, is uint64
	}{{"symbol", was.Symbol, is.Symbol}, {"effective", was.Effective, is.Effective}, {"raw", was.Raw, is.Raw}} {
		// A rate of few errors or none is only known to be below that of a few.
		rose := count.is >= fewErrors && is.Rate(count.is) >= rateStep*was.Rate(max(count.was, 1))
		fell := count.was >= fewErrors && was.Rate(count.was) >= rateStep*is.Rate(max(count.is, 1))
		if rose || fell {
			before, after := was.Rate(count.was), is.Rate(count.is)
			change := onCable(Level, effectOf(-before, -after), p).from(fmt.Sprintf("%.2g", before), fmt.Sprintf("%.2g", after))
			c.add(change, "the %s BER of %v is %s, and was %s", count.name, p, change.After, change.Before)
			return
		}
	}
}

func (c *comparison) compareManagers() {
	if !c.before.Has(sweep.SectionManagers) || !c.after.Has(sweep.SectionManagers) {
		c.NotCompared = append(c.NotCompared, "subnet managers")
		return
	}
	names := func(masters []sweep.Manager) string {
		return cmp.Or(words.List(lists.Map(masters, func(m sweep.Manager) string { return m.Name })), "none")
	}
	was, is := c.before.Masters(), c.after.Masters()
	if !slices.EqualFunc(was, is, func(a, b sweep.Manager) bool { return a.PortID == b.PortID }) {
		// Each subnet needs just one.
		amiss := func(s *sweep.Snapshot) float64 { return math.Abs(float64(len(s.Masters()) - max(len(s.Subnets), 1))) }
		change := Change{Kind: Manager, Effect: effectOf(-amiss(c.before), -amiss(c.after))}.from(names(was), names(is))
		c.add(change, "the master subnet manager is %s, and was %s", change.After, change.Before)
	}
	if was, is := c.before.Standbys(), c.after.Standbys(); was != is {
		c.add(Change{Kind: Manager, Effect: effectOf(was, is)}.from(strconv.Itoa(was), strconv.Itoa(is)),
			"the fabric has %s, and had %d", words.Count(is, "standby subnet manager", "standby subnet managers"), was)
	}
}
