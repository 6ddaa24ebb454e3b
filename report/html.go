package report

import (
	"bufio"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/report/internal/page"
)

func (r Report) html(b *bufio.Writer) error {
	s := r.Snapshot
	content := page.Content{
		Snapshot: s,
		Verdict:  r.Verdict,
		Headline: r.headline(),
		Facts:    []string{censusOf(s.Fabric).String(), describeRun(s.Source, s.Time)},
		Counters: func(p *discover.Port) string { return r.portRow(p).text() },
	}
	for _, e := range entries(r.alarms()) {
		content.Jobs = append(content.Jobs, e)
	}
	return page.Write(b, content)
}
