package topofile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// portPattern is a port number and what may follow it: [ext N], ibdiagnet's
// label, and a GUID.
const portPattern = `\[\s*(\d+)\s*\]((?:\s*(?:\[ext \d+\]|\([^()]*\)))*)`

var (
	settingLine = regexp.MustCompile(`(?i)^(vendid|devid|sysimgguid|switchguid|caguid|rtguid)\s*=\s*([^\s(#]*)(?:\(([0-9a-f]+)\))?`)
	nodeStart   = regexp.MustCompile(`(?i)^(switch|ca|hca|rt)\s*\d+\s*("|$)`)
	nodeLine    = regexp.MustCompile(`(?i)^(switch|ca|hca|rt)\s*(\d+)\s*"([^"]+)"\s*(.*)$`)
	portStart   = regexp.MustCompile(`^\[\s*\d*\s*(\]|$)`)
	portLine    = regexp.MustCompile(`^` + portPattern + `\s*"([^"]+)"\s*(?:` + portPattern + `)?`)
	startLine   = regexp.MustCompile(`(?i)^#\s*Initiated from node ([0-9a-f]+) port ([0-9a-f]+)`)
	nodeID      = regexp.MustCompile(`(?i)^[SHR]-([0-9a-f]{16})$`)
	ratePattern = regexp.MustCompile(`(?i)^(\d+x|\?\?)(\w+|\?\?\?)$`)
)

var nodeTypes = map[string]smp.NodeType{"switch": smp.Switch, "sw": smp.Switch, "ca": smp.CA, "hca": smp.CA, "rt": smp.Router}

// A claim is what one end's line says about a link.
type claim struct {
	line     int
	port     *discover.Port
	peerID   string
	peerPort mad.PortNum
}

type parser struct {
	line    int
	nodes   []*discover.Node
	byID    map[string]*discover.Node
	lineOf  map[mad.GUID]int
	claims  []claim
	current *discover.Node // whose port lines follow

	next         discover.Node // settings for the record to come
	nextPortGUID mad.GUID
	nextLine     int // where they began, or 0
	autoGUID     map[smp.NodeType]mad.GUID

	startNode, startPort mad.GUID
	rated                bool // a port's line has given a width and speed
	listing              listing
}

func newParser() *parser {
	return &parser{
		byID: map[string]*discover.Node{}, lineOf: map[mad.GUID]int{},
		listing:  listing{sawPort1: map[*discover.Node]bool{}},
		autoGUID: map[smp.NodeType]mad.GUID{smp.CA: 0x100000, smp.Switch: 0x200000, smp.Router: 0x300000},
	}
}

func (p *parser) parse(text string) error {
	if text == "" {
		return nil
	}
	// The first letter spares most lines most patterns.
	switch text[0] | 0x20 {
	case '[' | 0x20:
		if portStart.MatchString(text) {
			return p.port(text)
		}
	case '#':
		if m := startLine.FindStringSubmatch(text); m != nil {
			p.startNode, p.startPort = hexGUID(m[1]), hexGUID(m[2])
		}
	case 'v', 'd', 's', 'c', 'h', 'r':
		if m := settingLine.FindStringSubmatch(text); m != nil {
			return p.setting(strings.ToLower(m[1]), m[2], m[3])
		}
		if nodeStart.MatchString(text) {
			return p.node(text)
		}
		if portsStart.MatchString(text) {
			return p.portsLine(text)
		}
	}
	return nil
}

func hexGUID(digits string) mad.GUID {
	v, _ := strconv.ParseUint(digits, 16, 64) // 0, unknown, for a label
	return mad.GUID(v)
}

func (p *parser) setting(key, value, portGUID string) error {
	v, err := strconv.ParseUint(value, 0, cmp.Or(map[string]int{"vendid": 24, "devid": 16}[key], 64))
	if err != nil {
		return fmt.Errorf("%q is not a valid %s", value, key)
	}
	p.current, p.nextLine = nil, cmp.Or(p.nextLine, p.line)
	switch key {
	case "vendid":
		p.next.Device.Vendor = uint32(v)
	case "devid":
		p.next.Device.ID = uint16(v)
	case "sysimgguid":
		p.next.SystemGUID = mad.GUID(v)
	default:
		p.next.GUID, p.nextPortGUID = mad.GUID(v), hexGUID(portGUID)
	}
	return nil
}

