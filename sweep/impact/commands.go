package impact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A Local is a port of this host, from which directed routes start.
type Local struct {
	Start discover.PortID
	// Adapter and Number are as the kernel has them. They are empty under a simulator, which has only one port.
	Adapter string
	Number  mad.PortNum
}

// maxHops is the length of the longest directed route.
const maxHops = 63

// A way is a directed route to a switch.
type way struct {
	from Local
	path mad.Path
}

// waysAround returns a route to each switch that can be reached without the taken cables. A
// Set that crossed its own cable would lose its reply, and the same route could not undo it.
func waysAround(f *discover.Fabric, taken func(*discover.Port) bool, locals []Local) map[*discover.Node]way {
	ways := map[*discover.Node]way{}
	for _, local := range locals {
		start := f.Port(local.Start)
		if start == nil {
			continue
		}
		closed := func(p *discover.Port) bool {
			return p.Node.Type != smp.Switch && p != start || p.Peer == nil || p.Peer.Node.Type != smp.Switch || taken(p) || ways[p.Node].path.Hops() == maxHops
		}
		for n, via := range discover.Reachable([]*discover.Node{start.Node}, closed) {
			switch {
			case n.Type != smp.Switch:
			case via == nil:
				ways[n] = way{from: local}
			default:
				ways[n] = way{local, ways[via.Node].path.Via(via.Number)}
			}
		}
	}
	return ways
}

var plainName = lazy.Regexp(`^[\w.:-]+$`)

func (w way) command(p *discover.Port, verb string) string {
	flags := ""
	if name := w.from.Adapter; name != "" {
		if !plainName().MatchString(name) {
			name = "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
		}
		flags = fmt.Sprintf(" -C %s -P %d", name, w.from.Number)
	}
	return fmt.Sprintf("ibportstate%s -D %v %d %s", flags, w.path, p.Number, verb)
}

// addCommands acts on one switch end of each link: the named one if it can be reached. An
// adapter's port is never disabled, since only its own host could enable it again.
func (im *Impact) addCommands(f *discover.Fabric, named []*discover.Port, taken, isCut func(*discover.Port) bool, locals []Local) {
	ways, done, lacking := waysAround(f, taken, locals), map[*discover.Port]bool{}, map[discover.PortID]bool{}
	im.Disable, im.Enable = []string{}, []string{}
	for _, p := range slices.Concat(named, lists.Filter(slices.Collect(f.Ports()), taken)) {
		if done[p] {
			continue
		}
		done[p], done[p.Peer] = true, true
		end := p
		if _, reached := ways[p.Node]; p.Peer != nil && p.Phys != smp.Disabled && (!reached || p.Peer.Phys == smp.Disabled) {
			end = p.Peer
		}
		w, reached := ways[end.Node]
		if !reached {
			// A host's cable on a switch that is cut off needs no command.
			isolated := !slices.ContainsFunc([]*discover.Port{p, cmp.Or(p.Peer, p)}, func(end *discover.Port) bool { return !isCut(end) })
			if !isolated && !lacking[p.CableID()] {
				lacking[p.CableID()], im.NoCommand = true, append(im.NoCommand, cableAt(p))
			}
			continue
		}
		if end.Phys != smp.Disabled {
			im.Disable = append(im.Disable, w.command(end, "disable"))
		}
		// Unlike "enable", this does not bounce a link that is up already.
		im.Enable = append(im.Enable, w.command(end, "on"))
	}
}
