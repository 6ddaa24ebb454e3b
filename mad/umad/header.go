package umad

import (
	"encoding/binary"
	"time"

	"github.com/ibsweep/ibsweep/mad"
)

// The kernel's struct ib_user_mad_hdr, with the P_Key index. Its addresses are
// big-endian and the rest is in host order.
const (
	headerSize  = 64
	atAgent     = 0
	atStatus    = 4
	atTimeout   = 8
	atLength    = 16
	atQP        = 20
	atQKey      = 24
	atLID       = 28
	atSL        = 30
	atPKeyIndex = 56
)

// frame returns what one write hands to the kernel. It leaves retries at 0,
// since the client makes its own.
func frame(agent uint32, to mad.Address, p mad.Packet, timeout time.Duration) []byte {
	b := make([]byte, headerSize, headerSize+len(p))
	binary.NativeEndian.PutUint32(b[atAgent:], agent)
	// With a timeout of 0 the kernel throws the reply away.
	binary.NativeEndian.PutUint32(b[atTimeout:], uint32(max(timeout.Milliseconds(), 1)))
	binary.BigEndian.PutUint32(b[atQP:], to.QP)
	binary.BigEndian.PutUint32(b[atQKey:], to.QKey)
	binary.BigEndian.PutUint16(b[atLID:], uint16(to.LID))
	b[atSL] = byte(to.SL)
	binary.NativeEndian.PutUint16(b[atPKeyIndex:], to.PKeyIndex)
	return append(b, p...)
}

// A registration is the kernel's struct ib_user_mad_reg_req. With an empty
// method mask it receives only the replies to its own requests.
type registration struct {
	id      uint32
	_       [4]uint32 // method mask
	qp      uint8
	class   mad.Class
	version uint8
	_       [3]uint8 // OUI
	rmpp    uint8
}

func newRegistration(class mad.Class) *registration {
	r := &registration{class: class, version: class.Version()}
	if !class.IsSMP() {
		r.qp = 1
	}
	if class == mad.ClassSA {
		r.rmpp = 1 // the kernel reassembles tables
	}
	return r
}

// registerAgent both reads and writes, so its number is the same everywhere.
const registerAgent = 0xc01c1b01

// enablePKeyOn returns the number of ENABLE_PKEY. It has no argument, which
// POWER and MIPS encode differently.
func enablePKeyOn(arch string) uintptr {
	switch arch {
	case "ppc64", "ppc64le", "mips", "mipsle", "mips64", "mips64le":
		return 0x20001b03
	}
	return 0x00001b03
}
