package mad

import "errors"

// Attributes of the Mellanox class.
const (
	attrRegister      AttrID = 0x0051 // the register follows a block number
	attrCounterGroups AttrID = 0x0091 // it only chooses what two counters count
	attrRegisterTLV   AttrID = 0xff52 // it follows an operation, in the vendor class or an SMP
)

// Where a register's envelope begins, in bytes from the start of the attribute.
const (
	vendorKeySize = 8
	blockSize     = 4
)

var (
	tlvs = MustLayout(`OperationType:5 OperationWords:11 -:16 RegisterID:16 -:1 OperationMethod:7 -:8 -:64 RegisterType:5 -:27`)

	fOperationType   = tlvs.Field("OperationType")
	fOperationWords  = tlvs.Field("OperationWords")
	fOperationMethod = tlvs.Field("OperationMethod")
	fRegisterID      = tlvs.Field("RegisterID")
	fRegisterType    = tlvs.Field("RegisterType")

	// Counter registers keep their clear bit here. The others that are read have a reserved bit.
	fClear = MustLayout(`-:32 Clear:1`).Field("Clear")
	// The temperature register, MTMP, has a bit that resets its peak.
	fResetPeak = MustLayout(`-:65 mtr:1`).Field("mtr")
)

const temperatureRegister = 0x900a

// What the TLVs of a read hold.
const (
	tlvOperation      = 1
	tlvOperationWords = 4
	tlvQuery          = 1
	tlvRegister       = 3
	tlvsSize          = 20
)

var (
	errVendorWrite   = errors.New("the vendor class is read-only here")
	errRegisterWrite = errors.New("registers are read-only here")
	errRegisterClear = errors.New("a register's clear bit is never sent")
)

// checkRegister refuses a request that could change a chip: a write can unmap
// a port or reset the device, and one bit makes a Get clear a link's error rates or a chip's peak temperature.
func (r *Request) checkRegister() error {
	vendor := r.Class == ClassMellanox
	selectsCounters := r.Method == Set && r.Attr == attrCounterGroups
	if vendor && r.Method != Get && !selectsCounters {
		return errVendorWrite
	}
	inBlocks := vendor && r.Attr == attrRegister
	inTLVs := (vendor || r.Class.IsSMP()) && r.Attr == attrRegisterTLV
	if r.Method != Get && inTLVs {
		return errRegisterWrite
	}
	if !inBlocks && !inTLVs {
		return nil
	}
	var padded [Size]byte
	copy(padded[:], r.Data)
	envelope := padded[:]
	if vendor {
		envelope = envelope[vendorKeySize:]
	}
	register, id := envelope[blockSize:], uint64(uint16(r.Modifier))
	if inTLVs {
		if !isQuery(envelope) {
			return errRegisterWrite
		}
		register, id = envelope[tlvsSize:], fRegisterID.Get(envelope)
	}
	if fClear.Get(register) != 0 || id == temperatureRegister && fResetPeak.Get(register) != 0 {
		return errRegisterClear
	}
	return nil
}

// isQuery reports whether TLVs ask for a read, with the register right after
// the operation. Any other arrangement could hide its clear bit elsewhere.
func isQuery(envelope []byte) bool {
	return fOperationType.Get(envelope) == tlvOperation && fOperationWords.Get(envelope) == tlvOperationWords &&
		fOperationMethod.Get(envelope) == tlvQuery && fRegisterType.Get(envelope) == tlvRegister
}
