package compat

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// An smpQuery is one operation of smpquery on one node.
type smpQuery struct {
	*invocation
	operation string
	to        mad.Route
	address   string // as headings give it
	port      mad.PortNum
	extended  bool
}

var smpOperations = map[string]func(*smpQuery) error{
	"nodeinfo": (*smpQuery).nodeInfo, "ni": (*smpQuery).nodeInfo,
	"nodedesc": (*smpQuery).nodeDescription, "nd": (*smpQuery).nodeDescription,
	"switchinfo": (*smpQuery).switchInfo, "si": (*smpQuery).switchInfo,
	"portinfo": (*smpQuery).portInfo, "pi": (*smpQuery).portInfo,
	"portinfoextended": (*smpQuery).portInfoExtended, "pie": (*smpQuery).portInfoExtended,
	"mlnxextportinfo": (*smpQuery).mlnxExtPortInfo, "mepi": (*smpQuery).mlnxExtPortInfo,
	"pkeytable": (*smpQuery).pkeyTable, "pkeys": (*smpQuery).pkeyTable,
}

func smpquery(s *invocation) func([]string) error {
	q := &smpQuery{invocation: s}
	s.declareAccess()
	s.declareNameMap()
	kind := s.declareAddress()
	s.on("Direct", "D", "the address is a directed route", func() { *kind = byPath })
	s.flags.BoolVarP(&q.extended, "extended", "x", false, "tell the node that extended speeds are understood")
	return func(args []string) (err error) {
		if len(args) < 2 {
			return s.usage()
		}
		q.operation = args[0]
		run := smpOperations[strings.ToLower(q.operation)]
		if run == nil {
			return failed(fmt.Errorf("%s is not implemented by ibsweep", q.operation), "operation '%s' not supported", q.operation)
		}
		if len(args) > 2 {
			if q.port, err = number[mad.PortNum](args[2]); err != nil {
				return fmt.Errorf("the port: %w", err)
			}
		}
		if q.to, err = s.route(*kind, args[1]); err != nil {
			return err
		}
		q.address = addressText(q.to, args[1])
		return run(q)
	}
}

func (q *smpQuery) unanswered(err error, what string) error {
	return failed(err, "operation %s: %s query failed", q.operation, what)
}

var nodeInfoStyle = hexStyle("SystemGuid Guid PortGuid DevId Revision VendorId", style{
	"NodeType": words{counted("Channel Adapter", "Switch", "Router").of, "?(%d)?"}.one,
})

func (q *smpQuery) nodeInfo() error {
	info, err := smp.GetNodeInfo(q.ctx, q.client, q.to)
	if err != nil {
		return q.unanswered(err, "node info")
	}
	q.printf("# Node info: %s\n", q.address)
	q.dump(info.Layout(), info[:], nodeInfoStyle)
	return nil
}

func (q *smpQuery) nodeDescription() error {
	info, err := smp.GetNodeInfo(q.ctx, q.client, q.to)
	if err != nil {
		return q.unanswered(err, "node info")
	}
	description, err := smp.GetDescription(q.ctx, q.client, q.to)
	if err != nil {
		return q.unanswered(err, "node desc")
	}
	name := cmp.Or(q.readNames()[info.GUID()], ascii(description))
	q.printf("Node Description:%s%s\n", dots(name), name)
	return nil
}

func (q *smpQuery) switchInfo() error {
	info, err := smp.GetSwitchInfo(q.ctx, q.client, q.to)
	if err != nil {
		return q.unanswered(err, "switch info")
	}
	q.printf("# Switch info: %s\n", q.address)
	q.dump(info.Layout(), info[:], hexStyle("MulticastFDBTop", nil))
	return nil
}

func (q *smpQuery) portInfo() error {
	info, err := smp.GetPortInfo(q.ctx, q.client, q.to, q.port, q.extended)
	if err != nil {
		return q.unanswered(err, "port info")
	}
	q.printf("# Port info: %s port %d\n", q.address, q.port)
	var usual, xdr mad.Layout
	for _, f := range info.Layout() {
		if strings.HasPrefix(f.Name, "LinkSpeedExt") && strings.HasSuffix(f.Name, "2") {
			xdr = append(xdr, f)
		} else {
			usual = append(usual, f)
		}
	}
	st := hexStyle("", portInfoStyle)
	st["CapabilityMask2"] = func(_ mad.Field, v uint64) string { return capabilityText(v, info.Address().Capabilities>>32<<32) }
	q.dump(usual, info[:], st)
	// Release 44 lacks these lines, so only a port that uses the fields gets them.
	if slices.ContainsFunc(xdr, func(f mad.Field) bool { return f.Get(info[:]) != 0 }) {
		q.dump(xdr, info[:], st)
	}
	return nil
}

