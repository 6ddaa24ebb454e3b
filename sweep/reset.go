package sweep

import (
	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// A port's counters are cleared together, and restart together when its device does. A
// counter that has grown back past its old value hides that, but the others may show it.

// resetSigns are what shows that a port's counters were reset since its latest sample.
type resetSigns struct {
	errorsFell  bool
	trafficFell bool // which some monitoring tools do alone, before the narrow counters fill
	restarted   bool // something fell, and the other end has counted a drop
}

func (s *Snapshot) resetSigns(id discover.PortID) (signs resetSigns) {
	r, samples := s.Readings[id], s.Prior.Samples[id]
	if r == nil || len(samples) == 0 {
		return signs
	}
	last := samples[len(samples)-1]
	fell := Fallen(last.Values, r.Values)
	signs.errorsFell = fell&pma.Errors != 0
	signs.trafficFell = fell&^pma.Errors != 0 || r.TrafficSum != 0 && r.TrafficSum < last.TrafficSum
	// A tool that clears traffic leaves it about as high at each reading.
	const steep = 8
	restarted := signs.errorsFell || r.TrafficSum != 0 && r.TrafficSum <= last.TrafficSum/steep || fell&pma.Traffic != 0
	if p := s.Fabric.Port(id); restarted && p != nil && p.Peer != nil {
		signs.restarted = s.dropsSinceLast(p.Peer.ID()) > 0
	}
	return signs
}

// Fallen returns the counters that are lower in later than in earlier.
func Fallen(earlier, later pma.Values) (fell pma.Set) {
	for c := range (earlier.Nonzero() & later.Known() &^ later.Stuck()).Each() {
		then, _ := earlier.Get(c)
		if now, _ := later.Get(c); now < then {
			fell |= pma.Of(c)
		}
	}
	return fell
}

// MayBeReset reports whether anything suggests that a port's counters were reset since
// they were last read. An error counter that has not fallen then proves nothing.
func (s *Snapshot) MayBeReset(id discover.PortID) bool {
	signs := s.resetSigns(id)
	return signs.errorsFell || signs.trafficFell
}

// Regrown returns the error counters of a port that have not fallen, and yet are to be counted
// from zero. If the device restarted, that is all of them. If some were cleared, it is those
// that have moved: one that stands exactly where it was has been left out of the clear.
func (s *Snapshot) Regrown(id discover.PortID) (regrown pma.Set) {
	r, samples := s.Readings[id], s.Prior.Samples[id]
	if r == nil || len(samples) == 0 {
		return 0
	}
	last := samples[len(samples)-1].Values
	candidates := r.Values.Nonzero() & last.Nonzero() & pma.Errors &^ r.Values.Stuck()
	if candidates == 0 {
		return 0
	}
	signs := s.resetSigns(id)
	for c := range candidates.Each() {
		then, _ := last.Get(c)
		if now, _ := r.Values.Get(c); now >= then && (signs.restarted || signs.errorsFell && now != then) {
			regrown |= pma.Of(c)
		}
	}
	return regrown
}

// samples returns a port's earlier readings, with zero for the counters that have regrown.
func (s *Snapshot) samples(id discover.PortID) []Sample {
	samples, regrown := s.Prior.Samples[id], s.Regrown(id)
	if regrown == 0 {
		return samples
	}
	return lists.Map(samples, func(old Sample) Sample {
		for c := range (regrown & old.Values.Known()).Each() {
			earlier, _ := old.Erased.Get(c)
			old.Values.Put(c, 0, false)
			old.Erased.Put(c, earlier, false)
		}
		return old
	})
}

// dropsSinceLast returns how far a port's LinkDownedCounter has risen since its latest sample.
func (s *Snapshot) dropsSinceLast(id discover.PortID) uint64 {
	r, samples := s.Readings[id], s.Prior.Samples[id]
	if r == nil || len(samples) == 0 {
		return 0
	}
	change, _ := measure(samples[len(samples)-1:], Sample{Values: r.Values}, pma.LinkDownedCounter)
	return change.Increase
}
