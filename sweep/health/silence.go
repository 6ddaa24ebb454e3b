package health

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

func (s silence) String() string {
	return strings.TrimSuffix("until "+s.until.Format(time.DateOnly)+": "+s.reason, ": ")
}

func (t *Thresholds) silencesAt(now time.Time) []silence {
	return slices.DeleteFunc(slices.Clone(t.orBuiltIn().silences), func(s silence) bool { return !now.Before(s.until.AddDate(0, 0, 1)) })
}

// Silenced returns the ports that a silence covers at the time of s, each with
// the silence's description. Port 0 stands for a whole node.
func Silenced(s *sweep.Snapshot, t *Thresholds) map[discover.PortID]string {
	return silencedPorts(context.Background(), s, t)
}

func silencedPorts(ctx context.Context, s *sweep.Snapshot, t *Thresholds) map[discover.PortID]string {
	silenced, rules := map[discover.PortID]string{}, t.silencesAt(s.Time)
	for _, f := range []*discover.Fabric{s.Prior.Cabling, s.Fabric} {
		if f == nil || len(rules) == 0 {
			continue
		}
		index := target.NewIndex(f)
		for _, rule := range rules {
			found, text := matches(ctx, index, rule.match), rule.String()
			for p := range cablesOf(found) {
				silenced[p.ID()] = text
			}
			for _, m := range found {
				if m.Port == nil || m.Node.Type != smp.Switch && len(m.Node.Ports) == 1 {
					silenced[discover.PortID{Node: m.Node.GUID}] = text
				}
			}
		}
	}
	return silenced
}

// silenceOf returns the silence that covers f's cable or node, or "".
func (j *judge) silenceOf(f Finding) string {
	if j.checks[f.Check].unsilenceable {
		return ""
	}
	return cmp.Or(j.silenced[f.At.ID()], j.silenced[f.Peer.ID()])
}

// silenceOfHost returns the silence that names a host as a whole, or "". One on
// a single adapter does not.
func (j *judge) silenceOfHost(name string) string {
	if j.silencedHosts == nil {
		j.silencedHosts = j.findSilencedHosts()
	}
	return j.silencedHosts[name]
}

// findSilencedHosts matches the silences against all the hosts' bare names at
// once, since there may be thousands of each.
func (j *judge) findSilencedHosts() map[string]string {
	silenced := map[string]string{}
	rules := j.thresholds.silencesAt(j.Time)
	if len(rules) == 0 {
		return silenced
	}
	var hosts []*discover.Node
	for _, name := range j.Absent {
		hosts = append(hosts, &discover.Node{Type: smp.CA, Description: name})
	}
	for _, h := range j.hosts {
		hosts = append(hosts, &discover.Node{Type: smp.CA, Description: h.name})
	}
	for i, n := range hosts {
		n.GUID = math.MaxUint64 - mad.GUID(i) // No silence names these.
	}
	index := target.NewIndex(discover.NewFabric(hosts))
	for _, rule := range slices.Backward(rules) {
		text := rule.String()
		for _, m := range matches(j.ctx, index, rule.match) {
			silenced[m.Node.Description] = text
		}
	}
	return silenced
}
