package cabling

import (
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
)

// A graphCopy is a graph being copied link by link, without states or addresses.
type graphCopy struct {
	discover.Builder
	gone map[discover.PortID]time.Time
}

func newCopy() *graphCopy { return &graphCopy{gone: map[discover.PortID]time.Time{}} }

// link copies the link between two ports, which has been missed since a time
// if that is not zero. It reports whether it did: neither port may be taken.
func (c *graphCopy) link(p, peer *discover.Port, missed time.Time) bool {
	taken := func(p *discover.Port) bool { return p != nil && p.Peer != nil }
	if taken(c.Port(p.ID())) || taken(c.Port(peer.ID())) {
		return false
	}
	a, b := c.port(p), c.port(peer)
	if a == nil || b == nil || c.Link(a, b) != nil {
		return false
	}
	if !missed.IsZero() {
		c.gone[slices.MinFunc([]discover.PortID{a.ID(), b.ID()}, discover.PortID.Compare)] = missed
	}
	return true
}

// port returns the copy of p, or nil for what the builder refuses, which is then not remembered.
func (c *graphCopy) port(p *discover.Port) *discover.Port {
	from := p.Node
	n := c.Node(from.GUID)
	if n == nil {
		n, _ = c.AddNode(discover.Node{
			GUID: from.GUID, SystemGUID: from.SystemGUID, Type: from.Type, Device: from.Device, Description: from.Description, Alias: from.Alias,
		})
	}
	if n == nil {
		return nil
	}
	n.NumPorts = max(n.NumPorts, from.NumPorts)
	copied, err := c.AddPort(n, p.Number)
	if err == nil {
		copied.GUID = p.GUID // by which keys and the host's own rails are known
	}
	return copied
}

func (c *graphCopy) remembered() Remembered {
	f, _ := c.Fabric() // Every link was made by Link, so this cannot fail.
	return Remembered{f, c.gone}
}
