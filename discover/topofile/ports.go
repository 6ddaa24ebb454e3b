package topofile

import (
	"cmp"
	"errors"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// The form of ibnetdiscover --ports: a line for each port, with its node's
// type, its LID, number and GUID, the rate, and the same for a peer.
const portsEnd = `(SW|CA|RT)\s+(\d+)\s+(\d+)\s+0x([0-9a-f]{1,16})`

var (
	portsStart = lazy.Regexp(`(?i)^(SW|CA|RT)\s+\d+(\s+\d+|$)`)
	portsLine  = lazy.Regexp(`(?i)^` + portsEnd + `\s+(\S+)\s+(\S+)\s+(?:'(.*)'|-\s+` + portsEnd + `\s+\(\s*'(.*?)'\s+-\s+'.*'\s*\))$`)
)

// A listing follows a --ports file, which counts each switch's ports down to 1.
type listing struct {
	last       *discover.Node
	sawPort1   map[*discover.Node]bool
	unfiltered bool // ports without a link are listed too
}

// unfinished returns the switch in the middle of which the file ends, or nil.
func (l listing) unfinished() *discover.Node {
	if l.unfiltered && l.last.Type == smp.Switch && !l.sawPort1[l.last] {
		return l.last
	}
	return nil
}

// An end is a port in the forms that have a line for each, and no records of nodes.
type end struct {
	guid   mad.GUID // the port's
	name   string
	lid    mad.LID
	number mad.PortNum
}

func parseEnd(guid, name, lid, number string) (end, error) {
	port, portErr := portNumber(number)
	addr, addrErr := address("lid " + lid)
	return end{hexGUID(guid), name, addr.LID, port}, cmp.Or(portErr, addrErr)
}

func (p *parser) portsLine(text string) error {
	m := portsLine().FindStringSubmatch(text)
	if m == nil {
		return errors.New("the port's line is cut short or damaged")
	}
	own, err := parseEnd(m[4], m[7]+m[12], m[2], m[3])
	if err != nil {
		return err
	}
	n, err := p.nodeOf(own, nodeTypes[strings.ToLower(m[1])])
	if err != nil {
		return err
	}
	p.listing.last = n
	if own.number == 1 {
		p.listing.sawPort1[n] = true
	}
	if linked := m[8] != ""; !linked {
		p.listing.unfiltered = true
		return nil
	}
	peer, peerErr := parseEnd(m[11], "", m[9], m[10])
	linkRate, rateErr := rate(m[5], m[6])
	if err := cmp.Or(peerErr, rateErr); err != nil {
		return err
	}
	return p.linkEnds(n, own, peer, linkRate)
}

// nodeOf returns the node that has e's GUID, which it adds if need be.
func (p *parser) nodeOf(e end, kind smp.NodeType) (*discover.Node, error) {
	if n := p.graph.Node(e.guid); n != nil {
		n.NumPorts = max(n.NumPorts, e.number)
		return n, nil
	}
	like := discover.Node{GUID: e.guid, Type: kind, NumPorts: e.number, Description: e.name}
	// These forms have no device ids, and the description is all that tells.
	if strings.HasSuffix(e.name, "Aggregation Node") {
		like.Device = smp.Device{Vendor: 0x2c9, ID: 0xcf09}
	}
	return p.add(e.guid.String(), like, e.guid, smp.Address{LID: e.lid})
}

func (p *parser) linkEnds(n *discover.Node, own, peer end, r smp.Rate) error {
	port, err := p.link(n, own.number, peer.guid.String(), peer.number)
	if err != nil {
		return err
	}
	port.GUID, port.LID, port.Rate = own.guid, own.lid, r
	return nil
}
