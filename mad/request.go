package mad

import (
	"bytes"
	"errors"
	"fmt"
	"time"
)

// A Route says where a request goes: to LID, or along Path if LID is 0.
type Route struct {
	LID  LID
	Path Path

	// Owner is the GUID of the port that the route is believed to reach. It
	// decides which key is sent. A LID needs none after [Client.SetOwners].
	Owner GUID

	// Probe marks a Path that ends at a node not yet known. Probes out of one
	// switch share a per-node window, and their silence is not taken for overload.
	Probe bool

	// Steer, if set, is called just before each transmission along a directed
	// route, with the number of those lost so far. It returns the path to take
	// now, or false to end the request with [ErrWithdrawn].
	Steer func(lost int) (Path, bool)
}

func (r Route) String() string {
	if r.LID != 0 {
		return fmt.Sprintf("LID %d", r.LID)
	}
	return "path " + r.Path.String()
}

// A Request is one question to one node.
type Request struct {
	To       Route
	Class    Class
	Method   Method
	Attr     AttrID
	Modifier uint32
	Data     []byte // the attribute, or its beginning

	Components uint64        // the component mask, for subnet administration
	Timeout    time.Duration // if longer than the Client's, replaces it
}

func (r *Request) check() error {
	switch {
	case r.Class.IsSMP() && r.Method != Get:
		return errors.New("subnet management is read-only here")
	case r.Class != ClassDirected && !r.To.LID.Unicast():
		return fmt.Errorf("LID %d addresses no port", r.To.LID)
	case r.To.Path.Hops() > MaxHops:
		return fmt.Errorf("a directed route has at most %d hops", MaxHops)
	}
	return r.checkRegister()
}

func (r *Request) encode(p Packet, tid uint32, key Key) Packet {
	clear(p)
	fBaseVersion.Set(p, 1)
	fClass.Set(p, uint64(r.Class))
	fClassVersion.Set(p, uint64(r.Class.Version()))
	fMethod.Set(p, uint64(r.Method))
	fTID.Set(p, uint64(tid))
	fAttr.Set(p, uint64(r.Attr))
	fModifier.Set(p, uint64(r.Modifier))
	copy(p.Data(), r.Data)
	if key != 0 && r.Class.hasKey() {
		fKey.Set(p, uint64(key))
	}
	switch r.Class {
	case ClassDirected:
		fHopCount.Set(p, uint64(r.To.Path.Hops()))
		fDrSLID.Set(p, uint64(Permissive))
		fDrDLID.Set(p, uint64(Permissive))
		copy(fPath.Bytes(p)[1:], r.To.Path.exits)
	case ClassSA:
		fComponents.Set(p, r.Components)
	}
	return p
}

// answers reports whether p, whose transaction id matches, is a whole reply to req.
func (p Packet) answers(req Packet) bool {
	class, method, least := req.Class(), req.Method(), Size
	if method == Set {
		method = Get
	}
	if class == ClassSA {
		least = class.dataOffset()
	}
	if len(p) < least || fIsResponse.Get(p) == 0 || p.Class() != class || p.Method() != method {
		return false
	}
	if p.Status() != 0 {
		return true // a refusal or redirection may name another attribute
	}
	if class == ClassDirected {
		// A reply keeps its outward route, which tells a mangled one from a sound one.
		// The hop pointer and the return path differ between devices. At zero hops
		// the local firmware fills a zeroed buffer, and nothing obliges it to echo.
		slid := LID(fDrSLID.Get(p))
		echoed := slid == Permissive || slid == 0 && len(req.exits()) == 0
		if !echoed || !bytes.Equal(p.exits(), req.exits()) {
			return false
		}
	}
	return p.Attr() == req.Attr()
}

// steer lets the route's owner change or withdraw it before a transmission.
func (r *Request) steer(lost int) error {
	if r.To.Steer == nil {
		return nil
	}
	path, wanted := r.To.Steer(lost)
	if !wanted {
		return ErrWithdrawn
	}
	r.To.Path = path
	return r.check()
}
