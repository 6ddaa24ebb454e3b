package sweep

import (
	"fmt"
	"iter"
	"reflect"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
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
	Ports         []portJSON   `json:"ports"`
	Reading       *NodeReading `json:"reading,omitempty"`

	// Inventory is the firmware in formats 1 and 2.
	Inventory *inventoryJSON `json:"inventory,omitempty"`
}

type inventoryJSON struct {
	Firmware mlx.Firmware `json:"firmware"`
	Unread   Reason       `json:"unread"`
}

func (in inventoryJSON) reading() *NodeReading {
	if in.Unread == OtherVendor {
		in.Unread = Refused
	}
	return &NodeReading{Firmware: in.Firmware, Outcomes: Outcomes{SectionFirmware: optionalOutcome(in.Unread)}}
}

// A portJSON leaves out the GUID and address that it shares with a port 0.
type portJSON struct {
	Number mad.PortNum `json:"port"`
	GUID   mad.GUID    `json:"guid,omitempty"`
	Label  string      `json:"own_label,omitempty"`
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
			out := nodeJSON{n.GUID, n.SystemGUID, n.Type, n.Device, n.NumPorts, n.Description, n.Alias, n.EnhancedPort0, []portJSON{}, nil, nil}
			for _, p := range n.Ports {
				port := portJSON{Number: p.Number, Label: p.OwnLabel}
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
				if entry, ok := s.NodeReadings[n.GUID]; ok {
					out.Reading = &entry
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
	graph        discover.Builder
	readings     map[discover.PortID]*Reading
	nodeReadings map[mad.GUID]NodeReading

	lastReading *Reading
}

func newGraphDecoder() *graphDecoder {
	return &graphDecoder{readings: map[discover.PortID]*Reading{}, nodeReadings: map[mad.GUID]NodeReading{}}
}

func (d *graphDecoder) add(in nodeJSON) error {
	n, err := d.graph.AddNode(discover.Node{
		GUID: in.GUID, SystemGUID: in.SystemGUID, Type: in.Type, Device: in.Device, NumPorts: in.NumPorts,
		Description: in.Description, Alias: in.Alias, EnhancedPort0: in.EnhancedPort0,
	})
	if err != nil {
		return err
	}
	for _, port := range in.Ports {
		if err := d.addPort(n, port); err != nil {
			return err
		}
	}
	if in.Inventory != nil {
		in.Reading = in.Inventory.reading()
	}
	if r := in.Reading; r != nil {
		printable(&r.Firmware.PSID, &r.Firmware.Date)
		r.Outcomes.sanitize()
		d.nodeReadings[n.GUID] = *r
	}
	return nil
}

func (d *graphDecoder) addPort(n *discover.Node, in portJSON) error {
	if n.Port(in.Number) != nil || in.Number > n.NumPorts {
		return fmt.Errorf("%s has an unexpected port %d", n.Name(), in.Number)
	}
	p, err := d.graph.AddPort(n, in.Number)
	if err != nil {
		return err
	}
	p.GUID, p.Address, p.Link = in.GUID, in.Address, in.Link
	p.OwnLabel = smp.Printable(in.Label)
	if in.Peer != nil {
		d.graph.Claim(p, *in.Peer)
	}
	if r := in.Reading; r != nil {
		printable((*string)(&r.Unread))
		// The ports of a screened switch share one reading, as they did in the sweep.
		if !r.Screened || !reflect.DeepEqual(r, d.lastReading) {
			d.lastReading = r
		}
		d.readings[p.ID()] = d.lastReading
	}
	return nil
}

// printable cleans text from a file, which anyone may have edited.
func printable(texts ...*string) {
	for _, text := range texts {
		*text = smp.Printable(*text)
	}
}

func (d *graphDecoder) fabric() (*discover.Fabric, error) { return d.graph.Fabric() }