func (p *parser) node(text string) error {
	m := nodeLine.FindStringSubmatch(text)
	if m == nil {
		return errors.New("the node's line is cut short")
	}
	n, id := new(p.next), m[3]
	n.Type = nodeTypes[strings.ToLower(m[1])]
	var err error
	if n.NumPorts, err = portNumber(m[2]); err != nil {
		return err
	}
	if named := nodeID.FindStringSubmatch(id); named != nil {
		if n.GUID != 0 && n.GUID != hexGUID(named[1]) {
			return fmt.Errorf("%q follows a line that gives the GUID as %v", id, n.GUID)
		}
		n.GUID = hexGUID(named[1])
	}
	if n.GUID == 0 { // numbered as ibsim does
		n.GUID = p.autoGUID[n.Type]
		if p.autoGUID[n.Type]++; n.Type != smp.Switch {
			p.autoGUID[n.Type] += mad.GUID(n.NumPorts)
		}
	}
	_, description, after, quotes := splitComment(m[4])
	switch quotes {
	case 0:
		description = id
	case 1:
		return errors.New("the node's description is cut short")
	}
	n.Description = smp.Printable(description)
	if n.Type == smp.Switch {
		management := n.AddPort(0)
		management.GUID = cmp.Or(p.nextPortGUID, n.GUID)
		n.EnhancedPort0 = strings.Contains(strings.ToLower(after), "enhanced")
		if management.Address, err = address(after); err != nil {
			return err
		}
	}
	p.current, p.next, p.nextPortGUID, p.nextLine = n, discover.Node{}, 0, 0
	return p.add(id, n)
}

func (p *parser) add(id string, n *discover.Node) error {
	if line, ok := p.lineOf[n.GUID]; ok {
		return fmt.Errorf("node %v already has a record, on line %d", n.GUID, line)
	}
	if other := p.byID[idKey(id)]; other != nil {
		return fmt.Errorf("node %q already has a record, on line %d", id, p.lineOf[other.GUID])
	}
	if len(p.nodes) == discover.MaxNodes {
		return discover.ErrTooLarge
	}
	p.nodes, p.byID[idKey(id)], p.lineOf[n.GUID] = append(p.nodes, n), n, p.line
	return nil
}

func idKey(id string) string { return strings.ToLower(id) }

// splitComment cuts a comment around its description, which is not escaped and
// so runs from the first quote to the last. quotes counts them up to two.
func splitComment(text string) (before, description, after string, quotes int) {
	first, last := strings.IndexByte(text, '"'), strings.LastIndexByte(text, '"')
	if first == last {
		return text, "", text, min(first+1, 1)
	}
	return text[:first], text[first+1 : last], text[last+1:], 2
}

func (p *parser) port(text string) error {
	m := portLine.FindStringSubmatch(text)
	if m == nil {
		return errors.New(`the port's line is cut short: want [PORT] "PEER"[PORT]`)
	}
	if p.current == nil {
		return errors.New("a port's line without its node's line above it")
	}
	rest := text[len(m[0]):]
	before, _, after, quotes := splitComment(rest)
	if quotes == 1 || strings.HasPrefix(rest, "[") || strings.HasPrefix(rest, "(") {
		return errors.New("the port's line is cut short")
	}
	port, err := p.link(p.current, m[1], m[3], cmp.Or(m[4], "1"))
	if err != nil {
		return err
	}
	if n := port.Node; n.Type != smp.Switch {
		// The GUID is in the last parentheses; ibdiagnet puts a label before it.
		suffix := strings.TrimSuffix(m[2], ")")
		port.GUID = cmp.Or(hexGUID(suffix[strings.LastIndexByte(suffix, '(')+1:]), n.GUID+mad.GUID(port.Number))
		if port.Address, err = address(before); err != nil {
			return err
		}
	}
	port.Rate = smp.Rate{Width: 4, Speed: smp.SDR} // ibsim's default
	for word := range strings.FieldsSeq(after) {
		if m := ratePattern.FindStringSubmatch(word); m != nil {
			p.rated = true
			port.Rate, err = rate(m[1], m[2])
			return err
		}
	}
	if (quotes == 2 || p.rated) && nodeID.MatchString(m[3]) {
		return errors.New("the port's line is cut short: it has no width and speed")
	}
	return nil
}

