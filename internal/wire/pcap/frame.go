package pcap

import (
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// envelope is the local route, base transport and datagram headers.
var envelope = mad.MustLayout(`VL:4 -:4 SL:4 -:2 NextHeader:2 DLID:16 -:5 Words:11 SLID:16
	OpCode:8 -:8 PKey:16 -:8 DestQP:24 -:32 QKey:32 -:8 SourceQP:24`)

const (
	envelopeSize = 28
	checksums    = 4 + 2
	commonHeader = 24
)

// frame returns p as it would be on the cable to or from remote, without keys.
func frame(remote mad.Address, inbound bool, p mad.Packet) []byte {
	const localTransport, datagramSend, defaultPKey, managementVL = 2, 0x64, 0xffff, 15
	b := make([]byte, envelopeSize+len(p)+checksums)
	set := func(name string, v uint64) { f := envelope.Field(name); f.Set(b, min(v, f.Max())) }
	set("SL", uint64(remote.SL))
	set("NextHeader", localTransport)
	set("Words", uint64(len(b)/4))
	set("OpCode", datagramSend)
	set("PKey", defaultPKey)
	set("QKey", uint64(remote.QKey))
	if remote.QP == 0 {
		set("VL", managementVL)
	}
	farLID, farQP, nearLID, nearQP := "DLID", "DestQP", "SLID", "SourceQP"
	if inbound {
		farLID, farQP, nearLID, nearQP = nearLID, nearQP, farLID, farQP
	}
	set(farLID, uint64(remote.LID))
	set(farQP, uint64(remote.QP))
	set(nearQP, uint64(min(remote.QP, 1)))
	if remote.LID == mad.Permissive {
		set(nearLID, uint64(mad.Permissive))
	}
	copy(b[envelopeSize:], p)
	blankKeys(b[envelopeSize:][:len(p)])
	return b
}

// blankKeys zeroes every place in p, which may be cut short, that can hold a key.
func blankKeys(p mad.Packet) {
	const (
		attrSMInfo     = 0x20
		attrNodeRecord = 0x11
		attrPathRecord = 0x35
	)
	if len(p) <= commonHeader {
		return
	}
	blank := func(from, to int) { clear(p[min(from, len(p)):min(to, len(p))]) }
	switch class, attr := p.Class(), p.Attr(); {
	case class.IsSMP():
		blank(24, 32) // M_Key
		switch attr {
		case smp.AttrPortInfo:
			blank(64, 72)
		case attrSMInfo:
			blank(72, 80)
		}
	case class == mad.ClassSA:
		blank(36, 44) // SM_Key
		// Several other records hold keys.
		if attr != attrNodeRecord && attr != attrPathRecord && attr != mad.AttrClassPortInfo {
			blank(56, len(p))
		}
	case class == mad.ClassMellanox:
		blank(24, 32)
	case class == mad.ClassPerformance:
		blank(24, 64)
	default: // perhaps a mangled SMP
		blank(24, len(p))
	}
}
