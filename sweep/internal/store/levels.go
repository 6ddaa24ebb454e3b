package store

import (
	"fmt"
	"math"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/internal/archive"
)

// How far a level must move from the last recorded one to be recorded again.
const (
	lightStep = 0.5 // dB
	rateStep  = 3   // times
)

// shortestRate is the shortest interval, by the device's clock, that gives a meaningful rate.
const shortestRate = time.Minute

// A levelRecorder compares one cable end's physical readings with those on record.
type levelRecorder struct {
	archive.Levels
	tx      *archive.Tx
	about   history.Event
	changed bool
}

// recordLevels records a changed module at p, and the error rates and light levels that have moved.
func recordLevels(tx *archive.Tx, p *discover.Port, s *sweep.Snapshot) {
	r := levelRecorder{tx: tx, about: history.Event{Time: s.Time, At: health.EndOf(p), Peer: health.EndOf(p.Peer)}}
	r.Levels, _ = tx.LastLevels(p.ID())
	if r.Values == nil {
		r.Values = map[string]float64{}
	}
	phy := s.Reading(p).PHY
	if phy.Module != nil {
		r.module(phy.Module)
	}
	if light := s.Light(p); light != nil {
		r.light(*light, phy.Module)
	}
	if p.Cabled() {
		r.rates(phy.Counts, s.Prior.Samples[p.ID()])
	}
	if r.changed {
		tx.SetLevels(r.about.At, r.Levels)
	}
}

func (r *levelRecorder) module(m *mlx.Module) {
	described := m.Part + " " + m.Firmware
	if m.Serial == "" || m.Serial == r.Serial && described == r.Module {
		return
	}
	if r.Serial != "" && r.Serial != m.Serial {
		e := r.about
		e.Kind, e.Serial = history.Module, m.Serial
		e.Message = fmt.Sprintf("the module is now %v; it was serial %s", m, r.Serial)
		r.tx.Add(e)
	}
	r.tx.SetModule(r.about.At, m, r.about.Time)
	r.Serial, r.Module, r.changed = m.Serial, described, true
}

func (r *levelRecorder) light(light sweep.Light, m *mlx.Module) {
	for i, power := range light.RxPower {
		key := fmt.Sprint("rx_power/", light.Slots[i])
		last, known := r.Values[key]
		if known && math.Abs(power-last) < lightStep {
			continue
		}
		r.Values[key], r.changed = power, true
		switch {
		case !known:
		case m.Mapped:
			lane := m.Lane(i)
			r.add("rx_power", &lane, power, fmt.Sprintf("lane %d receives %.1f dBm, from %.1f", lane, power, last))
		default:
			r.add("rx_power", nil, power, fmt.Sprintf("the module's lane %d receives %.1f dBm, from %.1f", light.Slots[i], power, last))
		}
	}
}

// rates takes the interval since the newest sample that is old enough for a rate to mean something.
func (r *levelRecorder) rates(counts mlx.Counts, samples []sweep.Sample) {
	passed := counts
	for _, old := range samples {
		if old.PHY != (mlx.Counts{}) && r.about.Time.Sub(old.Time) >= BaselineAge {
			passed, _ = counts.Since(old.PHY)
		}
	}
	if passed.Bits == 0 || passed.Time < shortestRate {
		return
	}
	for _, count := range []struct {
		metric string
		errors uint64
	}{{"raw_ber", passed.Raw}, {"effective_ber", passed.Effective}, {"symbol_ber", passed.Symbol}} {
		rate := passed.Rate(count.errors)
		last, known := r.Values[count.metric]
		if rate <= last*rateStep && rate >= last/rateStep {
			continue
		}
		r.Values[count.metric], r.changed = rate, true
		// Every link has raw errors, so only a change in their rate is recorded.
		if known || count.metric != "raw_ber" {
			r.add(count.metric, nil, rate, fmt.Sprintf("%s is %.2g, from %.2g", count.metric, rate, last))
		}
	}
}

func (r *levelRecorder) add(metric string, lane *int, value float64, message string) {
	e := r.about
	e.Kind, e.Metric, e.Lane = history.Level, metric, lane
	e.Reading, e.Message = &value, message
	r.tx.Add(e)
}
