package topofile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// iblinkinfo has a line for each port: its LID and number, the link, and the
// peer's LID, number and name. In the usual form a heading names the node. With
// -l there are none, and each line has both GUIDs and the node's name instead.
const (
	linkGUID  = `(?:0x([0-9a-f]{1,16})\s+)?`
	linkPlace = `(\d+)\s+(\d+)\s*\[[\s\d]*\]\s*`
)

var (
	linkHeading = lazy.Regexp(`(?i)^(?:switch:?\s+0x([0-9a-f]{1,16})|(ca|router):)(.*):$`)
	linkStart   = lazy.Regexp(`(?i)^(0x[0-9a-f]+\s+(".*)?)?\d+\s+(\d+\s*\[[\s\d]*\]|[\w/]+\s*\[\s*\]\s*==)`)
	linkLabel   = lazy.Regexp(`(?i)\d\s+\w*[a-z/][\w/]*\s*\[\s*\]\s*(==\(|")`)
	linkLine    = lazy.Regexp(`(?i)^` + linkGUID + `(?:"(.*?)"\s+)?` + linkPlace + `==\((.*?)\)\s*==>\s*(.*)$`)
	linkPeer    = lazy.Regexp(`(?i)^` + linkGUID + linkPlace + `"(.*)"\s*\([^"]*\)$`)
	linkNoPeer  = lazy.Regexp(`(?i)^\[\s*\]\s*""\s*\(\s*\)$`)
	linkRate    = lazy.Regexp(`(?i)^\s*(\d+x)\s+(?:([\d.]+)\s+Gbps(\s+\(FDR10\))?)?`)
)

// laneSpeeds gives each speed by the whole Gb/s of a lane.
var laneSpeeds = map[int]smp.Speed{2: smp.SDR, 5: smp.DDR, 10: smp.QDR, 14: smp.FDR, 25: smp.EDR, 53: smp.HDR, 106: smp.NDR, 212: smp.XDR}

// A linkEntry is one of iblinkinfo's lines.
type linkEntry struct {
	line      int
	kind      smp.NodeType // zero with -l
	own, peer end          // the peer's number is zero if there is none
	rate      smp.Rate
}

// linkInfo is what iblinkinfo's lines have said so far.
type linkInfo struct {
	kind    smp.NodeType // of the last heading, as the next two
	guid    string
	name    string
	entries []linkEntry
}

// noteHeading does nothing if text is no heading.
func (l *linkInfo) noteHeading(text string) {
	m := linkHeading().FindStringSubmatch(text)
	switch {
	case m == nil:
		return
	case m[1] != "":
		l.kind = smp.Switch
	case strings.EqualFold(m[2], "ca"):
		l.kind = smp.CA
	default:
		l.kind = smp.Router
	}
	l.guid, l.name = m[1], m[3]
}

func (p *parser) linkInfoLine(text string) error {
	l := &p.linkInfo
	m := linkLine().FindStringSubmatch(text)
	switch {
	case m == nil:
		return unreadableLink(text)
	case len(l.entries) == discover.MaxPorts:
		return discover.ErrTooLarge
	}
	e, guid, name := linkEntry{line: p.line}, m[1], m[2]
	if name == "" {
		e.kind, name = l.kind, l.name
	}
	if guid == "" {
		guid = l.guid
	}
	if guid == "" {
		return errors.New("a port's line without its switch's heading above it")
	}
	var err error
	e.own, err = parseEnd(guid, strings.TrimSpace(name), m[3], m[4])
	if err != nil {
		return err
	}
	switch far, peer := m[6], linkPeer().FindStringSubmatch(m[6]); {
	case peer != nil:
		e.rate = parseLinkRate(m[5])
		e.peer, err = parseEnd(peer[1], strings.TrimSpace(peer[4]), peer[2], peer[3])
	case strings.EqualFold(far, `"Port not available"`):
		p.incomplete = true
	case !linkNoPeer().MatchString(far):
		err = unreadableLink(text)
	}
	l.entries = append(l.entries, e)
	return err
}

