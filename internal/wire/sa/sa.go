// Package sa asks subnet administration for path records: the service level
// that leads to each port, and the LID that belongs to a port GUID.
package sa

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
)

const (
	attrPathRecord mad.AttrID = 0x35
	recordSize                = 64
	statusNoRecord mad.Status = 0x0300

	// A table costs the SA much work, so it gets two long tries and no more.
	firstTry = 2 * time.Second
	timeout  = 5 * time.Second // ends before the second try, which is twice as long
)

// The bits of the component mask.
const (
	byDGID       = 1 << 2
	bySGID       = 1 << 3
	byReversible = 1 << 11
	byNumPath    = 1 << 12
)

var (
	pathRecord = mad.MustLayout(`-:64 DPrefix:64 DGUID:64 SPrefix:64 SGUID:64 DLID:16 SLID:16 -:40
		Reversible:1 NumPath:7 -:28 SL:4`)
	fStride = mad.ClassSA.Header().Field("SaAttrOffs")
)

// A Path leads from the local port to another.
type Path struct {
	GUID mad.GUID // of the port
	LID  mad.LID
	SL   mad.SL
}

// LocalPort asks c's own port what sysfs would say of it. A simulator has no sysfs.
func LocalPort(ctx context.Context, c *mad.Client) (umad.Port, error) {
	node, err := smp.GetNodeInfo(ctx, c, mad.Route{})
	if err != nil {
		return umad.Port{}, err
	}
	info, err := smp.GetPortInfo(ctx, c, mad.Route{}, node.LocalPort(), false)
	a := info.Address()
	return umad.Port{
		Number: node.LocalPort(), GUID: node.PortGUID(), Prefix: info.Layout().Field("GidPrefix").Get(info[:]),
		LID: a.LID, LMC: a.LMC, SMLID: a.SMLID, SMSL: a.SMSL,
	}, err
}

// UsePathSLs makes c reach each port on the service level that the SA gives for
// it. It is for a client whose default is SL 0, which stays in use after an error.
func UsePathSLs(ctx context.Context, c *mad.Client, from umad.Port) error {
	paths, err := ask(ctx, c, from, mad.GetTable, bySGID|byReversible|byNumPath, map[string]uint64{"Reversible": 1, "NumPath": 1})
	c.SetSL(from.SMLID, 0)
	if err != nil {
		return fmt.Errorf("the SA gave no path records: %w", err)
	}
	for _, p := range paths {
		c.SetSL(p.LID, p.SL)
	}
	return nil
}

// Resolve returns the path to the port with that GUID, and makes c use its service level.
func Resolve(ctx context.Context, c *mad.Client, from umad.Port, guid mad.GUID) (Path, error) {
	paths, err := ask(ctx, c, from, mad.Get, byDGID|bySGID, map[string]uint64{"DPrefix": from.Prefix, "DGUID": uint64(guid)})
	switch {
	case errors.Is(err, statusNoRecord):
		return Path{}, fmt.Errorf("the SA knows no port with GUID %v", guid)
	case err != nil:
		return Path{}, fmt.Errorf("the SA gave no path to %v: %w", guid, err)
	}
	c.SetSL(paths[0].LID, paths[0].SL)
	return paths[0], nil
}

// ask returns at least one path, or an error.
func ask(ctx context.Context, c *mad.Client, from umad.Port, method mad.Method, components uint64, fields map[string]uint64) ([]Path, error) {
	if !from.SMLID.Unicast() {
		return nil, errors.New("no subnet manager has set up the local port")
	}
	query := make([]byte, recordSize)
	fields["SPrefix"], fields["SGUID"] = from.Prefix, uint64(from.GUID)
	for name, v := range fields {
		pathRecord.Field(name).Set(query, v)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, mad.ErrTimeout)
	defer cancel()
	c.SetSL(from.SMLID, from.SMSL)
	reply, err := c.Do(ctx, mad.Request{
		To: mad.Route{LID: from.SMLID}, Class: mad.ClassSA, Method: method, Attr: attrPathRecord,
		Components: components, Data: query, Timeout: firstTry,
	})
	if err != nil {
		return nil, err
	}
	data, stride := reply.Data(), 8*int(fStride.Get(reply))
	if method == mad.Get {
		stride = mad.Size // one record, whatever follows it
	}
	fGUID, fLID, fSL := pathRecord.Field("DGUID"), pathRecord.Field("DLID"), pathRecord.Field("SL")
	var paths []Path
	for ; stride >= recordSize && len(data) >= recordSize; data = data[min(stride, len(data)):] {
		if lid := mad.LID(fLID.Get(data)); lid.Unicast() {
			paths = append(paths, Path{mad.GUID(fGUID.Get(data)), lid, mad.SL(fSL.Get(data))})
		}
	}
	if paths == nil {
		return nil, errors.New("its reply holds no path")
	}
	return paths, nil
}
