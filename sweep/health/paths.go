package health

import "github.com/ibsweep/ibsweep/smp"

// spareHostsOfUplinks keeps a fault on the way between hosts from reading as their
// own: a critical qualification is what makes a scheduler drain them.
func (j *judge) spareHostsOfUplinks() {
	if !j.qualifying || !j.Paths {
		return
	}
	// A node that is gone is known only to the cabling.
	isSwitch := func(e End) bool {
		n := j.Fabric.Node(e.GUID)
		if n == nil && j.Prior.Cabling != nil {
			n = j.Prior.Cabling.Node(e.GUID)
		}
		return n != nil && n.Type == smp.Switch
	}
	for i, f := range j.Findings {
		if f.Severity == Critical && len(f.Hosts) == 0 && isSwitch(f.At) && (f.Peer == End{} || isSwitch(f.Peer)) {
			j.Findings[i].Severity = Warning
		}
	}
}
