package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/limits"
)

// askedHosts are the hosts whose fitness is the question. A nil *askedHosts has none.
type askedHosts struct {
	list   []*host
	byName map[string]*host
	byNode map[mad.GUID]*host // of every adapter, asked about or not
}

// A host is the adapters of one device.
type host struct {
	name     string
	rails    []rail
	required limits.Setting[int]
	active   int // of its rails
}

// A rail is an adapter's port: one link, or the planes that were seen of it.
type rail []*discover.Port

func railOf(p *discover.Port) rail {
	if planes := p.Planes(); planes != nil {
		return planes
	}
	return rail{p}
}

// state is the best of the planes'. A worse plane is a finding about that plane.
func (r rail) state() (best smp.State) {
	for _, plane := range r {
		best = max(best, plane.State)
	}
	return best
}

// shortfall returns how many more Active rails h needs.
func (h *host) shortfall() int {
	if !h.required.On {
		return 0
	}
	return max(h.required.Value-h.active, 0)
}

func groupHosts(pass *Pass) *askedHosts {
	asked := &askedHosts{byName: map[string]*host{}, byNode: map[mad.GUID]*host{}}
	local := pass.Scope == sweep.LocalHost
	for _, device := range pass.Fabric.Devices(pass.deviceID) {
		// The far end of a local cable may be another host.
		first := device.Nodes[0]
		if !first.IsHost() || local && !slices.Contains(pass.Local, first.GUID) {
			continue
		}
		h := &host{name: cmp.Or(device.ID.Host, pass.hostName(first), first.Name())}
		for _, n := range device.Nodes {
			asked.byNode[n.GUID] = h
			h.addAdapter(pass, n)
		}
		if h.rails != nil && (local || slices.ContainsFunc(device.Nodes, pass.inScope)) {
			asked.list, asked.byName[h.name] = append(asked.list, h), h
		}
	}
	return asked
}

func (h *host) addAdapter(pass *Pass, n *discover.Node) {
	for _, p := range n.Ports {
		// An override that matches any of its cables holds for the host.
		if r := pass.limits.Rules(p); !h.required.Given || r.Ports != pass.limits.Base().Ports {
			h.required = r.Ports
		}
		r := railOf(p)
		if r[0] != p {
			continue
		}
		h.rails = append(h.rails, r)
		if r.state() == smp.Active {
			h.active++
		}
	}
	if owner := pass.Owners[n.GUID]; owner != "" && pass.inScope(n) {
		pass.note("The adapter %v describes itself as %q, but is treated as an adapter of %s.", n.GUID, n.Description, owner)
	}
}

// hasEnoughPorts reports whether a host has as many Active rails as the thresholds ask for.
func (asked *askedHosts) hasEnoughPorts(name string) bool {
	if asked == nil || asked.byName[name] == nil {
		return false
	}
	h := asked.byName[name]
	return h.required.On && h.shortfall() == 0
}

// hasSparePorts reports whether p's host has all that it needs without p.
func (asked *askedHosts) hasSparePorts(p *discover.Port) bool {
	if asked == nil || asked.byNode[p.Node.GUID] == nil {
		return false
	}
	h := asked.byNode[p.Node.GUID]
	others := h.active
	if railOf(p).state() == smp.Active {
		others--
	}
	return h.required.On && others >= h.required.Value
}

var (
	cableOut = advice{"rail-down", Inspect, PartCable,
		"A cable is out or dead, or a port is disabled.", "Check the cables, and the ports' states in ibsweep local.", ""}
	railsUnseen = advice{"not-seen", Retest, PartHost,
		"Its other ports may be in a part of the fabric that was not seen, or may lack the host's name.", "Run ibsweep qualify on the host itself.", ""}
	stateUnanswered = advice{"no-answer", Retest, PartHost, "A query about a port's state was lost, or wants an M_Key.", "Run again.", ""}
	portUnreadable  = advice{"adapter-failed", Inspect, PartAdapter, "The adapter or its driver has failed.", "Look for its errors in dmesg.", ""}
)