func unreadableLink(text string) error {
	if linkLabel().MatchString(text) {
		return errors.New("this is ibdiagnet's .iblinkinfo, which has labels in place of port numbers; " + besideIt)
	}
	return errors.New("the port's line is cut short or damaged")
}

// parseLinkRate leaves unknown what an old iblinkinfo prints as "undefined".
func parseLinkRate(text string) (r smp.Rate) {
	m := linkRate().FindStringSubmatch(text)
	if m == nil || r.Width.UnmarshalText([]byte(m[1])) != nil {
		return smp.Rate{}
	}
	gigabits, _ := strconv.ParseFloat(m[2], 64) // 0 is no speed
	r.Speed = laneSpeeds[int(gigabits)]
	if m[3] != "" {
		r.Speed = smp.FDR10
	}
	return r
}

// addLinkInfo adds the entries to the graph. It moves p.line to any fault.
func (p *parser) addLinkInfo() error {
	entries := p.linkInfo.entries
	if len(entries) == 0 {
		return nil
	}
	if !slices.ContainsFunc(entries, func(e linkEntry) bool { return e.peer.number != 0 }) {
		return errors.New("this output of iblinkinfo has no link; is it cut short, or made with --down?")
	}
	byGUID, byView := map[mad.GUID][]linkEntry{}, map[view][]mad.GUID{}
	for _, e := range entries {
		byGUID[e.own.guid] = append(byGUID[e.own.guid], e)
		byView[viewOf(e.own, e.peer)] = append(byView[viewOf(e.own, e.peer)], e.own.guid)
	}
	for _, e := range entries {
		p.line = e.line
		if e.kind == 0 && p.graph.Node(e.own.guid) == nil {
			e.kind = kindOf(byGUID[e.own.guid])
		}
		if err := p.addLinkEntry(e, byView[viewOf(e.peer, e.own)]); err != nil {
			return err
		}
	}
	return nil
}

// A view is a link as one end's line gives it, without GUIDs. Before a subnet
// manager has run, or among namesakes, it takes all of that to find the other end.
type view struct{ near, far end }

func viewOf(near, far end) view {
	near.guid, far.guid = 0, 0
	return view{near, far}
}

// addLinkEntry adds e, whose link the nodes with the GUIDs in mirrors give from the other end.
func (p *parser) addLinkEntry(e linkEntry, mirrors []mad.GUID) error {
	n, err := p.nodeOf(e.own, e.kind)
	switch {
	case err != nil || e.peer.number == 0:
		return err
	case len(mirrors) == 0:
		return fmt.Errorf("%s port %d leads to %q port %d, which has no line that leads back; is the file cut short, or made with a filter such as --switches-only?",
			n.DisplayName(), e.own.number, e.peer.name, e.peer.number)
	case e.peer.guid != 0:
	case slices.ContainsFunc(mirrors, func(guid mad.GUID) bool { return guid != mirrors[0] }):
		return fmt.Errorf("more than one node is called %q and has LID %d; give the output of iblinkinfo -l, which has GUIDs", e.peer.name, e.peer.lid)
	default:
		e.peer.guid = mirrors[0]
	}
	return p.linkEnds(n, e.own, e.peer, e.rate)
}

// kindOf tells a switch from an adapter by the lines with its GUID, since -l
// does not say. Only a switch's ports and an XDR adapter's planes share a GUID.
func kindOf(entries []linkEntry) smp.NodeType {
	const mostAdapterPorts = 4
	name := entries[0].own.name
	if strings.HasPrefix(name, "MF0;") && strings.HasSuffix(name, "/RT") {
		return smp.Router
	}
	for _, e := range entries {
		if e.own.number > mostAdapterPorts || len(entries) > 1 && e.rate.Speed != smp.XDR {
			return smp.Switch
		}
	}
	return smp.CA
}
