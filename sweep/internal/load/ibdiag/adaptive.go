package ibdiag

import (
	"cmp"
	"fmt"

	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// readAdaptive finds which switches route adaptively. A fabric without adaptive routing has an
// empty AR_INFO, but so would one whose switches did not answer, so the adapters must agree.
func (d *dump) readAdaptive(s *sweep.Snapshot) error {
	states := map[mad.GUID]smp.Adaptive{}
	inOrder, outOfOrder := 0, 0 // adapters' ports, by how they are set to take packets
	readMask := func(r *row) error {
		mask, known := r.optional("oooslmask", 16)
		switch n := s.Fabric.Node(mad.GUID(r.number("nodeguid", 64))); {
		case !known || n == nil || !n.IsHost():
		case mask == 0:
			inOrder++
		default:
			outOfOrder++
		}
		return nil
	}
	readForwarded := func(r *row) error {
		if packets, ok := r.counter("rxpktforwardingar"); ok && packets > 0 {
			states[r.guid("nodeguid")] = smp.AdaptiveOn
		}
		return nil
	}
	// A switch's own word comes last, since its count of packets may be old.
	readSettings := func(r *row) error {
		guid := r.guid("nodeguid")
		switch enabled, known := r.optional("e", 1); {
		case enabled|r.number("frenabled", 1) != 0:
			states[guid] = smp.AdaptiveOn
		case known:
			states[guid] = smp.AdaptiveOff
		}
		return nil
	}
	if err := cmp.Or(
		d.each(portSection, nil, readMask), d.each(vendorPortSection, nil, readMask),
		d.each(forwardedSection, []string{"NodeGUID"}, readForwarded), d.each(adaptiveSection, []string{"NodeGUID"}, readSettings),
	); err != nil {
		return err
	}

	others, on := smp.AdaptiveUnknown, 0
	if len(d.sections[adaptiveSection]) == 1 && len(states) == 0 && inOrder > 0 && outOfOrder == 0 {
		others = smp.AdaptiveOff
	}
	for _, n := range s.Fabric.Nodes {
		if state := cmp.Or(states[n.GUID], others); n.Type == smp.Switch && state != smp.AdaptiveUnknown {
			reading := nodeReading(s, n)
			reading.Adaptive = state
			s.NodeReadings[n.GUID] = reading
			if state == smp.AdaptiveOn {
				on++
			}
		}
	}
	switch {
	case on > 0:
		s.Notes = append(s.Notes, fmt.Sprintf("Adaptive routing is on in %s.", words.Count(on, "switch", "switches")))
	case outOfOrder > 0:
		s.Notes = append(s.Notes, "Adapters take packets out of order, which suggests adaptive routing, but no switch in the dump says that it is on.")
	}
	return nil
}
