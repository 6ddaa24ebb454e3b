package store

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

var nights = flag.Int("nights", 365, "the length of BenchmarkYear")

// processorTime is steadier than the clock on a busy machine.
func processorTime(do func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	do()
	return used() - before
}

// BenchmarkYear records a year of 10,000 hosts and 20,000 cables. Each night a
// fresh 1% of the cables go over their limit, so each opens and resolves a finding.
// To be quick it judges only those, and keeps the baselines in memory.
func BenchmarkYear(b *testing.B) {
	lab := simtest.New(b, "fattree: {leaves: 250, spines: 50, hosts: 40, uplinks: 40}")
	for b.Loop() {
		dir := b.TempDir()
		wholeSweep := func() *sweep.Snapshot {
			m, err := Open(dir, FullSweep)
			check(b, err)
			defer m.Close()
			s := lab.Sweep(sweep.Options{Prior: m.Prior(), WantedOnly: true})
			m.Track(s, health.Examine(b.Context(), s, nil, health.Sweeping))
			check(b, m.Save(s))
			return s
		}
		first := wholeSweep()
		sweeping := processorTime(func() { wholeSweep() })
		recording := recordNights(b, dir, first)

		var events int
		asking := processorTime(func() {
			found, err := Events(dir, history.Query{Targets: []string{"leaf250/7"}})
			check(b, err)
			events = len(found)
		})
		info, err := os.Stat(filepath.Join(dir, historyFile))
		check(b, err)
		b.ReportMetric(float64(info.Size())/1e6, "MB")
		b.ReportMetric(float64(events), "events/cable")
		b.ReportMetric(asking.Seconds(), "s/query")
		b.ReportMetric(sweeping.Seconds(), "s/sweep")
		b.ReportMetric(recording.Seconds()/float64(*nights), "s/recording")
	}
}

// recordNights returns the time spent on the history, in reading it for advice and in adding to it.
func recordNights(b *testing.B, dir string, first *sweep.Snapshot) (spent time.Duration) {
	m, err := Open(dir, FullSweep)
	check(b, err)
	defer m.Close()
	m.Warn = func(err error) { b.Fatal(err) }
	cables := slices.Collect(first.Fabric.Links())
	random := rand.New(rand.NewPCG(1, 2))
	values := map[discover.PortID]pma.Values{}
	var faulty []*discover.Port
	for night := 1; night <= *nights; night++ {
		s := &sweep.Snapshot{Time: first.Time.Add(time.Duration(night) * day), Fabric: first.Fabric, Readings: map[discover.PortID]*sweep.Reading{}}
		s.Prior = sweep.Prior{MinAge: BaselineAge, Samples: map[discover.PortID][]sweep.Sample{}}
		read := func(p *discover.Port, errors uint64) {
			old := first.Reading(p).Values.With(values[p.ID()])
			s.Prior.Samples[p.ID()] = []sweep.Sample{{Time: s.Time.Add(-day), Values: old}}
			n, _ := old.Get(pma.SymbolErrorCounter)
			old.Put(pma.SymbolErrorCounter, n+errors, false)
			values[p.ID()], s.Readings[p.ID()] = old, &sweep.Reading{Values: old}
		}
		for _, p := range faulty {
			read(p, 0)
		}
		faulty = nil
		for _, i := range random.Perm(len(cables))[:len(cables)/100] {
			faulty = append(faulty, cables[i])
			read(cables[i], 11+random.Uint64N(1000))
		}
		v := health.Examine(b.Context(), s, nil, health.Sweeping)
		v.Findings = slices.DeleteFunc(v.Findings, func(f health.Finding) bool { return f.Check != health.CheckCounter })
		spent += processorTime(func() {
			m.Track(s, v)
			m.open, m.own.open = m.next, m.next
			check(b, m.record(s, m.own, nil, true))
		})
		if len(v.Findings) != len(faulty) {
			b.Fatalf("%d findings", len(v.Findings))
		}
	}
	return spent
}