var errNoPortInfoExtended = errors.New("the port's CapabilityMask2 does not offer PortInfoExtended")

// offersPortInfoExtended returns nil if the port has that attribute.
func (s *invocation) offersPortInfoExtended(to mad.Route, port mad.PortNum) error {
	node, err := smp.GetNodeInfo(s.ctx, s.client, to)
	if err != nil {
		return failed(err, "node info query failed")
	}
	if node.Type() == smp.Switch {
		port = 0
	}
	info, err := smp.GetPortInfo(s.ctx, s.client, to, port, false)
	if err != nil {
		return failed(err, "port info query failed")
	}
	if !info.Address().Capabilities.Has(smp.CapPortInfoExtended) {
		return errNoPortInfoExtended
	}
	return nil
}

func (q *smpQuery) portInfoExtended() error {
	if err := q.offersPortInfoExtended(q.to, q.port); errors.Is(err, errNoPortInfoExtended) {
		return failed(err, "operation %s: port info extended not supported", q.operation)
	} else if err != nil {
		return err
	}
	info, err := smp.GetPortInfoExtended(q.ctx, q.client, q.to, q.port)
	if err != nil {
		return q.unanswered(err, "port info extended")
	}
	q.printf("# Port info Extended: %s port %d\n", q.address, q.port)
	q.dump(info.Layout(), info[:], hexStyle(`CapMask FDRFECModeSupported FDRFECModeEnabled EDRFECModeSupported EDRFECModeEnabled
		HDRFECModeSupported HDRFECModeEnabled NDRFECModeSupported NDRFECModeEnabled`, nil))
	return nil
}

func (q *smpQuery) mlnxExtPortInfo() error {
	info, err := smp.GetMlnxExtPortInfo(q.ctx, q.client, q.to, q.port)
	if err != nil {
		return q.unanswered(err, "Mellanox ext port info")
	}
	q.printf("# MLNX ext Port info: %s port %d\n", q.address, q.port)
	q.dump(info.Layout(), info[:], hexStyle("StateChangeEnable LinkSpeedSupported LinkSpeedEnabled LinkSpeedActive", nil))
	return nil
}

// pkeySlots returns the length of the port's P_Key table.
func (q *smpQuery) pkeySlots() (int, error) {
	node, err := smp.GetNodeInfo(q.ctx, q.client, q.to)
	switch {
	case err != nil:
		return 0, q.unanswered(err, "node info")
	case q.port > node.NumPorts():
		return 0, failed(fmt.Errorf("the node's last port is %d", node.NumPorts()), "operation %s: invalid port number", q.operation)
	case node.Type() != smp.Switch || q.port == 0:
		return int(node.PKeySlots()), nil
	}
	info, err := smp.GetSwitchInfo(q.ctx, q.client, q.to)
	if err != nil {
		return 0, failed(err, "operation %s: switch info failed", q.operation)
	}
	return int(info.PKeySlots()), nil
}

// pkeyTable does not use [smp.GetPKeyTable], because upstream prints each
// block as it comes, and fills the last row from beyond the table's end.
func (q *smpQuery) pkeyTable() error {
	const keysInRow, keyBytes = 8, 2
	slots, err := q.pkeySlots()
	if err != nil {
		return err
	}
	for first := 0; first < slots; first += smp.PKeysPerBlock {
		block, err := smp.Get(q.ctx, q.client, q.to, smp.AttrPKeyTable, uint32(q.port)<<16|uint32(first/smp.PKeysPerBlock))
		if err != nil {
			return q.unanswered(err, "pkey table")
		}
		for row := 0; row < min(smp.PKeysPerBlock, slots-first); row += keysInRow {
			q.printf("%4d:", first+row)
			for slot := row; slot < row+keysInRow; slot++ {
				q.printf(" 0x%04x", binary.BigEndian.Uint16(block[keyBytes*slot:]))
			}
			q.printf("\n")
		}
	}
	q.printf("%d pkeys capacity for this port\n", slots)
	return nil
}
