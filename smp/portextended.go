package smp

import (
	"context"

	"github.com/ibsweep/ibsweep/mad"
)

var mlnxExtPortInfo = mad.MustLayout(`-:24 StateChangeEnable:8 -:24 LinkSpeedSupported:8
	-:24 LinkSpeedEnabled:8 -:24 LinkSpeedActive:8`)

// MlnxExtPortInfo is the vendor attribute that tells FDR10 from QDR.
type MlnxExtPortInfo [64]byte

// GetMlnxExtPortInfo reads MlnxExtPortInfo.
func GetMlnxExtPortInfo(ctx context.Context, c *mad.Client, to mad.Route, port mad.PortNum) (MlnxExtPortInfo, error) {
	return Get(ctx, c, to, AttrMlnxExtPortInfo, uint32(port))
}

// Layout returns the attribute's fields.
func (MlnxExtPortInfo) Layout() mad.Layout { return mlnxExtPortInfo }

// WithMlnx returns l with what m says about FDR10.
func (l Link) WithMlnx(m MlnxExtPortInfo) Link {
	get := func(name string) Speeds { return tierMlnx.decode(mlnxExtPortInfo.Field(name).Get(m[:])) }
	l.SpeedsEnabled |= get("LinkSpeedEnabled")
	l.SpeedsSupported |= get("LinkSpeedSupported")
	if l.Speed == QDR && get("LinkSpeedActive") != 0 {
		l.Speed = FDR10
	}
	return l
}

var portInfoExtended = mad.MustLayout(`CapMask:32 FECModeActive:16
	FDRFECModeSupported:16 FDRFECModeEnabled:16 EDRFECModeSupported:16 EDRFECModeEnabled:16
	HDRFECModeSupported:16 HDRFECModeEnabled:16 NDRFECModeSupported:16 NDRFECModeEnabled:16`)

// PortInfoExtended holds a port's forward error correction modes.
type PortInfoExtended [64]byte

// GetPortInfoExtended reads PortInfoExtended, which needs [CapPortInfoExtended].
func GetPortInfoExtended(ctx context.Context, c *mad.Client, to mad.Route, port mad.PortNum) (PortInfoExtended, error) {
	return Get(ctx, c, to, AttrPortInfoExtended, uint32(port))
}

// Layout returns the attribute's fields.
func (PortInfoExtended) Layout() mad.Layout { return portInfoExtended }

// FEC returns the mode in use, if the port reports it.
func (p PortInfoExtended) FEC() (mode FECMode, ok bool) {
	return FECMode(min(portInfoExtended.Field("FECModeActive").Get(p[:]), 0xff)),
		portInfoExtended.Field("CapMask").Get(p[:])&1 != 0
}

// An FECMode is a kind of forward error correction.
type FECMode uint8

// The modes of forward error correction.
const (
	NoFEC FECMode = iota
	FireCode
	ReedSolomon
	LowLatencyReedSolomon
	ReedSolomon2
)

func (m FECMode) String() string {
	return nameOf([]string{"none", "Fire code", "Reed-Solomon", "low-latency Reed-Solomon", "Reed-Solomon (mode 4)"}, m)
}
