package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/sweep"
)

// advice is a finding's likely cause and next action. An action that ends in a
// colon is followed by ibsweep's command, with the finding's subject as target.
type advice struct{ cause, action, command string }

// about begins a finding about p's cable.
func about(p *discover.Port, severity Severity, check Check, format string, args ...any) Finding {
	f := Finding{Severity: severity, Check: check, At: EndOf(p), Peer: EndOf(p.Peer), Message: fmt.Sprintf(format, args...)}
	nodes := []*discover.Node{p.Node}
	if p.Peer != nil {
		nodes = append(nodes, p.Peer.Node)
	}
	f.Hosts = hostNames(nodes...)
	return f
}

func hostNames(nodes ...*discover.Node) (names []string) {
	for _, n := range nodes {
		if !n.IsHost() {
			continue
		}
		if name := n.ShortName(); name != "" {
			name, _, _ = strings.Cut(name, ".") // Schedulers leave out the domain.
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// add adds f to the verdict, as Info if a silence covers its subject.
func (j *judge) add(f Finding, a advice) { j.addUnless(j.silenceOf(f), f, a) }

// addUnless adds f, as Info if silence is not empty.
func (j *judge) addUnless(silence string, f Finding, a advice) {
	if silence != "" {
		f.Silenced = silence
		f.Severity = Info
	}
	f.Subnet = j.subnetOf(f)
	if len(j.whole.Snapshot.Subnets) > 1 && f.Subnet != "" && f.At == (End{}) && j.Unreached == "" {
		f.Message = "on the subnet of " + f.Subnet + ", " + f.Message
	}
	f.Hosts = j.unfitHosts(f)
	f.Cause, f.Action = sentences(a.cause, j.describeCable(f)), a.action
	switch p := j.Fabric.Port(f.At.ID()); {
	case a.command == "" || j.findingsOnly:
	case j.Scope == sweep.LocalHost && p != nil && p.GUID == 0: // sysfs hid the GUIDs.
		f.Action += " ibsweep " + a.command + " on this host's adapter."
	default:
		f.Command = j.whole.command(a.command, f)
		f.Action += " " + f.Command
	}
	j.whole.Findings = append(j.whole.Findings, f)
}

// command returns the command line that follows f up, with the flags that it
// needs to reach f's subject and to watch what tripped.
func (j *judge) command(command string, f Finding) string {
	line := "ibsweep " + command + " " + j.target(f.At)
	if section := j.checks[f.Check].needs; command == "recheck" && section != "" {
		line += " --" + string(section)
	}
	if j.Snapshot.Subnets != nil {
		line += " --all-subnets"
	}
	return line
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

// note adds a remark that is no finding.
func (j *judge) note(format string, args ...any) {
	j.whole.Notes = append(j.whole.Notes, fmt.Sprintf(format, args...))
}
