package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// A draft is a finding as a check reports it: the facts, the advice and the blame.
// The job's [Policy] and the wording make it a [Finding].
type draft struct {
	Finding
	advice advice

	blame    blame
	suspects []*discover.Node // the hosts among them are blamed
	hostName string           // or this host, which has no adapter on the fabric
	impact   impact

	// ownSilence says that the finding is about more than At and Peer, such as a whole host, so its check has set Silenced.
	ownSilence bool

	// explains lists the findings of other checks that are only symptoms of this one.
	// A finding is known by its own place, and by each node that it involves.
	explains []symptom
	involves []*discover.Node

	// queuesAt has the ports that traffic may be waiting for. A fault of one's cable takes this finding's place.
	queuesAt []*discover.Port
}

// A blame says whose fault a finding is.
type blame uint8

const (
	blameNobody  blame = iota // no host has been shown to be at fault
	blameOwnLink              // the host at an end of the cable, if there is one
	blameHost                 // the host itself
	blameShared               // hosts cannot be relied on, for a cause that may not be theirs
)

// An impact says what a fault means to a job on the hosts that it touches.
type impact uint8

const (
	degrades  impact = iota // as much as its severity says
	disables                // the host lacks a rail that it needs, or cannot show new errors
	harmless                // it is over, or only wants tidying up
	mayBeOver               // it may have been mended since, so it drains no host
)

// A symptom names a check's findings at one place, and about one counter if that is not zero.
type symptom struct {
	check   CheckName
	at      discover.PortID
	counter pma.Set
}

func symptomOf(f Finding) symptom {
	id := f.ID()
	return symptom{id.check, id.at, id.counter}
}

// onCable begins a finding about p's cable.
func onCable(p *discover.Port, severity Severity, a advice) draft {
	return draft{Finding: Finding{Severity: severity, At: EndOf(p), Peer: EndOf(p.Peer)}, advice: a}
}

// onOwnLink is onCable for a fault that makes the cable's host unfit.
func onOwnLink(p *discover.Port, severity Severity, a advice) draft {
	return onCable(p, severity, a).blamingLink(p)
}

// onNode begins a finding about a node as a whole.
func onNode(n *discover.Node, severity Severity, a advice) draft { return at(NodeEnd(n), severity, a) }

// onFabric begins a finding that has no place.
func onFabric(severity Severity, a advice) draft { return at(End{}, severity, a) }

func at(e End, severity Severity, a advice) draft {
	return draft{Finding: Finding{Severity: severity, At: e}, advice: a}
}

// of names the check that a shared result's finding belongs to.
func (d draft) of(check CheckName) draft {
	d.Check = check
	return d
}

// saying gives d a message that names its subject.
func (d draft) saying(format string, args ...any) draft {
	d.Message, d.Wording.Brief = fmt.Sprintf(format, args...), ""
	return d
}

// sayingOfBothEnds is saying for a message that names both ends of the cable.
func (d draft) sayingOfBothEnds(format string, args ...any) draft {
	d.Wording.NamesBothEnds = true
	return d.saying(format, args...)
}

// that gives d a message that begins with its subject: "leaf01 port 3 runs at 1x".
func (d draft) that(format string, args ...any) draft {
	d.Wording.Brief = fmt.Sprintf(format, args...)
	d.Message = d.At.String() + " " + d.Wording.Brief
	return d
}

// measuring gives d a message with its subject in the middle: "PortRcvErrors is 90 on leaf01 port 3 (limit 10)".
func (d draft) measuring(what, rest string) draft {
	d.Message, d.Wording.Brief = what+" on "+d.At.String()+" "+rest, what+" "+rest
	return d
}

func (d draft) blamingLink(p *discover.Port) draft {
	d.blame, d.suspects = blameOwnLink, []*discover.Node{p.Node, cmp.Or(p.Peer, p).Node}
	return d
}

// blamingHosts blames the hosts that have one of nodes as an adapter.
func (d draft) blamingHosts(nodes ...*discover.Node) draft {
	if slices.ContainsFunc(nodes, (*discover.Node).IsHost) {
		d.blame, d.suspects = blameHost, nodes
	}
	return d
}

// blamingNamed blames a host that has no adapter on the fabric. The name may be unknown.
func (d draft) blamingNamed(host string) draft {
	d.blame, d.hostName = blameHost, host
	return d
}

// blamesHost reports whether d holds a host at fault, whether or not its name is known.
func (d draft) blamesHost() bool {
	return d.blame == blameHost || d.blame == blameOwnLink && slices.ContainsFunc(d.suspects, (*discover.Node).IsHost)
}
