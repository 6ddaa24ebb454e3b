package mad

// AttrClassPortInfo is the id of [ClassPortInfo] in every class but subnet management.
const AttrClassPortInfo AttrID = 0x01

var (
	classPortInfo = MustLayout(`BaseVersion:8 ClassVersion:8 CapabilityMask:16 CapabilityMask2:27 RespTimeVal:5
		RedirectGID:128 RedirectTC:8 RedirectSL:4 RedirectFL:20 RedirectLID:16 RedirectPKey:16
		-:8 RedirectQP:24 RedirectQKey:32
		TrapGID:128 TrapTC:8 TrapSL:4 TrapFL:20 TrapLID:16 TrapPKey:16 TrapHL:8 TrapQP:24 TrapQKey:32`)

	fCapabilityMask  = classPortInfo.Field("CapabilityMask")
	fCapabilityMask2 = classPortInfo.Field("CapabilityMask2")
)

// ClassPortInfo describes a node's agent for one class.
type ClassPortInfo [72]byte

// Layout returns the attribute's fields.
func (ClassPortInfo) Layout() Layout { return classPortInfo }

// Capabilities returns the two capability masks, whose meaning depends on the class.
func (c ClassPortInfo) Capabilities() (mask uint16, mask2 uint32) {
	return uint16(fCapabilityMask.Get(c[:])), uint32(fCapabilityMask2.Get(c[:]))
}

// redirect returns where a redirected request goes next. Redirection by GID
// leaves the LID 0, and is not followed.
func (c ClassPortInfo) redirect(from Address) (Address, bool) {
	get := func(name string) uint64 { return classPortInfo.Field(name).Get(c[:]) }
	to := Address{
		LID:       LID(get("RedirectLID")),
		QP:        uint32(get("RedirectQP")),
		QKey:      uint32(get("RedirectQKey")),
		SL:        SL(get("RedirectSL")),
		PKeyIndex: from.PKeyIndex,
	}
	return to, to.LID.Unicast() && to.QP != 0
}
