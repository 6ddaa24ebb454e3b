package compat

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

type linkLister struct{ oneLine, downOnly, settings bool }

func iblinkinfo(s *invocation) func([]string) error {
	source := s.declareTopology()
	source.declareOneNode(s, "switch")
	var l linkLister
	var only smp.NodeType
	s.flags.BoolVarP(&l.oneLine, "line", "l", false, "name both ends on each line")
	s.flags.BoolVarP(&l.downOnly, "down", "d", false, "only the ports that are Down")
	s.flags.BoolVarP(&l.settings, "additional", "p", false, "add HoqLife and VLStallCount")
	s.on("switches-only", "", "only switches", func() { only = smp.Switch })
	s.on("cas-only", "", "only adapters", func() { only = smp.CA })
	return func([]string) error {
		_, nodes, err := source.chosen(s)
		if err != nil {
			return reword(err, exitFound, "")
		}
		for _, n := range nodes {
			if only == 0 || n.Type == only {
				l.writeNode(s.out, n)
			}
		}
		return nil
	}
}

func (l linkLister) writeNode(w io.Writer, n *discover.Node) {
	name := nodeName(n)
	heading := fmt.Sprintf("%s: %s:\n", nodeWords[n.Type].heading, name)
	if n.Type == smp.Switch {
		heading = fmt.Sprintf("Switch: %v %s:\n", n.Port(0).GUID, name)
	}
	for _, p := range n.Ports {
		if p.Number == 0 || !known(p) || l.downOnly && p.State != smp.Down {
			continue
		}
		switch {
		case l.oneLine:
			fmt.Fprintf(w, "%v \"%s%s\" ", p.GUID, strings.Repeat(" ", max(30-len(name), 0)), name)
		case n.Type == smp.Switch:
			fmt.Fprintf(w, "%s      ", heading)
		default:
			fmt.Fprintf(w, "%s      %v ", heading, p.GUID)
		}
		heading = ""
		link, far := linkText(p), farEndText(p, l.oneLine)
		if l.settings && p.State != smp.Down {
			link += fmt.Sprintf(" (HOQ:%d VL_Stall:%d)", portField(p, "HoqLife"), portField(p, "VLStallCount"))
		}
		if p.Peer == nil && p.State != smp.Down {
			far = `    "Port not available"`
		}
		fmt.Fprintf(w, "%6d %4d[  ] ==%s==>  %s\n", p.LID, p.Number, link, far)
	}
}

// linkText is the width, speed and states of p.
func linkText(p *discover.Port) string {
	state := fmt.Sprintf("%6s/%8s", states.text(uint64(p.State)), physStates.text(uint64(p.Phys)))
	if p.State == smp.Down {
		return fmt.Sprintf("(%14s%s)", "", state)
	}
	speed := cmp.Or(laneRates[p.Speed], fmt.Sprintf(undefined, portField(p, "LinkSpeedActive")))
	return fmt.Sprintf("(%3s %18s %s)", widths.text(portField(p, "LinkWidthActive")), speed, state)
}

// farEndText names p's peer, and the better width and speed that both ends support.
func farEndText(p *discover.Port, withGUID bool) string {
	peer := p.Peer
	if peer == nil {
		return `           [  ] "" ( )`
	}
	var guid, wider, faster string
	if withGUID {
		guid = peer.GUID.String() + " "
	}
	if best := (p.WidthsSupported & peer.WidthsSupported).Best(); best > p.Width {
		wider = "Could be " + widths.text(uint64(best.Set()))
	}
	switch best := (p.SpeedsSupported & peer.SpeedsSupported).Best(); {
	case best <= p.Speed:
	case best == smp.FDR10: // only a link at QDR is asked whether it supports that
		faster = "Could be FDR10 (Found link at QDR but expected speed is FDR10)"
	default:
		faster = "Could be " + laneRates[best]
	}
	return fmt.Sprintf(`%s%6d %4d[  ] "%s" (%s %s)`, guid, peer.LID, peer.Number, nodeName(peer.Node), wider, faster)
}
