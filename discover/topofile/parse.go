package topofile

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// portPattern is a port number and what may follow it: [ext N], ibdiagnet's
// label, and a GUID.
const portPattern = `\[\s*(\d+)\s*\]((?:\s*(?:\[ext \d+\]|\([^()]*\)))*)`

var (
	settingLine = lazy.Regexp(`(?i)^(vendid|devid|sysimgguid|switchguid|caguid|rtguid)\s*=\s*([^\s(#]*)(?:\(([0-9a-f]+)\))?`)
	nodeStart   = lazy.Regexp(`(?i)^(switch|ca|hca|rt)\s*\d+\s*("|$)`)
	nodeLine    = lazy.Regexp(`(?i)^(switch|ca|hca|rt)\s*(\d+)\s*"([^"]+)"\s*(.*)$`)
	portStart   = lazy.Regexp(`^\[\s*\d*\s*(\]|$)`)
	portLine    = lazy.Regexp(`^` + portPattern + `\s*"([^"]+)"\s*(?:` + portPattern + `)?`)
	startLine   = lazy.Regexp(`(?i)^#\s*Initiated from node ([0-9a-f]+) port ([0-9a-f]+)`)
	incomplete  = lazy.Regexp(`(?i)^#\s*INCOMPLETE\b`)
	nodeID      = lazy.Regexp(`(?i)^[SHR]-([0-9a-f]{16})$`)
	ratePattern = lazy.Regexp(`(?i)^(\d+x|\?\?)(\w+|\?\?\?)$`)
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
	graph   discover.Builder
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
	incomplete           bool // the text says so
	listing              listing
	linkInfo             linkInfo
	foreign              foreignLine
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
	if p.graph.Len() == 0 {
		p.foreign.consider(p.line, text)
	}
	// The first character spares most lines most patterns.
	switch first := unicode.ToLower(rune(text[0])); {
	case first == '[' && portStart().MatchString(text):
		return p.port(text)
	case first == '#':
		p.comment(text)
	case unicode.IsDigit(first) && linkStart().MatchString(text):
		return p.linkInfoLine(text)
	case strings.ContainsRune("vdschr", first):
		return p.keywordLine(text)
	}
	return nil
}

func (p *parser) comment(text string) {
	if m := startLine().FindStringSubmatch(text); m != nil {
		p.startNode, p.startPort = hexGUID(m[1]), hexGUID(m[2])
	}
	p.incomplete = p.incomplete || incomplete().MatchString(text)
}

func (p *parser) keywordLine(text string) error {
	if m := settingLine().FindStringSubmatch(text); m != nil {
		return p.setting(strings.ToLower(m[1]), m[2], m[3])
	}
	switch {
	case nodeStart().MatchString(text):
		return p.node(text)
	case portsStart().MatchString(text):
		return p.portsLine(text)
	}
	p.linkInfo.noteHeading(text)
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
	m := nodeLine().FindStringSubmatch(text)
	if m == nil {
		return errors.New("the node's line is cut short")
	}
	n, id := p.next, m[3]
	n.Type = nodeTypes[strings.ToLower(m[1])]
	var err error
	n.NumPorts, err = portNumber(m[2])
	if err != nil {
		return err
	}
	if err := p.settleGUID(&n, id); err != nil {
		return err
	}
	_, description, after, quotes := splitComment(m[4])
	switch quotes {
	case 0:
		description = id
	case 1:
		return errors.New("the node's description is cut short")
	}
	n.Description = description
	var addr smp.Address
	if n.Type == smp.Switch {
		n.EnhancedPort0 = strings.Contains(strings.ToLower(after), "enhanced")
		addr, err = address(after)
	}
	if err != nil {
		return err
	}
	p.current, err = p.add(id, n, cmp.Or(p.nextPortGUID, n.GUID), addr)
	p.next, p.nextPortGUID, p.nextLine = discover.Node{}, 0, 0
	return err
}

