package sweep

import (
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// The registers count bits, and errors come in bursts: a codeword that cannot be
// corrected has 16 or more bad symbols, which is some 30 bits.
const (
	BitsPerBurst = 100.0 / 3
	// FewestBitErrors are three bursts. One or two say little about the next hour.
	FewestBitErrors = 100
)

// BitErrors are the bits that a port received over some time, and the errors among them.
type BitErrors struct {
	Time      time.Duration // by the device's clock
	Bits      float64       // never zero
	Raw       uint64        // before forward error correction
	Effective uint64        // left after it
	Symbol    uint64        // left after retransmission too

	// Interval is set if the counts are since an earlier reading, rather than since
	// the device last cleared them.
	Interval bool
}

// Rate returns the bit error rate of one of b's counts.
func (b BitErrors) Rate(errors uint64) float64 { return float64(errors) / b.Bits }

// BitErrors returns a port's counts since its baseline or, without one, since its
// last clear. A very recent baseline could hide earlier errors, so it is used only
// if it gives a higher rate than the long-term average.
func (s *Snapshot) BitErrors(id discover.PortID) (BitErrors, bool) {
	now := s.counts(id)
	total, ok := s.bitErrors(id, now)
	i := s.bitBaseline(id)
	if !ok || i < 0 {
		return total, ok
	}
	base := s.Prior.Samples[id][i]
	recent, ok := s.bitErrorsSince(id, base.PHY, base.Time)
	// A short wait cannot refute a rate that would have brought hardly any errors in it.
	tooShort := total.Symbol >= FewestBitErrors && recent.Time < time.Hour && recent.Bits*total.Rate(total.Symbol) < FewestBitErrors
	young := !base.Fresh && (tooShort || max(s.Time.Sub(base.Time).Abs(), now.Time-base.PHY.Time) < s.Prior.MinAge)
	if !ok && base.Fresh && now == base.PHY {
		return BitErrors{}, false // No bits have been received since the old errors were set aside.
	}
	if !ok || young && !recent.worseThan(total) {
		return total, true
	}
	return recent, true
}

// ModuleChanged reports whether the module at either end of a port's cable is another than at the baseline.
func (s *Snapshot) ModuleChanged(id discover.PortID) bool {
	return s.atEitherEnd(id, func(end discover.PortID) bool {
		i := s.Prior.baseline(end, s.Time, func(old Sample) bool { return old.Serial != "" })
		serial := s.Readings[end].serial()
		return i >= 0 && serial != "" && serial != s.Prior.Samples[end][i].Serial
	})
}

func (s *Snapshot) bitBaseline(id discover.PortID) int {
	return s.Prior.baseline(id, s.Time, func(old Sample) bool { return old.PHY != (mlx.Counts{}) })
}

// Disturbed reports whether a port's link dropped, or a module was changed, since the baseline of its bit errors.
func (s *Snapshot) Disturbed(id discover.PortID) bool {
	if s.bitBaseline(id) < 0 {
		return false
	}
	return s.ModuleChanged(id) || s.atEitherEnd(id, func(end discover.PortID) bool {
		drops, _ := s.Change(end, pma.LinkDownedCounter)
		return drops.Increase > 0 || drops.WasDown
	})
}

func (s *Snapshot) atEitherEnd(id discover.PortID, is func(discover.PortID) bool) bool {
	p := s.Fabric.Port(id)
	return is(id) || p != nil && p.Peer != nil && is(p.Peer.ID())
}

// serial returns the serial number of the port's module, or "".
func (r *Reading) serial() string {
	if r == nil || r.PHY == nil || r.PHY.Module == nil {
		return ""
	}
	return r.PHY.Module.Serial
}

// worseThan compares the rates of the most serious kind of error that either has.
func (b BitErrors) worseThan(other BitErrors) bool {
	const fewest = FewestBitErrors
	switch {
	case other.Symbol >= fewest:
		return b.Symbol >= fewest && b.Rate(b.Symbol) > 2*other.Rate(other.Symbol)
	case b.Effective >= fewest:
		return b.Rate(b.Effective) > 2*other.Rate(other.Effective)
	}
	return b.Rate(b.Raw) > 2*other.Rate(other.Raw)
}

func (s *Snapshot) counts(id discover.PortID) mlx.Counts {
	if r := s.Readings[id]; r != nil && r.PHY != nil {
		return r.PHY.Counts
	}
	return mlx.Counts{}
}

func (s *Snapshot) bitErrorsSince(id discover.PortID, earlier mlx.Counts, then time.Time) (BitErrors, bool) {
	now := s.counts(id)
	passed, cleared := now.Since(earlier)
	// After a clear the counts may have passed their old values again, but the time
	// since the clear is then shorter than the age of the earlier reading.
	if now.Time < s.Time.Sub(then) {
		passed, cleared = now, true
	}
	b, ok := s.bitErrors(id, passed)
	b.Interval = !cleared
	return b, ok
}

func (s *Snapshot) bitErrors(id discover.PortID, c mlx.Counts) (BitErrors, bool) {
	const coding = 1.0625 // bits on the wire for each of payload, from HDR on
	b := BitErrors{Time: c.Time, Bits: float64(c.Bits), Raw: c.Raw, Effective: c.Effective, Symbol: c.Symbol}
	if p := s.Fabric.Port(id); p != nil {
		// The device's bit counter overflows after 502 days at NDR. After that, go by the elapsed time.
		byTime := p.LinkRate().BytesPerSecond() * 8 * coding * c.Time.Seconds()
		if byTime >= 1<<64 || c.Bits == 0 {
			b.Bits = byTime
		}
	}
	return b, b.Bits > 0
}
