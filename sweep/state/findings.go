package state

import (
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// staleAfter is how long a finding stays open while no sweep can see its subject.
const staleAfter = 30 * day

type openFinding struct {
	Finding  health.Finding `json:"finding"`
	LastSeen time.Time      `json:"last_seen"`
}

type findingKey struct {
	check   health.Check
	at      discover.PortID
	name    string // of a host that has no GUID
	counter pma.Set
}

func keyOf(f health.Finding) findingKey {
	key := findingKey{check: f.Check, at: f.At.ID()}
	if f.At.GUID == 0 {
		key.name = f.At.Name
	}
	if f.Counter != nil {
		key.counter = pma.Of(*f.Counter)
	}
	return key
}

// Track marks each finding of v as new or says since when it has been failing,
// and adds those that have resolved.
func (m *Memory) Track(s *sweep.Snapshot, v *health.Verdict) {
	since := map[findingKey]time.Time{}
	for _, o := range m.open {
		since[keyOf(o.Finding)] = o.Finding.Since
	}
	var open []openFinding
	failing := map[findingKey]bool{}
	for i := range v.Findings {
		f := &v.Findings[i]
		if f.Severity == health.Info && f.Silenced == "" {
			continue
		}
		var known bool
		if f.Since, known = since[keyOf(*f)]; !known {
			f.Since, f.New = s.Time.Truncate(time.Second), true
		}
		failing[keyOf(*f)], open = true, append(open, openFinding{*f, s.Time})
	}
	for _, o := range m.open {
		switch f := o.Finding; {
		case failing[keyOf(f)]:
		case wouldShow(s, f):
			f.New, f.Hosts, f.Message = false, nil, smp.Printable(f.Message)
			v.Resolved = append(v.Resolved, f)
		case s.Time.Sub(o.LastSeen) < staleAfter:
			open = append(open, o)
		}
	}
	m.open = open
}

// wouldShow reports whether s saw enough to find f again, were it still so.
// What was not looked at has not resolved.
func wouldShow(s *sweep.Snapshot, f health.Finding) bool {
	read := func(p *discover.Port) bool { r := s.Reading(p); return r != nil && r.Unread == "" }
	n := s.Fabric.Node(f.At.GUID)
	switch {
	case f.At == health.End{}:
		return s.Scope == sweep.WholeFabric
	case n == nil:
		return false
	case f.Check == health.CheckFirmware:
		entry, asked := s.Inventory[n.GUID]
		return asked && entry.Unread == ""
	case f.At.Port == 0:
		return slices.ContainsFunc(n.Ports, read)
	}
	p := n.Port(f.At.Port)
	switch {
	case !read(p):
		return false
	case f.Counter != nil:
		return s.Reading(p).Values.Known().Has(*f.Counter)
	}
	// A cable that is now out, or whose other end is silent, has not been mended.
	return p.Peer != nil || f.Check == health.CheckUnreachable && !p.Cabled()
}
