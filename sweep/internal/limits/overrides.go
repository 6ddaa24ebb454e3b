package limits

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// Ports has the rules of each port of one fabric.
type Ports struct {
	base       *Rules
	overridden map[discover.PortID]*Rules
	limited    map[*Rules]pma.Set
}

// ForPorts applies the overrides to a fabric. It calls index only if there are any.
func (t *Thresholds) ForPorts(ctx context.Context, index func() *target.Index) *Ports {
	t = t.orBuiltIn()
	ports := &Ports{&t.base, map[discover.PortID]*Rules{}, map[*Rules]pma.Set{&t.base: t.base.Limited()}}
	for _, o := range t.overrides {
		merged := map[*Rules]*Rules{} // Ports that had the same rules share the result.
		for p := range cablesOf(index().Matches(ctx, o.match...)) {
			before := ports.Rules(p)
			if merged[before] == nil {
				after := new(o.over(*before))
				merged[before] = after
				merged[after] = after // A port may come twice.
				ports.limited[after] = after.Limited()
			}
			ports.overridden[p.ID()] = merged[before]
		}
	}
	return ports
}

// Base returns the rules of a port that no override matches.
func (ports *Ports) Base() *Rules { return ports.base }

// Rules returns the limits that hold for p.
func (ports *Ports) Rules(p *discover.Port) *Rules {
	return cmp.Or(ports.overridden[p.ID()], ports.base)
}

// Limited returns the counters that have a limit on p.
func (ports *Ports) Limited(p *discover.Port) pma.Set { return ports.limited[ports.Rules(p)] }

// ForHost returns the rules of a host that is known only by its name.
func (t *Thresholds) ForHost(ctx context.Context, name string) Rules {
	t = t.orBuiltIn()
	rules, names := t.base, target.NewNames([]string{name})
	for _, o := range t.overrides {
		if names.Matching(ctx, o.match...) != nil {
			rules = o.over(rules)
		}
	}
	return rules
}

// Firmware returns the versions that overrides ask for. Unlike a limit, a version
// holds for the nodes that match, and not for the far ends of their cables.
func (t *Thresholds) Firmware(ctx context.Context, index func() *target.Index) map[*discover.Node]Setting[mlx.Version] {
	wanted := map[*discover.Node]Setting[mlx.Version]{}
	for _, o := range t.orBuiltIn().overrides {
		if o.firmware.Given {
			for _, m := range index().Matches(ctx, o.match...) {
				wanted[m.Node] = o.firmware
			}
		}
	}
	return wanted
}

// NamesFirmware reports whether any override asks for a version.
func (t *Thresholds) NamesFirmware() bool {
	return t != nil && slices.ContainsFunc(t.overrides, func(o override) bool { return o.firmware.On })
}

// NamesPartitions reports whether any override asks for a partition.
func (t *Thresholds) NamesPartitions() bool {
	return t != nil && slices.ContainsFunc(t.overrides, func(o override) bool { return o.Partitions.On })
}

// cablesOf yields the ports that were matched, and their peers.
func cablesOf(found []target.Match) iter.Seq[*discover.Port] {
	return func(yield func(*discover.Port) bool) {
		for _, m := range found {
			for _, p := range m.Ports() {
				if !yield(p) || p.Peer != nil && !yield(p.Peer) {
					return
				}
			}
		}
	}
}
