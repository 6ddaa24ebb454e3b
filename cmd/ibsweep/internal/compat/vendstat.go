package compat

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
)

// Attributes of the Mellanox class that only this tool uses.
const (
	attrConfigSpace   mad.AttrID = 0x50 // never Set: that writes the chip's registers
	attrGroupInfo     mad.AttrID = 0x90
	attrGroupSelector mad.AttrID = 0x91
)

var (
	groupInfo     = mad.MustLayout(`-:88 Groups:8 Mask*54:32`)
	groupSelector = mad.MustLayout(`-:120 Group0:8 -:24 Group1:8`)
	configRecord  = mad.MustLayout(`Address:32 Data:32 Mask:32`)
)

type vendorQuery struct {
	*invocation
	lid  mad.LID
	port mad.PortNum
}

func vendstat(s *invocation) func([]string) error {
	s.declareAccess()
	kind := s.declareAddress()
	general := s.flags.BoolP("N", "N", false, "hardware and firmware")
	waits := s.flags.BoolP("w", "w", false, "PortXmitWait of an InfiniScale III")
	groups := s.flags.BoolP("i", "i", false, "the counter groups of an InfiniScale IV port")
	var selectors []uint8
	s.flags.FuncP("c", "c", "select what the two counter groups count, as `N,N`", func(text string) error {
		first, second, _ := strings.Cut(text, ",")
		a, errA := strconv.ParseUint(first, 10, 8)
		b, errB := strconv.ParseUint(second, 10, 8)
		if selectors = []uint8{uint8(a), uint8(b)}; errA != nil || errB != nil {
			return errors.New("want two numbers, such as 0,1")
		}
		return nil
	})
	return func(args []string) (err error) {
		q := vendorQuery{invocation: s}
		if len(args) > 1 {
			if q.port, err = number[mad.PortNum](args[1]); err != nil {
				return fmt.Errorf("the port: %w", err)
			}
		}
		if q.lid, err = s.destination(*kind, args); err != nil {
			return err
		}
		if len(args) == 0 {
			q.port = s.local.Number
		}
		// With -i and -c, a failed query is only a warning.
		switch {
		case *groups:
			return reword(q.printGroups(), 0, "")
		case selectors != nil:
			return reword(q.selectGroups(selectors[0], selectors[1]), 0, "")
		case !*general && !*waits:
			return failed(nil, "at least one of -N and -w must be specified")
		}
		return q.describe(*general, *waits)
	}
}

func (q vendorQuery) ask(method mad.Method, attr mad.AttrID, modifier uint32, data []byte) ([]byte, error) {
	reply, err := q.client.Do(q.ctx, mad.Request{To: mad.Route{LID: q.lid}, Class: mad.ClassMellanox, Method: method, Attr: attr, Modifier: modifier, Data: data})
	if err != nil {
		return nil, err
	}
	return reply.Data(), nil
}

func (q vendorQuery) printGroups() error {
	data, err := q.ask(mad.Get, attrGroupInfo, uint32(q.port), nil)
	if err != nil {
		return err
	}
	count, masks := int(groupInfo.Field("Groups").Get(data)), groupInfo[1:]
	q.printf("counter_group_info:\n%d counter groups\n", count)
	for i, f := range masks[:min(count, len(masks))] {
		q.printf("group%d mask %s\n", i, words{map[uint64]string{0: "0"}, "%#x"}.text(f.Get(data)))
	}
	return nil
}

func (q vendorQuery) selectGroups(first, second uint8) error {
	q.printf("counter_groups_config: configuring group0 %d group1 %d\n", first, second)
	data := make([]byte, mad.Size)
	groupSelector.Field("Group0").Set(data, uint64(first))
	groupSelector.Field("Group1").Set(data, uint64(second))
	_, err := q.ask(mad.Set, attrGroupSelector, uint32(q.port), data)
	return err
}

func (q vendorQuery) describe(general, waits bool) error {
	const deviceIS3 = 0xb924
	if _, err := q.ask(mad.Get, mad.AttrClassPortInfo, 0, nil); err != nil {
		return failed(err, "classportinfo query")
	}
	info, err := mlx.GetGeneralInfo(q.ctx, q.client, q.lid)
	if err != nil {
		return failed(err, "generalinfo query")
	}
	get := func(name string) uint64 { return info.Layout().Field(name).Get(info[:]) }
	if fw := info.Firmware(); general {
		q.printf("hw_dev_rev:  0x%04x\nhw_dev_id:   0x%04x\nhw_uptime:   0x%08x\n", fw.Revision, get("DeviceId"), fw.Uptime)
		q.printf("fw_version:  %02d.%02d.%02d\nfw_build_id: 0x%04x\n", fw.Version[0], fw.Version[1], fw.Version[2], get("BuildId"))
		q.printf("fw_date:     %02x/%02x/%04x\nfw_psid:     '%s'\n", get("Month"), get("Day"), get("Year"), fw.PSID)
		q.printf("fw_ini_ver:  %d\n", int32(get("IniFileVersion")))
		q.printf("sw_version:  %02d.%02d.%02d\n", get("SwMajor"), get("SwMinor"), get("SwSubMinor"))
	}
	switch {
	case !waits:
		return nil
	case get("DeviceId") != deviceIS3:
		return failed(nil, "Unsupported device ID 0x%x", get("DeviceId"))
	}
	q.warn("which register belongs to which port is inferred, not documented")
	if err := q.printWaits(1, 16); err != nil {
		return err
	}
	return q.printWaits(17, 8)
}

// printWaits reads count of an InfiniScale III's 24 PortXmitWait registers.
func (q vendorQuery) printWaits(first, count int) error {
	const (
		base, stride         = 0x10013c, 1 << 12
		recordsAt, recordLen = 8, 12
		byAddress            = 2 << 22
		ports                = 24
	)
	request := make([]byte, mad.Size)
	for i := range count {
		configRecord.Field("Address").Set(request[recordsAt+i*recordLen:], uint64(base+(first+i)*stride))
	}
	data, err := q.ask(mad.Get, attrConfigSpace, byAddress|uint32(count)<<16, request)
	if err != nil {
		return failed(err, "vendstat")
	}
	for i := range count {
		// Upstream calls the last eight registers ports 21 to 24 and 1 to 4.
		// This is the one rotation that agrees with it there.
		if wait := configRecord.Field("Data").Get(data[recordsAt+i*recordLen:]); wait != 0 {
			q.printf("Port %d: PortXmitWait 0x%x\n", (first+i+3)%ports+1, wait)
		}
	}
	return nil
}
