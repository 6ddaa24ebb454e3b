package topofile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

// finish joins the two ends of each link. It moves p.line to any fault.
func (p *parser) finish() (*discover.Fabric, error) {
	if err := p.addLinkInfo(); err != nil {
		return nil, err
	}
	if err := p.checkWhole(); err != nil {
		return nil, err
	}
	for _, c := range p.claims {
		peer := p.byID[strings.ToLower(c.peerID)]
		if peer == nil {
			p.line = c.line
			return nil, fmt.Errorf("%v leads to %q, which has no record; is the file cut short?", c.port, c.peerID)
		}
		p.graph.Claim(c.port, discover.PortID{Node: peer.GUID, Port: c.peerPort})
	}
	if p.incomplete {
		p.graph.AddGap(discover.Gap{Kind: discover.Incomplete})
	}
	f, err := p.graph.Fabric()
	if err != nil {
		return nil, p.locate(err)
	}
	f.Start = p.start(f)
	return f, nil
}

// checkWhole notices the cuts that leave no link with one end.
func (p *parser) checkWhole() error {
	_, startListed := p.lineOf[p.startNode]
	switch {
	case p.nextLine != 0:
		p.line = p.nextLine
		return errors.New("the file ends in the middle of this record")
	case p.graph.Len() == 0 && p.foreign.number != 0:
		p.line = p.foreign.number
		return errors.New(p.foreign.problem)
	case p.graph.Len() == 0:
		p.line = 1
		return ErrNoRecord
	case p.startNode != 0 && !startListed && len(p.claims) == 0:
		return fmt.Errorf("node %v, where the walk began, has no record; is the file cut short?", p.startNode)
	case p.listing.unfinished() != nil:
		return fmt.Errorf("the file ends before port 1 of %s; is it cut short?", p.listing.unfinished().Name())
	}
	return nil
}

// locate moves p.line to the line that a fault in a link is about.
func (p *parser) locate(err error) error {
	var fault *discover.LinkError
	if !errors.As(err, &fault) {
		return err
	}
	if i := slices.IndexFunc(p.claims, func(c claim) bool { return c.port == fault.Port }); i >= 0 {
		p.line = p.claims[i].line
	}
	if fault.Missing {
		return fmt.Errorf("%w; is the file cut short?", err)
	}
	return err
}

// start returns the port where the walk began, the first plane if it has several, or nil.
func (p *parser) start(f *discover.Fabric) *discover.Port {
	n := f.Node(p.startNode)
	if n == nil || len(n.Ports) == 0 {
		return nil
	}
	for _, port := range n.Ports {
		if n.Type != smp.Switch && port.GUID == p.startPort {
			return port
		}
	}
	return n.Ports[0]
}
