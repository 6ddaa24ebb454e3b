package smp

import (
	"context"

	"github.com/ibsweep/ibsweep/mad"
)

// Adaptive says whether a switch may choose other ports than its linear forwarding table names.
type Adaptive string

// The states of adaptive routing.
const (
	AdaptiveUnknown Adaptive = ""
	AdaptiveOff     Adaptive = "off"
	AdaptiveOn      Adaptive = "on"
)

// These layouts come from declarations in NVIDIA's headers. No capture has confirmed them.
var (
	// AdaptiveOffered has the capability bits of adaptive routing and of its revision 1, in the first word.
	AdaptiveOffered = mad.MustLayout(`-:29 Adaptive:2`).Field("Adaptive")
	// AdaptiveInfo has the switches of adaptive routing, and of fast recovery, which goes round a link that is down.
	AdaptiveInfo = mad.MustLayout(`-:27 fr_enabled:1 -:3 ar_enabled:1`)
)

// CapabilitiesModifier asks [AttrMlnxGeneralInfo] for the capabilities.
const CapabilitiesModifier = 4

// GetAdaptive asks an NVIDIA switch. Any failure means unknown, never off.
func GetAdaptive(ctx context.Context, c *mad.Client, to mad.Route) (Adaptive, error) {
	capabilities, err := Get(ctx, c, to, AttrMlnxGeneralInfo, CapabilitiesModifier)
	if err != nil || capabilities == [64]byte{} {
		return AdaptiveUnknown, err
	}
	if AdaptiveOffered.Get(capabilities[:]) == 0 {
		return AdaptiveOff, nil
	}
	switch info, err := Get(ctx, c, to, AttrAdaptiveInfo, 0); {
	case err != nil:
		return AdaptiveUnknown, err
	case AdaptiveInfo.Field("ar_enabled").Get(info[:])|AdaptiveInfo.Field("fr_enabled").Get(info[:]) != 0:
		return AdaptiveOn, nil
	}
	return AdaptiveOff, nil
}
