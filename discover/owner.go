package discover

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/mad"
)

// Where each port has an M_Key of its own, a probe must know whom it will reach
// before it has asked. It never tries other ports' keys: each wrong one raises
// a trap, and hands a key to a stranger.

// beliefs returns the GUIDs of the ports that are believed to be behind from,
// likeliest first. If nothing is known it returns only 0, which sends no key:
// the lower protection levels answer a Get all the same. The caller holds w.mu.
func (w *walker) beliefs(from *Port) []mad.GUID {
	if w.keys == nil {
		return noBelief
	}
	var owners []mad.GUID
	believe := func(owner mad.GUID) {
		if owner != 0 && !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	if from.Peer != nil {
		believe(from.Peer.GUID)
	}
	believe(w.keys.Neighbor(from.GUID, from.Number))
	for _, cabling := range w.opts.Believed {
		if cabling == nil {
			continue
		}
		if p := cabling.Port(from.ID()); p != nil && p.Peer != nil {
			// Without port GUIDs the node's has to do, which on most devices is the same.
			believe(cmp.Or(p.Peer.GUID, p.Peer.Node.GUID))
		}
	}
	if len(owners) == 0 {
		return noBelief
	}
	return owners
}

var noBelief = []mad.GUID{0}

// owners returns the GUID of the port that answers to each LID. A LID that
// ports with different GUIDs share has no owner, since either may be reached.
func (f *Fabric) owners() map[mad.LID]mad.GUID {
	owners := make(map[mad.LID]mad.GUID, len(f.Nodes))
	for p := range f.Ports() {
		for lid := p.LID; p.Owns(lid) && p.Addressed() == p; lid++ {
			if other, taken := owners[lid]; taken && other != p.GUID {
				owners[lid] = 0
			} else {
				owners[lid] = p.GUID
			}
		}
	}
	return owners
}