// settleGUID gives n the GUID in its quoted id, or else the one from its settings, or else a new one.
func (p *parser) settleGUID(n *discover.Node, id string) error {
	named := nodeID().FindStringSubmatch(id)
	if named == nil {
		if n.GUID == 0 { // numbered as ibsim does
			n.GUID = p.autoGUID[n.Type]
			p.autoGUID[n.Type]++
			if n.Type != smp.Switch {
				p.autoGUID[n.Type] += mad.GUID(n.NumPorts)
			}
		}
		return nil
	}
	set, quoted := n.GUID, hexGUID(named[1])
	n.GUID = quoted
	if set == 0 || set == quoted {
		return nil
	}
	// For a director's chips, ibdiagnet 2.6 writes the system image GUID after switchguid=.
	if set != n.SystemGUID && p.nextPortGUID != quoted {
		return fmt.Errorf("%q follows a line that gives the GUID as %v", id, set)
	}
	n.SystemGUID = cmp.Or(n.SystemGUID, set)
	if p.nextPortGUID == set {
		p.nextPortGUID = quoted
	}
	return nil
}

// add adds a node, and if it is a switch, its port 0 with that GUID and address.
func (p *parser) add(id string, like discover.Node, portGUID mad.GUID, addr smp.Address) (*discover.Node, error) {
	if line, ok := p.lineOf[like.GUID]; ok {
		return nil, fmt.Errorf("node %v already has a record, on line %d", like.GUID, line)
	}
	if other := p.byID[strings.ToLower(id)]; other != nil {
		return nil, fmt.Errorf("node %q already has a record, on line %d", id, p.lineOf[other.GUID])
	}
	n, err := p.graph.AddNode(like)
	if err != nil {
		return nil, err
	}
	p.byID[strings.ToLower(id)], p.lineOf[n.GUID] = n, p.line
	if n.Type != smp.Switch {
		return n, nil
	}
	management, err := p.graph.AddPort(n, 0)
	if err != nil {
		return nil, err
	}
	management.GUID, management.Address = portGUID, addr
	return n, nil
}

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
	m := portLine().FindStringSubmatch(text)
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
	own, ownErr := portNumber(m[1])
	peer, peerErr := portNumber(cmp.Or(m[4], "1"))
	if err := cmp.Or(ownErr, peerErr); err != nil {
		return err
	}
	port, err := p.link(p.current, own, m[3], peer)
	if err != nil {
		return err
	}
	if n := port.Node; n.Type != smp.Switch {
		// The GUID is in the last parentheses; ibdiagnet puts a label before it.
		suffix := strings.TrimSuffix(m[2], ")")
		port.GUID = cmp.Or(hexGUID(suffix[strings.LastIndexByte(suffix, '(')+1:]), n.GUID+mad.GUID(port.Number))
		port.Address, err = address(before)
		if err != nil {
			return err
		}
	}
	port.Rate = smp.Rate{Width: 4, Speed: smp.SDR} // ibsim's default
	for word := range strings.FieldsSeq(after) {
		if m := ratePattern().FindStringSubmatch(word); m != nil {
			p.rated = true
			port.Rate, err = rate(m[1], m[2])
			return err
		}
	}
	if (quotes == 2 || p.rated) && nodeID().MatchString(m[3]) {
		return errors.New("the port's line is cut short: it has no width and speed")
	}
	return nil
}

// link adds a port to n and notes whom it names as its peer.
func (p *parser) link(n *discover.Node, own mad.PortNum, peerID string, peer mad.PortNum) (*discover.Port, error) {
	if listed := n.Port(own); listed != nil {
		return nil, fmt.Errorf("%v is listed twice", listed)
	}
	port, err := p.graph.AddPort(n, own)
	if err != nil {
		return nil, err
	}
	port.State, port.Phys = smp.Active, smp.LinkUp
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