// hostFindings says which of the hosts that were asked about are absent or lack rails.
// They belong to the missing, state, unreachable and unread checks.
var hostFindings = shared(func(pass *Pass) (found []draft) {
	if pass.asked == nil {
		return nil
	}
	var unseen map[*host]int
	if pass.Scope == sweep.LocalHost {
		found = append(judgeLocalAdapters(pass), judgeSecondFunctions(pass)...)
	} else {
		found, unseen = judgePresence(pass)
	}
	for _, h := range pass.asked.list {
		found = append(found, judgeRails(pass, h, unseen[h])...)
		found = append(found, judgeVerbs(pass, h)...)
	}
	return found
})

// silencedHosts has the silences that name an asked host as a whole.
var silencedHosts = shared(func(pass *Pass) map[string]string {
	return pass.thresholds.SilencesFor(pass.Snapshot).Hosts(pass.ctx, slices.AppendSeq(slices.Clone(pass.Absent), maps.Keys(pass.asked.byName)))
})

// recheckHost answers for a finding about a host as a whole, which must be present with all its rails.
func recheckHost(pass *Pass, o Open) Answer {
	if pass.asked == nil || o.Finding.At.Port != 0 || o.Finding.Expected {
		return CannotTell
	}
	h := pass.asked.byName[o.Finding.At.Name]
	return goneIf(h != nil && h.lack() == "")
}

// lack says how h is short of rails, or is "".
func (h *host) lack() string {
	switch {
	case h.shortfall() > 0:
		return fmt.Sprintf("has %d of %d required ports Active", h.active, h.required.Value)
	case !h.required.On && !slices.ContainsFunc(h.rails, func(r rail) bool { return r.state() != smp.Down }):
		return "has no port with a link"
	}
	return ""
}

// judgeRails judges whether h has the rails that it needs. So many more may be where this run could not see.
func judgeRails(pass *Pass, h *host, unseen int) (found []draft) {
	var inactive []string
	silence, excused := silencedHosts.of(pass)[h.name], 0
	for _, r := range h.rails {
		if r.state() == smp.Active {
			continue
		}
		if text := pass.silenced[r[0].ID()]; text != "" {
			excused++
			if h.active+excused >= max(h.required.Value, 1) {
				silence = text
			}
		}
		state := "unreadable"
		if r.state() != 0 {
			state = r.state().String()
		}
		inactive = append(inactive, fmt.Sprintf("%v is %s", r[0], state))
		switch p := r[0]; {
		case slices.ContainsFunc(r, func(plane *discover.Port) bool { return unanswered(pass, plane) }) || awaitsManager(p):
			unseen++
		case h.required.On || pass.Scope != sweep.LocalHost:
		// Nobody has said how many rails the local host needs, so it needs those that it has had.
		case r.state() == 0:
			found = append(found, onOwnLink(p, Critical, portUnreadable).that("cannot be read").of(CheckUnread))
		case r.state() == smp.Down && (pass.HadCable(p.ID()) || p.LID.Unicast()): // A LID comes only over a link, and outlasts it.
			found = append(found, onOwnLink(p, Critical, cableOut).that("is down, though it has had a link").of(CheckState))
		}
	}
	lack := h.lack()
	if lack == "" {
		return found
	}
	if inactive != nil {
		lack += ": " + words.List(inactive)
	}
	first := h.rails[0][0].Node
	d := at(End{GUID: first.GUID, Name: h.name}, Unknown, railsUnseen).that("%s", lack).of(CheckUnreachable)
	switch {
	case unseen < max(h.shortfall(), 1):
		d = d.blamingHosts(first).of(CheckState)
		d.Severity, d.advice, d.Silenced, d.ownSilence = Critical, cableOut, silence, true
	case pass.Scope == sweep.LocalHost:
		d.advice = stateUnanswered
	}
	return append(found, d)
}

// unanswered reports whether p's state is unknown for want of a reply. That is
// not so where the kernel has failed to read it.
func unanswered(pass *Pass, p *discover.Port) bool {
	if p.State != 0 {
		return false
	}
	return pass.Scope != sweep.LocalHost || pass.Reading(p) != nil ||
		slices.ContainsFunc(pass.Fabric.Gaps, func(g discover.Gap) bool { return g.At == p.ID() })
}
