package mad

import "fmt"

// Size is the length of a MAD in bytes.
const Size = 256

// A Class is a management class.
type Class uint8

// The management classes.
const (
	ClassSMP         Class = 0x01 // subnet management, routed by LID
	ClassSA          Class = 0x03
	ClassPerformance Class = 0x04
	ClassMellanox    Class = 0x0a
	ClassDirected    Class = 0x81 // subnet management, by directed route
)

// IsSMP reports whether the class travels on QP 0, without flow control.
func (c Class) IsSMP() bool { return c == ClassSMP || c == ClassDirected }

func (c Class) hasKey() bool { return c.IsSMP() || c == ClassMellanox }

// Version returns the class version that requests carry.
func (c Class) Version() uint8 {
	if c == ClassSA {
		return 2
	}
	return 1
}

// A Method is what a MAD asks for.
type Method uint8

// The methods of requests.
const (
	Get      Method = 0x01
	Set      Method = 0x02
	GetTable Method = 0x12
)

// An AttrID names an attribute within a class.
type AttrID uint16

// A Status is a node's answer to a request. All but zero are errors.
type Status uint16

// The statuses that all classes share.
const (
	StatusBusy              Status = 0x01
	StatusRedirect          Status = 0x02
	StatusBadVersion        Status = 0x04
	StatusUnsupportedMethod Status = 0x08
	StatusUnsupported       Status = 0x0c
	StatusBadValue          Status = 0x1c
)

var statusText = map[Status]string{
	StatusBusy:              "the node stayed busy",
	StatusRedirect:          "a redirection that cannot be followed",
	StatusBadVersion:        "class or version not supported",
	StatusUnsupportedMethod: "method not supported",
	StatusUnsupported:       "attribute not supported",
	StatusBadValue:          "bad field or modifier",
}

func (s Status) Error() string {
	text, ok := statusText[s]
	if !ok {
		text = "refused"
	}
	return fmt.Sprintf("%s (status 0x%04x)", text, uint16(s))
}

const commonHeader = `MadBaseVersion:8 MadMgmtClass:8 MadClassVersion:8 MadIsResponse:1 MadMethod:7
	MadStatus:16 -:16 MadTRID:64 MadAttr:16 -:16 MadModifier:32 `

var (
	header         = MustLayout(commonHeader)
	smpHeader      = MustLayout(commonHeader + `MadMkey:64`)
	directedHeader = MustLayout(`MadBaseVersion:8 MadMgmtClass:8 MadClassVersion:8 MadIsResponse:1 MadMethod:7
		DrSmpDirection:1 DrSmpStatus:15 DrSmpHopPtr:8 DrSmpHopCnt:8 MadTRID:64 MadAttr:16 -:16 MadModifier:32
		MadMkey:64 DrSmpSLID:16 DrSmpDLID:16 -:224 -:512 DrSmpPath:512 DrSmpRetPath:512`)
	saHeader = MustLayout(commonHeader + `RmppVers:8 RmppType:8 RmppResp:5 RmppFlags:3 RmppStatus:8
		RmppData1:32 RmppData2:32 SaSMkey:64 SaAttrOffs:16 -:16 SaCompMask:64`)

	fBaseVersion  = header.Field("MadBaseVersion")
	fClass        = header.Field("MadMgmtClass")
	fClassVersion = header.Field("MadClassVersion")
	fIsResponse   = header.Field("MadIsResponse")
	fMethod       = header.Field("MadMethod")
	fStatus       = header.Field("MadStatus")
	fTID          = header.Field("MadTRID")
	fAttr         = header.Field("MadAttr")
	fModifier     = header.Field("MadModifier")
	fKey          = smpHeader.Field("MadMkey") // the vendor class has its own in the same place
	fDrStatus     = directedHeader.Field("DrSmpStatus")
	fHopCount     = directedHeader.Field("DrSmpHopCnt")
	fDrSLID       = directedHeader.Field("DrSmpSLID")
	fDrDLID       = directedHeader.Field("DrSmpDLID")
	fPath         = directedHeader.Field("DrSmpPath")
	fComponents   = saHeader.Field("SaCompMask")
)

// headerSize is the part of a MAD that all classes share.
const headerSize = 24

// Header returns the layout of everything in the class's MADs but the attribute.
func (c Class) Header() Layout {
	switch c {
	case ClassDirected:
		return directedHeader
	case ClassSMP:
		return smpHeader
	case ClassSA:
		return saHeader
	}
	return header
}

func (c Class) dataOffset() int {
	switch c {
	case ClassSA:
		return 56
	case ClassMellanox:
		return headerSize
	}
	return 64
}

// A Packet is a MAD as it travels: [Size] bytes, but for a subnet
// administration table, which may be shorter or much longer.
type Packet []byte

// Class returns the management class.
func (p Packet) Class() Class { return Class(fClass.Get(p)) }

// Method returns the method, without the response bit.
func (p Packet) Method() Method { return Method(fMethod.Get(p)) }

// Attr returns the attribute's id.
func (p Packet) Attr() AttrID { return AttrID(fAttr.Get(p)) }

// Modifier returns the attribute modifier.
func (p Packet) Modifier() uint32 { return uint32(fModifier.Get(p)) }

// Status returns the status, without a directed route's direction bit.
func (p Packet) Status() Status {
	if p.Class() == ClassDirected {
		return Status(fDrStatus.Get(p))
	}
	return Status(fStatus.Get(p))
}

// Data returns the part of p that holds the attribute.
func (p Packet) Data() []byte {
	data := p[p.Class().dataOffset():]
	if p.Class().IsSMP() {
		return data[:64]
	}
	return data
}

// Path returns the route of a directed SMP.
func (p Packet) Path() Path { return Path{string(p.exits())} }

func (p Packet) exits() []byte {
	return fPath.Bytes(p)[1 : 1+min(fHopCount.Get(p), MaxHops)]
}

// tid returns the half of the transaction id that the kernel leaves alone.
func (p Packet) tid() uint32 { return uint32(fTID.Get(p)) }
