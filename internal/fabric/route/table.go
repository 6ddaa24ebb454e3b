package route

import (
	"context"
	"fmt"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

const (
	lidsPerBlock = 64
	noEntry      = 255
)

// A Table is what has been read of a switch's linear forwarding table, which has
// a byte for each LID: the port by which its packets leave.
type Table struct {
	Top    mad.LID  `json:"top"`    // no higher LID has a route
	Blocks [][]byte `json:"blocks"` // nil for one that was not read
}

// A Block numbers the 64 LIDs whose entries one query reads.
type Block uint16

// BlockOf returns the block that has lid's entry.
func BlockOf(lid mad.LID) Block { return Block(lid / lidsPerBlock) }

// NewTable returns the table of the switch that gave info, with nothing read yet.
func NewTable(info smp.SwitchInfo) (*Table, error) {
	if _, ok := info.TopLID(); !ok {
		return nil, fmt.Errorf("it has no linear forwarding table: %w", mad.StatusUnsupported)
	}
	t := new(Table)
	t.SetTop(info)
	return t, nil
}

// SetTop takes the table's present top from info.
func (t *Table) SetTop(info smp.SwitchInfo) {
	t.Top, _ = info.TopLID()
	t.Blocks = append(t.Blocks, make([][]byte, max(int(BlockOf(t.Top))+1-len(t.Blocks), 0))...)
}

// Read reads those of some blocks that do not lie above the top, and stops at a failure.
func (t *Table) Read(ctx context.Context, c *mad.Client, at mad.Route, blocks ...Block) error {
	for _, block := range blocks {
		if block > BlockOf(t.Top) {
			continue
		}
		data, err := smp.Get(ctx, c, at, smp.AttrForwardingTable, uint32(block))
		if err != nil {
			return err
		}
		t.Blocks[block] = data[:]
	}
	return nil
}

// Exit returns the entry for lid, if it has been read. One above the number of ports is no route.
func (t *Table) Exit(lid mad.LID) (port mad.PortNum, known bool) {
	switch block := int(BlockOf(lid)); {
	case t == nil:
		return 0, false
	case lid > t.Top:
		return noEntry, true
	case block >= len(t.Blocks) || len(t.Blocks[block]) != lidsPerBlock:
		return 0, false
	default:
		return mad.PortNum(t.Blocks[block][lid%lidsPerBlock]), true
	}
}
