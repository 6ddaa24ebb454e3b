package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A host is the adapters that share a short name.
type host struct {
	name     string
	rails    []rail
	required setting[int]
	active   int // of its rails

	// unseen counts the rails that it may have where this run could not see.
	unseen int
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
	if !h.required.on {
		return 0
	}
	return max(h.required.value-h.active, 0)
}

// hostName returns the name of the host that n is in, or "".
func (j *judge) hostName(n *discover.Node) string {
	return cmp.Or(j.whole.Owners[n.GUID], n.ShortName())
}

// unfitHosts returns the hosts of f, with the owner of a misnamed adapter in
// place of the host in its description.
func (j *judge) unfitHosts(f Finding) []string {
	hosts := f.Hosts
	for _, end := range []End{f.At, f.Peer} {
		owner, n := j.whole.Owners[end.GUID], j.whole.Fabric.Node(end.GUID)
		if owner == "" || n == nil {
			continue
		}
		described := hostNames(n)
		hosts = slices.DeleteFunc(slices.Clone(hosts), func(name string) bool { return slices.Contains(described, name) })
		owner, _, _ = strings.Cut(owner, ".")
		hosts = append(hosts, owner)
		slices.Sort(hosts)
	}
	return slices.Compact(hosts)
}

func (j *judge) groupHosts() {
	byName := map[string]*host{}
	listed := map[*host]bool{}
	j.hostOf = map[mad.GUID]*host{}
	for _, n := range j.Fabric.Nodes {
		local := j.Scope == sweep.LocalHost
		// The far end of a local cable may be another host.
		if !n.IsHost() || len(n.Ports) == 0 || local && !slices.Contains(j.Local, n.GUID) {
			continue
		}
		key := cmp.Or(j.hostName(n), n.GUID.String())
		if local {
			key = ""
		}
		h := byName[key]
		if h == nil {
			h = &host{name: cmp.Or(j.hostName(n), n.Name())}
			byName[key] = h
		}
		j.addAdapter(h, n)
		if !listed[h] && (local || j.inScope(n)) {
			listed[h] = true
			j.hosts = append(j.hosts, h)
		}
	}
}

func (j *judge) addAdapter(h *host, n *discover.Node) {
	j.hostOf[n.GUID] = h
	for _, p := range n.Ports {
		// An override that matches any of its cables holds for the host.
		if r := j.rules(p); !h.required.given || r.ports != j.thresholds.base.ports {
			h.required = r.ports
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
	if owner := j.Owners[n.GUID]; owner != "" && j.inScope(n) {
		j.note("The adapter %v describes itself as %q, and is taken for one of %s.", n.GUID, n.Description, owner)
	}
}

// hasSparePorts reports whether p's host has all that it needs without p.
func (j *judge) hasSparePorts(p *discover.Port) bool {
	h := j.hostOf[p.Node.GUID]
	if h == nil {
		return false
	}
	others := h.active
	if railOf(p).state() == smp.Active {
		others--
	}
	return h.required.on && others >= h.required.value
}

var cableOut = advice{cause: "A cable is out or dead, or a port is disabled.", action: "Check the cables, and the ports' states in ibsweep local."}

// checkHost judges whether h has the rails that it needs.
func (j *judge) checkHost(h *host) {
	var inactive []string
	silence := j.silenceOfHost(h.name)
	excused, unsure := 0, h.unseen
	for _, r := range h.rails {
		if r.state() == smp.Active {
			continue
		}
		if text := j.silenced[r[0].ID()]; text != "" {
			excused++
			if h.active+excused >= max(h.required.value, 1) {
				silence = text
			}
		}
		state := "unreadable"
		if r.state() != 0 {
			state = r.state().String()
		}
		inactive = append(inactive, fmt.Sprintf("%v is %s", r[0], state))
		if slices.ContainsFunc(r, j.unanswered) || j.awaitsManager(r[0]) {
			unsure++
		} else if !h.required.on && j.Scope == sweep.LocalHost {
			j.checkIdleRail(r)
		}
	}
	first := h.rails[0][0].Node
	f := Finding{Severity: Critical, Check: CheckState, At: End{GUID: first.GUID, Name: h.name}, Hosts: hostNames(first)}
	switch {
	case h.shortfall() > 0:
		f.Message = fmt.Sprintf("%s has %d of %d required ports Active", h.name, h.active, h.required.value)
	case !h.required.on && !slices.ContainsFunc(h.rails, func(r rail) bool { return r.state() != smp.Down }):
		f.Message = h.name + " has no port with a link"
	default:
		j.checked(aspect{check: CheckState}, f.At.ID())
		j.checked(aspect{check: CheckUnreachable}, f.At.ID())
		return
	}
	if inactive != nil {
		f.Message += ": " + words.List(inactive)
	}
	if unsure < max(h.shortfall(), 1) {
		j.addUnless(silence, f, cableOut)
		return
	}
	f.Severity, f.Check = Unknown, CheckUnreachable
	doubt := advice{cause: "Its other ports may be where this run could not see, or lack its name.", action: "Run ibsweep qualify on the host itself."}
	if j.Scope == sweep.LocalHost {
		doubt = advice{cause: "A query about a port's state was lost, or wants an M_Key.", action: "Run again."}
	}
	j.add(f, doubt)
}

// unanswered reports whether p's state is unknown for want of a reply. That is
// not so where the kernel has failed to read it.
func (j *judge) unanswered(p *discover.Port) bool {
	if p.State != 0 {
		return false
	}
	return j.Scope != sweep.LocalHost || j.Reading(p) != nil ||
		slices.ContainsFunc(j.Fabric.Gaps, func(g discover.Gap) bool { return g.At == p.ID() })
}

// checkIdleRail judges a local rail that is not Active, when nobody has said how many are needed.
func (j *judge) checkIdleRail(r rail) {
	p := r[0]
	switch {
	case r.state() == 0:
		j.add(about(p, Critical, CheckUnread, "%v cannot be read", p), advice{cause: "The adapter or its driver has failed.", action: "Look for its errors in dmesg."})
	case r.state() == smp.Down && j.HadCable(p.ID()):
		j.add(about(p, Critical, CheckState, "%v is down, though it has had a link", p), cableOut)
	}
}
