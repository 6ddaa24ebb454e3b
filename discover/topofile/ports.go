package topofile

import (
	"errors"
	"regexp"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

// The form of ibnetdiscover --ports: a line for each port, with its node's
// type, its LID, number and GUID, the rate, and the same for a peer.
const portsEnd = `(SW|CA|RT)\s+(\d+)\s+(\d+)\s+0x([0-9a-f]{1,16})`

var (
	portsStart = regexp.MustCompile(`(?i)^(SW|CA|RT)\s+\d+(\s+\d+|$)`)
	portsLine  = regexp.MustCompile(`(?i)^` + portsEnd + `\s+(\S+)\s+(\S+)\s+(?:'(.*)'|-\s+` + portsEnd + `\s+\(\s*'(.*?)'\s+-\s+'.*'\s*\))$`)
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

func (p *parser) portsLine(text string) error {
	m := portsLine.FindStringSubmatch(text)
	if m == nil {
		return errors.New("the port's line is cut short")
	}
	kind, lid, number, guid, width, speed, description := m[1], m[2], m[3], hexGUID(m[4]), m[5], m[6], m[7]+m[12]
	linked, peerNumber, peerGUID := m[8] != "", m[10], hexGUID(m[11])
	own, err := portNumber(number)
	if err != nil {
		return err
	}
	addr, err := address("lid " + lid)
	if err != nil {
		return err
	}
	n := p.byID[guid.String()]
	if n == nil {
		n = &discover.Node{GUID: guid, Type: nodeTypes[strings.ToLower(kind)], Description: smp.Printable(description)}
		if n.Type == smp.Switch {
			n.AddPort(0).GUID, n.AddPort(0).Address = guid, addr
		}
		// This form has no device ids, and the description is all that tells.
		if strings.HasSuffix(description, "Aggregation Node") {
			n.Device = smp.Device{Vendor: 0x2c9, ID: 0xcf09}
		}
		if err := p.add(guid.String(), n); err != nil {
			return err
		}
	}
	n.NumPorts = max(n.NumPorts, own)
	if p.listing.last = n; own == 1 {
		p.listing.sawPort1[n] = true
	}
	if !linked {
		p.listing.unfiltered = true
		return nil
	}
	port, err := p.link(n, number, peerGUID.String(), peerNumber)
	if err != nil {
		return err
	}
	port.GUID, port.Address = guid, addr
	port.Rate, err = rate(width, speed)
	return err
}
