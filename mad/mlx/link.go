package mlx

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/internal/wire/prm"
)

// Counts reads the bits and errors that p has received since the last clear,
// and the raw errors of each lane.
func (a *Agent) Counts(ctx context.Context, p Port) (c Counts, laneErrors []uint64, err error) {
	r, err := a.read(ctx, prm.BitErrors, p)
	if err != nil {
		return Counts{}, nil, err
	}
	milliseconds := r.Get("time_since_last_clear")
	if milliseconds > math.MaxInt64/uint64(time.Millisecond) {
		return Counts{}, nil, fmt.Errorf("%s at LID %d: %w", r.Name, a.lid, ErrNonsense)
	}
	c = Counts{
		Time:      time.Duration(milliseconds) * time.Millisecond,
		Bits:      r.Get("phy_received_bits"),
		Effective: r.Get("phy_effective_errors"),
		Symbol:    r.Get("phy_symbol_errors"),
	}
	laneErrors = make([]uint64, min(p.Width, prm.Slots))
	for lane, count := range r.Lanes("phy_raw_errors_lane") {
		c.Raw += count
		if lane < len(laneErrors) {
			laneErrors[lane] = count
		}
	}
	// Some chips have only the total.
	if c.Raw == 0 {
		c.Raw, laneErrors = r.Get("phy_corrected_bits"), nil
	}
	return c, laneErrors, nil
}

// Diagnose reads the firmware's view of p's link. It leaves out the pages that
// the device lacks, and fails if that is the verdict itself.
func (a *Agent) Diagnose(ctx context.Context, p Port) (*Diagnosis, error) {
	r, err := a.read(ctx, prm.Troubleshooting, p)
	if err != nil {
		return nil, err
	}
	d := &Diagnosis{Status: LinkStatus(r.Get("monitor_opcode")), Message: text(r.Bytes("status_message"))}
	parts := []func(context.Context, Port, *Diagnosis) error{a.readLinkDown}
	if p.Width != 0 {
		parts = append(parts, a.readFEC, a.readHistogram, a.readRetransmissions)
	}
	for _, read := range parts {
		if err := read(ctx, p, d); err != nil && !refused(err) {
			return d, err
		}
	}
	return d, nil
}

func (a *Agent) readLinkDown(ctx context.Context, p Port, d *Diagnosis) error {
	r, err := a.read(ctx, prm.LinkDown, p)
	if err != nil {
		return err
	}
	d.Blame = Blame(r.Get("down_blame"))
	d.Reason = DownReason(r.Get("local_reason_opcode"))
	d.RemoteReason = DownReason(r.Get("remote_reason_opcode"))
	return nil
}

func (a *Agent) readFEC(ctx context.Context, p Port, d *Diagnosis) error {
	r, err := a.read(ctx, prm.Operation, p)
	if err == nil {
		d.FEC = nameOf(fecCodes, "mode", r.Get("fec_mode_active"))
	}
	return err
}

func (a *Agent) readHistogram(ctx context.Context, p Port, d *Diagnosis) error {
	bins, err := a.read(ctx, prm.Bins, p)
	if err != nil || bins.Get("active_hist_type") == 0 {
		return err
	}
	counts, err := a.read(ctx, prm.Histogram, p)
	if err != nil {
		return err
	}
	for i := range int(min(bins.Get("num_of_bins"), prm.RangedBins)) {
		d.Histogram = append(d.Histogram, Bin{
			Low:   uint8(bins.Item("low_val_", i)),
			High:  uint8(bins.Item("high_val_", i)),
			Count: counts.Item("hist", i),
		})
	}
	return nil
}

func (a *Agent) readRetransmissions(ctx context.Context, p Port, d *Diagnosis) error {
	r, err := a.read(ctx, prm.Retransmission, p)
	if err == nil {
		d.Retransmissions = r.Get("plr_xmit_retry_events")
	}
	return err
}

func nameOf(names []string, kind string, code uint64) string {
	if code < uint64(len(names)) {
		return names[code]
	}
	return fmt.Sprintf("%s %d", kind, code)
}

// text returns a device's text as printable ASCII, without its padding.
func text(field []byte) string {
	field, _, _ = bytes.Cut(bytes.TrimLeft(field, "\x00"), []byte{0})
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return ' '
		}
		return r
	}, string(field)))
}
