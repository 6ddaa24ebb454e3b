package discover

import (
	"context"
	"slices"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Rewalk returns what [Walk] would, given that the fabric has changed since old
// only at the doubted ports. It asks about those, the other ends of their
// cables, whatever new lies behind them, and what old has as gaps. The rest it
// takes from old, which it leaves as it is. To doubt a switch's port 0 is to
// doubt its address and description.
func Rewalk(ctx context.Context, c *mad.Client, old *Fabric, doubted []PortID, opts Options) (*Fabric, error) {
	opts.Believed = append([]*Fabric{old}, opts.Believed...)
	if opts.Detail || old.Interrupted() || old.hasTwinSwitches() {
		return Walk(ctx, c, opts)
	}
	known := &recollection{old: old, doubted: map[PortID]bool{}}
	known.doubt(doubted...)
	for _, g := range old.Gaps {
		known.doubt(g.At)
		known.doubt(g.Places...)
	}
	for {
		f, err := walk(ctx, c, known, opts)
		if err != nil {
			return nil, err
		}
		// A cable may have come to a port that nobody doubted. Then its record was stale.
		stale := known.contradictedBy(f)
		if len(stale) == 0 || f.Interrupted() {
			return f, nil
		}
		known.doubt(stale...)
	}
}

// hasTwinSwitches reports whether one node of f may be a mixture of two switches.
func (f *Fabric) hasTwinSwitches() bool {
	return slices.ContainsFunc(f.Gaps, func(g Gap) bool {
		n := f.Node(g.At.Node)
		return g.Kind == DuplicateGUID && n != nil && n.Type == smp.Switch
	})
}

// A recollection answers a walk's queries from an earlier graph, so that a
// rewalk is the same walk with fewer packets. A nil one recalls nothing.
type recollection struct {
	old     *Fabric
	doubted map[PortID]bool
}

// doubt forgets ports and the other ends of their cables.
func (r *recollection) doubt(ports ...PortID) {
	for _, id := range ports {
		r.doubted[id] = true
		if p := r.old.Port(id); p != nil && p.Peer != nil {
			r.doubted[p.Peer.ID()] = true
		}
	}
}

// port returns the earlier record of p, or nil if it must be read.
func (r *recollection) port(p *Port) *Port {
	if r == nil || r.doubted[p.ID()] {
		return nil
	}
	earlier := r.old.Port(p.ID())
	if earlier == nil || earlier.State == 0 && earlier.Number != 0 {
		return nil
	}
	// Where a switch's port 0 was not read, the speeds of its other ports were not either.
	if earlier.Addressed().Address == (smp.Address{}) {
		return nil
	}
	return earlier
}

// description returns the earlier description of p's node, or "".
func (r *recollection) description(p *Port) string {
	earlier := r.port(p)
	if earlier == nil {
		return ""
	}
	// An adapter that has restarted may have a new name, whichever port it is entered by.
	doubted := func(other *Port) bool { return r.doubted[other.ID()] }
	if p.Node.Type != smp.Switch && slices.ContainsFunc(earlier.Node.Ports, doubted) {
		return ""
	}
	return earlier.Node.Description
}

// peer returns the NodeInfo that a probe through from brought, if it is to be believed still.
func (r *recollection) peer(from *Port) (info smp.NodeInfo, ok bool) {
	earlier := r.port(from)
	if earlier == nil || earlier.Peer == nil {
		return info, false
	}
	layout, peer := info.Layout(), earlier.Peer
	set := func(field string, value uint64) { layout.Field(field).Set(info[:], value) }
	set("NodeType", uint64(peer.Node.Type))
	set("NumPorts", uint64(peer.Node.NumPorts))
	set("SystemGuid", uint64(peer.Node.SystemGUID))
	set("Guid", uint64(peer.Node.GUID))
	set("PortGuid", uint64(peer.GUID))
	set("PartCap", uint64(peer.Node.PKeySlots))
	set("DevId", uint64(peer.Node.Device.ID))
	set("LocalPort", uint64(peer.Number))
	set("VendorId", uint64(peer.Node.Device.Vendor))
	return info, true
}

// contradictedBy returns the undoubted ports that have a new peer in f.
func (r *recollection) contradictedBy(f *Fabric) (stale []PortID) {
	for p := range f.Ports() {
		earlier := r.port(p)
		if earlier == nil || p.Peer == nil {
			continue
		}
		if earlier.Peer == nil || earlier.Peer.ID() != p.Peer.ID() {
			stale = append(stale, p.ID())
		}
	}
	// A link to a port that is recalled as down looks like a link to a twin.
	for _, g := range f.Gaps {
		if g.Kind == DuplicateGUID && !r.doubted[g.At] && r.old.Port(g.At) != nil {
			stale = append(stale, g.At)
		}
	}
	return stale
}
