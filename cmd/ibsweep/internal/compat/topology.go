package compat

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/wire/sa"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A topology is a fabric with the attributes as they came.
type topology struct {
	*discover.Fabric
	from *discover.Node
	hops int // of the longest route that leads out of a switch
}

// topologyFlags say where a topology comes from, and which of its nodes are wanted.
type topologyFlags struct {
	cache, guid, path string
}

func (s *invocation) declareTopology() *topologyFlags {
	var t topologyFlags
	s.declareAccess()
	s.declareNameMap()
	s.flags.StringVar(&t.cache, "load-cache", "", "take the topology from a `FILE` that ibnetdiscover --cache wrote")
	s.flags.UintVarP(&s.access.window, "outstanding_smps", "o", 0, "most discovery packets in flight")
	return &t
}

// declareOneNode adds the flags that choose one node. The long name of -S differs by tool.
func (t *topologyFlags) declareOneNode(s *invocation, longS string) {
	s.flags.StringVarP(&t.guid, "port-guid", "G", "", "only the node that has this port `GUID`")
	s.flags.StringVarP(&t.guid, longS, "S", "", "the same as -G `GUID`")
	s.flags.StringVarP(&t.path, "Direct", "D", "", "only the node at the end of this directed `ROUTE`")
}

// whole returns the cached topology, or else walks the fabric.
func (t *topologyFlags) whole(s *invocation) (top topology, err error) {
	if t.cache != "" {
		if top, err = loadCache(t.cache); err != nil {
			return top, failed(err, "loading cached fabric failed\n")
		}
	} else if top, err = s.walk(); err != nil {
		return top, reword(err, exitFailed, "discover failed\n")
	}
	s.readNames().Apply(top.Fabric)
	return top, nil
}

func (s *invocation) walk() (topology, error) {
	if err := s.open(); err != nil {
		return topology{}, err
	}
	f, err := discover.Walk(s.ctx, s.client, discover.Options{Detail: true})
	if err = cmp.Or(err, s.cutShort()); err != nil {
		return topology{}, err
	}
	s.warnOfGaps(f)
	return topology{f, f.Start.Node, longestRoute(f.Start)}, nil
}

// longestRoute returns the hops that it takes to look out of every cabled port.
func longestRoute(start *discover.Port) (longest int) {
	hops := map[*discover.Node]int{start.Node: 0}
	for queue := []*discover.Port{start}; len(queue) > 0; queue = queue[1:] {
		entry := queue[0]
		for _, p := range entry.Node.Ports {
			leaves := p == start
			if p.Node.Type == smp.Switch {
				leaves = p != entry
			}
			if !leaves || p.Peer == nil {
				continue
			}
			longest = hops[p.Node] + 1
			if _, seen := hops[p.Peer.Node]; !seen && p.Peer.Node.Type == smp.Switch {
				hops[p.Peer.Node], queue = longest, append(queue, p.Peer)
			}
		}
	}
	return longest
}

// errNoAnswer says that nothing answers at the end of the route of -D.
var errNoAnswer = errors.New("no node answers at that route")

// chosen returns a fabric and the nodes of it that the flags ask for.
func (t *topologyFlags) chosen(s *invocation) (*discover.Fabric, []*discover.Node, error) {
	switch {
	case t.path != "" && t.cache != "":
		return nil, nil, errors.New("-D needs the fabric itself, so it does not go with --load-cache")
	case t.path != "":
		to, err := s.route(byPath, t.path)
		if err != nil {
			return nil, nil, err
		}
		f, n, err := s.around(to.Path)
		if err != nil {
			return nil, nil, cmp.Or(s.cutShort(), fmt.Errorf("%w: %w", errNoAnswer, err))
		}
		return f, []*discover.Node{n}, nil
	case t.guid == "":
		top, err := t.whole(s)
		if err != nil {
			return nil, nil, err
		}
		return top.Fabric, top.Nodes, nil
	}
	guid, err := number[mad.GUID](t.guid)
	if err != nil {
		return nil, nil, fmt.Errorf("the port GUID: %w", err)
	}
	if t.cache == "" {
		if err := s.open(); err != nil {
			return nil, nil, err
		}
		f, n, err := s.aroundGUID(guid)
		if err == nil {
			return f, []*discover.Node{n}, nil
		}
		s.warn("%v; looking through the whole fabric", err)
	}
	top, err := t.whole(s)
	if err != nil {
		return nil, nil, err
	}
	for p := range top.Ports() {
		if p.GUID == guid {
			return top.Fabric, []*discover.Node{p.Node}, nil
		}
	}
	s.warn("no port has GUID %v", guid)
	return top.Fabric, nil, nil
}

// around returns the node at the end of path, in a fabric of its own. Scripts ask
// about one node after another, so -D and -G must not walk the fabric each time.
func (s *invocation) around(path mad.Path) (*discover.Fabric, *discover.Node, error) {
	f, n, err := discover.Around(s.ctx, s.client, path)
	if err = cmp.Or(s.cutShort(), err); err != nil {
		return nil, nil, err
	}
	s.warnOfGaps(f)
	s.readNames().Apply(f)
	return f, n, nil
}

// aroundGUID is around for the node that has a port GUID. The SA gives its LID,
// and the switches' forwarding tables the directed route there.
func (s *invocation) aroundGUID(guid mad.GUID) (*discover.Fabric, *discover.Node, error) {
	found, err := sa.Resolve(s.ctx, s.client, s.local, guid)
	if err != nil {
		return nil, nil, err
	}
	r, err := s.locate(found.LID)
	if err != nil {
		return nil, nil, err
	}
	if r.Last().GUID != guid {
		return nil, nil, fmt.Errorf("LID %d leads to port %v, not to %v", found.LID, r.Last().GUID, guid)
	}
	return s.around(r.Way().Path)
}

func (s *invocation) warnOfGaps(f *discover.Fabric) {
	for _, g := range f.Gaps {
		s.warn("%s", f.Describe(g))
	}
}

// nodeName returns n's name in the map, or else its description.
func nodeName(n *discover.Node) string { return cmp.Or(n.Alias, ascii(n.Description)) }

// ascii blanks the bytes that the C locale does not print.
func ascii(printable string) string {
	text := []byte(printable)
	for i, b := range text {
		if b >= utf8.RuneSelf {
			text[i] = ' '
		}
	}
	return string(text)
}

// portField returns a field of p's PortInfo as it came, or 0 if that was not read.
func portField(p *discover.Port, name string) uint64 {
	if p.Info == nil {
		return 0
	}
	return p.Info.Layout().Field(name).Get(p.Info[:])
}

// known reports whether anything was learnt about p.
func known(p *discover.Port) bool { return p.Info != nil || p.Peer != nil }
