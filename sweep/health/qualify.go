package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// checkHostsPresent reports the hosts that were asked about and are not on the fabric.
func (j *judge) checkHostsPresent(pl *plan) {
	if len(j.hosts) == 0 && j.Scope == sweep.LocalHost {
		j.add(Finding{Severity: Critical, Check: CheckMissing, Message: "this host has no InfiniBand port"},
			advice{cause: "The adapter has failed, or its driver is not loaded.", action: "Look for the adapter in lspci and dmesg."})
	}
	j.checkAbsentHosts(pl, j.Absent)
}

// A host is the adapters that share a short name.
type host struct {
	name     string
	ports    []*discover.Port
	required setting[int]
	active   int
}

func (j *judge) groupHosts() {
	byName := map[string]*host{}
	j.hostOf = map[mad.GUID]*host{}
	for _, n := range j.Fabric.Nodes {
		if !n.IsHost() || len(n.Ports) == 0 {
			continue
		}
		key := cmp.Or(target.ShortName(n), n.GUID.String())
		if j.Scope == sweep.LocalHost {
			if key = ""; !slices.Contains(j.Local, n.GUID) {
				continue // the other host of a pair cabled back to back
			}
		}
		h := byName[key]
		if h == nil {
			h = &host{name: cmp.Or(target.ShortName(n), n.Name())}
			byName[key] = h
		}
		j.hostOf[n.GUID] = h
		for _, p := range n.Ports {
			if h.ports = append(h.ports, p); p.State == smp.Active {
				h.active++
			}
			// An override that matches any of its cables holds for the host.
			if r := j.rules(p); !h.required.given || r.ports != j.thresholds.base.ports {
				h.required = r.ports
			}
		}
		if j.Scope == sweep.LocalHost || j.inScope(n) {
			j.hosts = append(j.hosts, h)
		}
	}
	slices.SortStableFunc(j.hosts, func(a, b *host) int { return a.ports[0].ID().Compare(b.ports[0].ID()) })
	j.hosts = slices.Compact(j.hosts)
}

// hasSparePorts reports whether p's host has all that it needs without p.
func (j *judge) hasSparePorts(p *discover.Port) bool {
	h := j.hostOf[p.Node.GUID]
	if h == nil {
		return false
	}
	others := h.active
	if p.State == smp.Active {
		others--
	}
	return h.required.on && others >= h.required.value
}

func (j *judge) checkHost(h *host) {
	down := advice{cause: "A cable is out or dead, or a port is disabled.", action: "Check the cables, and the ports' states in ibsweep local."}
	var inactive []string
	silence, excused := j.silenceOfHost(h.name), 0
	for _, p := range h.ports {
		if p.State == smp.Active {
			continue
		}
		if text := j.silenced[p.ID()]; text != "" {
			if excused++; h.active+excused >= max(h.required.value, 1) {
				silence = text
			}
		}
		state := "unreadable"
		if p.State != 0 {
			state = p.State.String()
		}
		inactive = append(inactive, fmt.Sprintf("%v is %s", p, state))
		switch {
		case h.required.on || j.Scope != sweep.LocalHost:
		case p.State == 0 && j.Reading(p) == nil:
			j.add(about(p, Critical, CheckUnread, "%v cannot be read", p), advice{cause: "The adapter or its driver has failed.", action: "Look for its errors in dmesg."})
		case p.State == smp.Down && j.HadCable(p.ID()):
			j.add(about(p, Critical, CheckState, "%v is down, though it has had a link", p), down)
		}
	}
	f := Finding{Severity: Critical, Check: CheckState, At: End{GUID: h.ports[0].Node.GUID, Name: h.name}, Hosts: hostNames(h.ports[0].Node)}
	switch {
	case h.required.on && h.active < h.required.value:
		f.Message = fmt.Sprintf("%s has %d of %d required ports Active", h.name, h.active, h.required.value)
	case !h.required.on && !slices.ContainsFunc(h.ports, func(p *discover.Port) bool { return p.State != smp.Down }):
		f.Message = h.name + " has no port with a link"
	default:
		j.checked(aspect{check: CheckState}, f.At.ID())
		j.checked(aspect{check: CheckUnreachable}, f.At.ID())
		return
	}
	if inactive != nil {
		f.Message += ": " + list(inactive)
	}
	// From afar, a port that was not seen may be behind a silent switch or on another subnet.
	if j.Scope != sweep.LocalHost && (!j.Fabric.Complete() || len(j.Unswept) > 0 || j.unmanaged()) {
		f.Severity, f.Check, silence = Unknown, CheckUnreachable, ""
		down = advice{cause: "Its other ports may be where this sweep could not see.", action: "Run ibsweep qualify on the host itself."}
	}
	j.addUnless(silence, f, down)
}

func (j *judge) checkAbsentHosts(pl *plan, names []string) {
	var expected *target.Index
	if pl != nil && len(names) > 0 {
		expected = target.NewIndex(pl.want)
	}
	for _, name := range names {
		if j.ctx.Err() != nil {
			return
		}
		f := Finding{At: End{Name: smp.Printable(name)}}
		proved := j.Fabric.Complete() && !j.blind()
		if expected != nil {
			if found := matches(j.ctx, expected, []string{name}); found != nil {
				f.At.GUID = found[0].Node.GUID
				proved = proved || !slices.ContainsFunc(found, func(m target.Match) bool { return !pl.proved[m.Node] })
			}
		}
		if !proved {
			f.Severity, f.Check, f.Message = Unknown, CheckUnreachable, f.At.Name+" was not found, but part of the fabric could not be seen"
			j.add(f, advice{cause: "It may be behind a switch that does not answer.", action: "Run ibsweep sweep to see what is silent."})
			continue
		}
		f.Severity, f.Check, f.Message = Critical, CheckMissing, f.At.Name+" is not on the fabric"
		if host := target.HostOf(name); host != "" {
			f.Hosts = []string{host}
		}
		j.addUnless(j.silenceOfHost(name), f, advice{
			cause:  "It is switched off, its cable is out, or its adapter's description does not carry its name.",
			action: "Check its power and its cable, and that rdma-ndd runs on it.",
		})
	}
}
