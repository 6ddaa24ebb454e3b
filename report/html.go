package report

import (
	"bufio"
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/report/internal/page"
)

func (r Report) html(b *bufio.Writer) error {
	s := r.Snapshot
	content := page.Content{
		Snapshot:     s,
		Verdict:      r.Verdict,
		Headline:     r.headline(),
		Facts:        []string{describeFabric(r.Verdict.Coverage, false), describeRun(s.Source, s.Time)},
		Managers:     r.managerLines(),
		Routing:      r.routingLine(),
		Past:         r.Past,
		Refresh:      r.Refresh,
		Stale:        r.Stale,
		CompareNames: compareNaturally,
		Traffic:      r.trafficText,
		Chassis:      r.chassisLines,
	}
	for _, e := range entries(r.alarms()) {
		content.Jobs = append(content.Jobs, e)
	}
	for i, subnet := range r.Verdict.Subnets {
		own := s.Subnets[i]
		summary := fmt.Sprintf("%s; read %d of %s", describeFabric(subnet.Coverage, false), subnet.Coverage.PortsRead, words.Count(subnet.Coverage.Ports, "port", "ports"))
		if own.Unreached != "" {
			summary = "not reached"
		}
		content.Subnets = append(content.Subnets, page.Subnet{Name: subnet.Source, Status: subnet.Status, Summary: summary, Fabric: own.Fabric})
	}
	return page.Write(b, content)
}

// trafficText says what a port that was read has carried, if that is known.
func (r Report) trafficText(p *discover.Port) string {
	values := r.Snapshot.Reading(p).Values
	if both := pma.Of(pma.PortXmitData, pma.PortRcvData); values.Known()&^values.Stuck()&both != both {
		return ""
	}
	sent, _ := values.Get(pma.PortXmitData)
	received, _ := values.Get(pma.PortRcvData)
	text := fmt.Sprintf("sent %s, received %s", size(4*float64(sent)), size(4*float64(received)))
	if share, ok := r.Snapshot.Utilisation(p); ok {
		text += fmt.Sprintf("\nsending at %.0f%% of its rate", 100*share)
	}
	if flow, _ := r.Snapshot.Flow(p); flow.Exact {
		text += fmt.Sprintf("\nstalled %.0f%% of the time", 100*flow.Stalled)
	}
	return text
}