// link adds a port to n and notes whom it names as its peer.
func (p *parser) link(n *discover.Node, number, peerID, peerNumber string) (*discover.Port, error) {
	own, err := portNumber(number)
	peer, peerErr := portNumber(peerNumber)
	switch {
	case err != nil || peerErr != nil:
		return nil, cmp.Or(err, peerErr)
	case own > n.NumPorts:
		return nil, fmt.Errorf("%s has %d ports, so no port %d", n.Name(), n.NumPorts, own)
	case n.Port(own) != nil:
		return nil, fmt.Errorf("%v is listed twice", n.Port(own))
	case len(p.claims) == discover.MaxPorts:
		return nil, discover.ErrTooLarge
	}
	port := n.AddPort(own)
	port.State, port.Phys = smp.Active, smp.LinkUp
	if n.Type == smp.Switch {
		port.GUID, port.Address = n.Ports[0].GUID, n.Ports[0].Address
	}
	p.claims = append(p.claims, claim{p.line, port, strings.Clone(peerID), peer})
	return port, nil
}

func portNumber(text string) (mad.PortNum, error) {
	n, err := strconv.ParseUint(text, 10, 8)
	if err != nil || n < 1 || n > 254 {
		return 0, fmt.Errorf("port numbers run from 1 to 254, not %s", text)
	}
	return mad.PortNum(n), nil
}

// address reads "lid 21 lmc 0" from among other words.
func address(text string) (a smp.Address, err error) {
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(text, "#", " ")))
	for i := 0; i+1 < len(words) && err == nil; i++ {
		var v uint64
		switch words[i] {
		case "lid":
			v, err = strconv.ParseUint(words[i+1], 10, 16)
			a.LID = mad.LID(v)
		case "lmc":
			v, err = strconv.ParseUint(words[i+1], 10, 3)
			a.LMC = uint8(v)
		}
		if err != nil {
			err = fmt.Errorf("%q is not a valid %s", words[i+1], words[i])
		}
	}
	return a, err
}

func rate(width, speed string) (r smp.Rate, err error) {
	if width != "??" {
		err = r.Width.UnmarshalText([]byte(width))
	}
	if speed != "???" && err == nil {
		err = r.Speed.UnmarshalText([]byte(speed))
	}
	return r, err
}

// finish joins the two ends of each link. It moves p.line to any fault.
func (p *parser) finish() (*discover.Fabric, error) {
	if p.nextLine != 0 {
		p.line = p.nextLine
		return nil, errors.New("the file ends in the middle of this record")
	}
	if len(p.nodes) == 0 {
		p.line = 1
		return nil, errors.New("no Switch or Ca record; is this the output of ibnetdiscover?")
	}
	// Most cuts leave a link with one end. These are the ones that need not.
	if _, listed := p.lineOf[p.startNode]; p.startNode != 0 && !listed && len(p.claims) == 0 {
		return nil, fmt.Errorf("node %v, where the walk began, has no record; is the file cut short?", p.startNode)
	}
	if n := p.listing.unfinished(); n != nil {
		return nil, fmt.Errorf("the file ends before port 1 of %s; is it cut short?", n.Name())
	}
	for _, c := range p.claims {
		p.line = c.line
		peer := p.byID[idKey(c.peerID)]
		if peer == nil {
			return nil, fmt.Errorf("%v leads to %q, which has no record; is the file cut short?", c.port, c.peerID)
		}
		if c.port.Peer = peer.Port(c.peerPort); c.port.Peer == nil {
			return nil, fmt.Errorf("%v leads to %s port %d, which is not listed; is the file cut short?", c.port, peer.Name(), c.peerPort)
		}
	}
	for _, c := range p.claims {
		p.line = c.line
		if peer := c.port.Peer; peer == c.port {
			return nil, fmt.Errorf("%v leads to itself", peer)
		} else if peer.Peer != c.port {
			return nil, fmt.Errorf("%v leads to %v, but that leads to %v", c.port, peer, peer.Peer)
		}
	}
	f := discover.NewFabric(p.nodes)
	if n := f.Node(p.startNode); n != nil {
		for _, port := range n.Ports {
			if f.Start == nil || port.GUID == p.startPort && n.Type != smp.Switch {
				f.Start = port
			}
		}
	}
	return f, nil
}
