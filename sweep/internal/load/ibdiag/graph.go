package ibdiag

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A graph is the fabric of a dump, as far as it has been read.
type graph struct {
	discover.Builder
	listed map[*discover.Port]bool // in the section of ports
}

func (d *dump) fabric() (*discover.Fabric, error) {
	g := &graph{listed: map[*discover.Port]bool{}}
	for _, step := range []struct {
		section sectionName
		needed  []string
		read    func(*row) error
	}{
		{nodeSection, []string{"NodeGUID", "NodeType", "NumPorts"}, g.readNode},
		{portSection, []string{"NodeGuid", "PortNum", "LID", "MSMLID", "CapMsk", "PortState", "PortPhyState", "LinkWidthActv", "LinkSpeedActv"}, g.readPort},
		{linkSection, []string{"NodeGuid1", "PortNum1", "NodeGuid2", "PortNum2"}, g.readLink},
		{switchSection, []string{"NodeGUID"}, g.readSwitch},
		{labelSection, []string{"NodeGUID", "PortNum"}, g.readLabel},
	} {
		if err := d.each(step.section, step.needed, step.read); err != nil {
			return nil, err
		}
	}
	if g.Len() == 0 {
		return nil, fmt.Errorf("%s: the dump lists no node", d.name)
	}
	f, err := g.Fabric()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.name, err)
	}
	if d.incomplete {
		f.Gaps = append(f.Gaps, discover.Gap{Kind: discover.Incomplete})
	}
	for p := range f.Ports() {
		g.settle(f, p)
	}
	return f, nil
}

func (g *graph) readNode(r *row) error {
	n, err := g.AddNode(discover.Node{
		GUID:        r.guid("nodeguid"),
		SystemGUID:  mad.GUID(r.number("systemimageguid", 64)),
		Type:        smp.NodeType(r.required("nodetype", 8)),
		Device:      smp.Device{Vendor: uint32(r.number("vendorid", 24)), ID: uint16(r.number("deviceid", 16))},
		NumPorts:    mad.PortNum(r.required("numports", 8)),
		Description: r.text("nodedesc"),
	})
	if err != nil || n.Type != smp.Switch {
		return err
	}
	for number := range n.NumPorts + 1 {
		if _, err := g.AddPort(n, number); err != nil {
			return err
		}
	}
	return nil
}

func (g *graph) port(id discover.PortID) (*discover.Port, error) {
	n := g.Node(id.Node)
	if n == nil {
		return nil, fmt.Errorf("its node is not in section %s", nodeSection)
	}
	return g.AddPort(n, id.Port)
}

func (g *graph) readPort(r *row) error {
	p, err := g.port(r.portID("nodeguid", "portnum"))
	if err != nil {
		return err
	}
	if g.listed[p] {
		return fmt.Errorf("%v is listed twice", p)
	}
	g.listed[p] = true
	p.GUID = mad.GUID(r.number("portguid", 64))
	p.Address = smp.Address{
		LID:          mad.LID(r.number("lid", 16)),
		LMC:          uint8(r.number("lmc", 3)),
		SMLID:        mad.LID(r.number("msmlid", 16)),
		SMSL:         mad.SL(r.number("msmsl", 4)),
		Capabilities: smp.Capabilities(r.number("capmsk", 32) | r.number("capmsk2", 16)<<32),
		Prefix:       mad.GUID(r.number("gidprfx", 64)),
	}
	p.Link = linkOf(r)
	return nil
}

func linkOf(r *row) smp.Link {
	l := smp.Link{State: smp.State(r.number("portstate", 4)), Phys: smp.PhysState(r.number("portphystate", 4))}
	if l.State == smp.Down && l.Phys != smp.LinkUp {
		return l // its other fields are not valid
	}
	if active := smp.Widths(r.number("linkwidthactv", 8)); active.Best().Set() == active {
		l.Width = active.Best()
	}
	l.WidthsEnabled = smp.Widths(r.number("linkwidthen", 8))
	l.WidthsSupported = smp.Widths(r.number("linkwidthsup", 8))
	// An unknown speed must not be taken for the slower one that the other bits give.
	if active, allKnown := speedsOf(r.number("linkspeedactv", 32)); allKnown {
		l.Speed = active.Best()
	}
	l.SpeedsEnabled, _ = speedsOf(r.number("linkspeeden", 32))
	l.SpeedsSupported, _ = speedsOf(r.number("linkspeedsup", 32))
	l.MTU, l.VLs = smp.MTU(r.number("nmtu", 4)), smp.VLs(r.number("opvls", 4))
	count := func(c column) uint16 { return uint16(r.number(c, 16)) }
	l.Violations = smp.Violations{MKey: count("mkeyviolations"), PKey: count("pkeyviolations"), QKey: count("qkeyviolations")}
	return l
}

// speedBits is how ibdiagnet packs four fields of speeds into one, a byte for each.
var speedBits = [...]uint64{
	smp.SDR: 1, smp.DDR: 2, smp.QDR: 4,
	smp.FDR: 1 << 8, smp.EDR: 2 << 8, smp.HDR: 4 << 8, smp.NDR: 8 << 8,
	smp.FDR10: 1 << 16,
	smp.XDR:   1 << 24,
}

func speedsOf(mask uint64) (set smp.Speeds, allKnown bool) {
	for speed, bit := range speedBits {
		if mask&bit != 0 {
			set |= smp.Speed(speed).Set()
			mask &^= bit
		}
	}
	return set, mask == 0
}

func (g *graph) readLink(r *row) error {
	near, nearErr := g.port(r.portID("nodeguid1", "portnum1"))
	far, farErr := g.port(r.portID("nodeguid2", "portnum2"))
	if err := cmp.Or(nearErr, farErr); err != nil {
		return err
	}
	if near.Number == 0 || far.Number == 0 {
		return fmt.Errorf("%v cannot be cabled to %v", near, far)
	}
	return g.Link(near, far)
}

func (g *graph) readSwitch(r *row) error {
	if n := g.Node(r.guid("nodeguid")); n != nil {
		n.EnhancedPort0 = r.number("enp0", 8) != 0
	}
	return nil
}

// readLabel passes over adapters, whose label is their PCI address and is on no panel.
func (g *graph) readLabel(r *row) error {
	p := g.Port(r.portID("nodeguid", "portnum"))
	if p == nil || p.Node.Type != smp.Switch {
		return nil
	}
	label := smp.Printable(r.text("label"))
	if label != cmp.Or(p.Label(), strconv.Itoa(int(p.Number))) {
		p.OwnLabel = label
	}
	return nil
}

// settle gives p a state if the dump has none, or adds a gap to f if the dump is incomplete at p.
func (g *graph) settle(f *discover.Fabric, p *discover.Port) {
	hasState := p.State >= smp.Down && p.State <= smp.Active
	switch {
	case !g.listed[p] && p.Number != 0 && p.Peer == nil:
		p.State = smp.Down // ibdiagnet leaves out the ports that have no link
	case !g.listed[p] || p.Number != 0 && !hasState && !p.Internal():
		p.Link = smp.Link{}
		f.Gaps = append(f.Gaps, discover.Gap{Kind: discover.NoPortInfo, At: p.ID()})
	case p.Cabled() && p.Peer == nil && p.Node.Type == smp.Switch:
		f.Gaps = append(f.Gaps, discover.Gap{Kind: discover.SilentPeer, At: p.ID()})
	}
}
