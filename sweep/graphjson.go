package sweep

import (
	"fmt"
	"iter"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

type nodeJSON struct {
	GUID          mad.GUID     `json:"guid"`
	SystemGUID    mad.GUID     `json:"system_guid,omitempty"`
	Type          smp.NodeType `json:"type"`
	Device        smp.Device   `json:"device"`
	NumPorts      mad.PortNum  `json:"num_ports"`
	Description   string       `json:"description"`
	Alias         string       `json:"alias,omitempty"`
	EnhancedPort0 bool         `json:"enhanced_port0,omitempty"`
	Inventory     *Inventory   `json:"inventory,omitempty"`
	Ports         []portJSON   `json:"ports"`
}

// A portJSON leaves out the GUID and address that it shares with a port 0.
type portJSON struct {
	Number mad.PortNum `json:"port"`
	GUID   mad.GUID    `json:"guid,omitempty"`
	smp.Address
	smp.Link
	Peer    *discover.PortID `json:"peer,omitempty"`
	Reading *Reading         `json:"reading,omitempty"`
}

// encodeNodes yields the nodes of f with what s read of them or, if s is nil,
// with their cabling alone.
func encodeNodes(f *discover.Fabric, s *Snapshot) iter.Seq[nodeJSON] {
	return func(yield func(nodeJSON) bool) {
		for _, n := range f.Nodes {
			out := nodeJSON{n.GUID, n.SystemGUID, n.Type, n.Device, n.NumPorts, n.Description, n.Alias, n.EnhancedPort0, nil, []portJSON{}}
			for _, p := range n.Ports {
				port := portJSON{Number: p.Number}
				if p.Peer != nil {
					port.Peer = new(p.Peer.ID())
				}
				if p.Addressed() == p {
					port.GUID, port.Address = p.GUID, p.Address
				}
				if s != nil {
					port.Link, port.Reading = p.Link, s.Reading(p)
				}
				out.Ports = append(out.Ports, port)
			}
			if s != nil {
				if entry, ok := s.Inventory[n.GUID]; ok {
					out.Inventory = &entry
				}
			}
			if !yield(out) {
				return
			}
		}
	}
}

// A graphDecoder rebuilds a fabric from its nodes.
type graphDecoder struct {
	nodes     []*discover.Node
	peers     map[*discover.Port]discover.PortID
	ports     int
	readings  map[discover.PortID]*Reading
	inventory map[mad.GUID]Inventory
}

func newGraphDecoder() *graphDecoder {
	return &graphDecoder{peers: map[*discover.Port]discover.PortID{}, readings: map[discover.PortID]*Reading{}}
}

func (d *graphDecoder) add(in nodeJSON) error {
	if d.ports += len(in.Ports); len(d.nodes) == discover.MaxNodes || d.ports > discover.MaxPorts {
		return discover.ErrTooLarge
	}
	if in.Type < smp.CA || in.Type > smp.Router {
		return fmt.Errorf("node %v has no valid type", in.GUID)
	}
	n := &discover.Node{
		GUID: in.GUID, SystemGUID: in.SystemGUID, Type: in.Type, Device: in.Device, NumPorts: in.NumPorts,
		Description: smp.Printable(in.Description), Alias: smp.Printable(in.Alias), EnhancedPort0: in.EnhancedPort0,
	}
	for _, port := range in.Ports {
		if n.Port(port.Number) != nil || port.Number > n.NumPorts {
			return fmt.Errorf("%s has a surplus port %d", n.Name(), port.Number)
		}
		p := n.AddPort(port.Number)
		p.GUID, p.Address, p.Link = port.GUID, port.Address, port.Link
		if own := p.Addressed(); own != p {
			p.GUID, p.Address = own.GUID, own.Address
		}
		if port.Peer != nil {
			d.peers[p] = *port.Peer
		}
		if r := port.Reading; r != nil {
			r.Unread, d.readings[p.ID()] = Reason(smp.Printable(string(r.Unread))), r
		}
	}
	if entry := in.Inventory; entry != nil {
		if d.inventory == nil {
			d.inventory = map[mad.GUID]Inventory{}
		}
		printable(&entry.Firmware.PSID, &entry.Firmware.Date, (*string)(&entry.Unread))
		d.inventory[n.GUID] = *entry
	}
	d.nodes = append(d.nodes, n)
	return nil
}

// printable cleans text from a file, which anyone may have edited.
func printable(texts ...*string) {
	for _, text := range texts {
		*text = smp.Printable(*text)
	}
}

func (d *graphDecoder) fabric() (*discover.Fabric, error) {
	f := discover.NewFabric(d.nodes)
	for i, n := range f.Nodes {
		if i > 0 && f.Nodes[i-1].GUID == n.GUID {
			return nil, fmt.Errorf("node %v is listed twice", n.GUID)
		}
	}
	for p := range f.Ports() {
		if id, linked := d.peers[p]; linked {
			if p.Peer = f.Port(id); p.Peer == nil || p.Peer == p || d.peers[p.Peer] != p.ID() {
				return nil, fmt.Errorf("%v leads to %v port %d, which does not lead back", p, id.Node, id.Port)
			}
		}
	}
	return f, nil
}
