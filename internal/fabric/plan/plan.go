// Package plan binds the names in a cabling plan to the nodes of a fabric.
//
// A plan is a table with a row for each cable: a device and a port at each end,
// and anything else beside them. It may cover only part of a fabric.
package plan

import (
	"fmt"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
)

// A Plan is the cables that should be there, in its author's words.
type Plan struct {
	Cables []Cable `json:"cables"`

	// Notes say what its files hold that is not compared, such as other sheets.
	Notes []string `json:"notes,omitempty"`

	// Incomplete names the files that were written from a partial view of a fabric.
	Incomplete []string `json:"incomplete,omitempty"`
}

// Add appends all of other to p.
func (p *Plan) Add(other *Plan) {
	p.Cables = append(p.Cables, other.Cables...)
	p.Notes = append(p.Notes, other.Notes...)
	p.Incomplete = append(p.Incomplete, other.Incomplete...)
}

// A Cable is one row of a plan.
type Cable struct {
	From End `json:"from"`
	To   End `json:"to"`

	Source  string `json:"source"` // the file's name, and a workbook's sheet
	Line    int    `json:"line"`
	Details string `json:"details,omitempty"` // the other columns: "Length 3 m, Type AOC"
	Label   string `json:"label,omitempty"`   // what is printed on the cable
}

// String returns the row with its place: "p2p.csv line 7: gpu01 mlx5_0 to leaf01 1/1/1, Label C52, Length 3 m".
func (c Cable) String() string {
	text := fmt.Sprintf("%s line %d: %v to %v", c.Source, c.Line, c.From, c.To)
	if c.Label != "" {
		text += ", Label " + c.Label
	}
	if c.Details != "" {
		text += ", " + c.Details
	}
	return text
}

// An End is a device and one of its ports, as the plan writes them.
type End struct {
	Device string   `json:"device"`
	Port   string   `json:"port,omitempty"`
	GUID   mad.GUID `json:"guid,omitempty"` // if the plan has a column for it

	// Guessed says that Device is not ASCII, and was decoded by a guess at its file's encoding.
	Guessed bool `json:"guessed,omitempty"`

	// Where the device stands, as far as the row says.
	Rack string `json:"rack,omitempty"`
	Unit string `json:"unit,omitempty"`
}

// String returns "leaf01 port 7" or "gpu01 mlx5_0".
func (e End) String() string {
	port := e.port()
	switch {
	case port == "":
		return e.Device
	case isDigit(rune(port[0])):
		return e.Device + " port " + port
	}
	return e.Device + " " + port
}

// port returns the port without the device's name, which some plans repeat before it.
func (e End) port() string {
	first, rest, found := strings.Cut(e.Port, " ")
	if found && strings.EqualFold(first, e.Device) {
		return rest
	}
	return e.Port
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
