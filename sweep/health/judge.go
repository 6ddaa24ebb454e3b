// Package health judges a snapshot against thresholds. It reads no file, no
// fabric and no clock, so the same snapshot always gets the same verdict.
package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

type judge struct {
	*sweep.Snapshot
	Verdict
	thresholds *Thresholds
	unadvised  bool // no commands, which need an index of all names

	qualifying bool
	hosts      []*host // those being qualified
	hostOf     map[*discover.Node]*host

	index      *target.Index             // built on first use
	overridden map[*discover.Port]*rules // ports that do not have the base rules
	silenced   map[discover.PortID]string
	explained  map[*discover.Port]bool // silent ports whose peer a finding names
}

// Judge returns the verdict on s. It is OK only if all that should have been
// read was read.
func Judge(s *sweep.Snapshot, t *Thresholds) Verdict {
	j := newJudge(s, t)
	j.checkCabling()
	j.checkPorts()
	j.checkFabric()
	j.checkFirmware()
	j.rankCongestion()
	return j.finish()
}

func newJudge(s *sweep.Snapshot, t *Thresholds) *judge {
	j := &judge{Snapshot: s, thresholds: t.orBuiltIn(), overridden: map[*discover.Port]*rules{}, explained: map[*discover.Port]bool{}}
	j.Notes, j.silenced = slices.Clone(s.Notes), Silenced(s, j.thresholds)
	if len(s.Unswept) > 0 {
		j.note("Not swept: this host also has %s, on another subnet. Choose one with --ca and --port.", list(s.Unswept))
	}
	for _, o := range j.thresholds.overrides {
		merged := map[*rules]*rules{} // ports that had the same rules share the result
		for p := range cablesOf(matches(j.names(), o.match)) {
			before := j.rules(p)
			if merged[before] == nil {
				merged[before] = new(o.over(*before))
			}
			j.overridden[p] = merged[before]
		}
	}
	return j
}

func (j *judge) names() *target.Index {
	if j.index == nil {
		j.index = target.NewIndex(j.Fabric)
	}
	return j.index
}

func matches(index *target.Index, targets []string) (found []target.Match) {
	for _, text := range targets {
		terms, _ := index.Find(text) // its syntax was checked when it was read
		for _, term := range terms {
			found = append(found, term.Matches...)
		}
	}
	return found
}

// cablesOf returns the ports that were matched, and their peers.
func cablesOf(found []target.Match) map[*discover.Port]bool {
	ports := map[*discover.Port]bool{}
	for _, m := range found {
		for _, p := range m.Ports() {
			if ports[p] = true; p.Peer != nil {
				ports[p.Peer] = true
			}
		}
	}
	return ports
}

func (j *judge) rules(p *discover.Port) *rules {
	if r := j.overridden[p]; r != nil {
		return r
	}
	return &j.thresholds.base
}

func (j *judge) note(format string, args ...any) {
	j.Notes = append(j.Notes, fmt.Sprintf(format, args...))
}

// advice is a finding's likely cause and next action. An action that ends in a
// colon is followed by ibsweep's command, with the finding's subject as target.
type advice struct{ cause, action, command string }

func (j *judge) add(f Finding, a advice) { j.addUnless(j.silenceOf(f), f, a) }

// addUnless adds f, as Info if there is a silence.
func (j *judge) addUnless(silence string, f Finding, a advice) {
	if f.Silenced = silence; silence != "" {
		f.Severity = Info
	}
	f.Cause, f.Action = a.cause, a.action
	switch p := j.Fabric.Port(f.At.ID()); {
	case a.command == "" || j.unadvised:
	case j.Scope == sweep.LocalHost && p != nil && p.GUID == 0: // sysfs hid the GUIDs
		f.Action += " ibsweep " + a.command + " on this host's adapter."
	default:
		f.Command = "ibsweep " + a.command + " " + j.target(f.At)
		f.Action += " " + f.Command
	}
	j.Findings = append(j.Findings, f)
}

func (j *judge) target(e End) string {
	text := e.GUID.String()
	// A name that is unique among one host's neighbours need not be so in the fabric.
	if n := j.Fabric.Node(e.GUID); n != nil && j.Scope != sweep.LocalHost {
		text = j.names().Shortest(n)
	}
	if e.Port != 0 {
		text += fmt.Sprintf("/%d", e.Port)
	}
	return text
}

// about begins a finding about p's cable.
func about(p *discover.Port, severity Severity, check Check, format string, args ...any) Finding {
	f := Finding{Severity: severity, Check: check, At: EndOf(p), Peer: EndOf(p.Peer), Message: fmt.Sprintf(format, args...)}
	if f.Hosts = hostNames(p.Node); p.Peer != nil {
		f.Hosts = hostNames(p.Node, p.Peer.Node)
	}
	return f
}

func hostNames(nodes ...*discover.Node) (names []string) {
	for _, n := range nodes {
		if !n.IsHost() {
			continue
		}
		if name := target.ShortName(n); name != "" {
			name, _, _ = strings.Cut(name, ".") // schedulers leave out the domain
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// list joins up to five items, and counts the rest.
func list[T any](items []T) string {
	const most = 5
	var texts []string
	for _, item := range items[:min(len(items), most)] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > most {
		texts = append(texts, fmt.Sprintf("%d more", len(items)-most))
	}
	if len(texts) < 2 {
		return strings.Join(texts, "")
	}
	return strings.Join(texts[:len(texts)-1], ", ") + " and " + texts[len(texts)-1]
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// checkPorts runs the checks that a sweep and a qualification share.
func (j *judge) checkPorts() {
	var cleared []*discover.Port
	for p := range j.Fabric.Ports() {
		r := j.Reading(p)
		if r == nil {
			continue
		}
		if j.checkCounters(p, r) {
			cleared = append(cleared, p)
		}
		if p.Cabled() && (j.Reading(p.Peer) == nil || p.ID().Compare(p.Peer.ID()) < 0) {
			j.checkLink(p)
		}
	}
	if cleared != nil {
		j.note("Someone else cleared counters since the baseline, on %s; they are judged from zero.", list(cleared))
	}
	j.checkUnread()
	j.checkGaps()
}

func (j *judge) finish() Verdict {
	j.Coverage = CoverageOf(j.Snapshot)
	for i, f := range j.Findings {
		if f.Severity > Info {
			j.Status = max(j.Status, f.Severity)
		}
		if f.Severity == Info || f.Severity == Unknown {
			j.Findings[i].Hosts = nil // not knowing is no reason to drain
		}
	}
	slices.SortFunc(j.Findings, Finding.compare)
	return j.Verdict
}

// CoverageOf counts what s holds.
func CoverageOf(s *sweep.Snapshot) (c Coverage) {
	byType := map[smp.NodeType]*int{smp.Switch: &c.Switches, smp.CA: &c.CAs, smp.Router: &c.Routers}
	for _, n := range s.Fabric.Nodes {
		*byType[n.Type]++
	}
	for range s.Fabric.Links() {
		c.Links++
	}
	for p := range s.Fabric.Ports() {
		if r := s.Reading(p); r != nil && p.Cabled() {
			if c.Ports++; r.Unread == "" {
				c.PortsRead++
			}
		}
	}
	return c
}
