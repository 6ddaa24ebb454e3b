package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
)

// A Binding is a plan laid over one fabric.
type Binding struct {
	// Fabric is the cabling that the plan asks for. A node that was found has its
	// own GUID. For the others, see [Binding.Absent].
	Fabric *discover.Fabric

	// Displacements are the switches that Fabric has in the place of those that bear the plan's names.
	Displacements []Displacement

	Tally    Tally
	Problems []Problem
	Notes    []string // what was inferred

	// Subjects are all that a [Problem] could have been about, and the name that
	// each device or part that was found would have had as an absent node.
	Subjects []string

	rows   map[*discover.Port]*Cable
	ends   map[*discover.Port]End
	absent map[*discover.Node]*Absent
}

// A Tally says how much of a plan is as it should be.
type Tally struct {
	// These count a cable as often as the plan lists it.
	Cables    int `json:"cables"`
	AsPlanned int `json:"as_planned"`

	// These count a cable once, though it be listed from both ends.
	Distinct          int `json:"distinct"`
	DistinctAsPlanned int `json:"distinct_as_planned"`
}

// A Problem is a reason for which rows of a plan are left out.
type Problem struct {
	Subject string // what tells it from the plan's other problems
	Message string
	Remedy  string
}

// An Absent is a switch, a blade, a host or an adapter of a plan that was not found.
type Absent struct {
	Host    string // its host's name, unless it is taken for a switch
	Nearest string // a name in the fabric that may be meant

	// HasGUID says that the plan gives its GUID. Else its node's GUID and port numbers are made up.
	HasGUID bool
}

// Row returns the row that plans the cable at p, a port of b.Fabric, and its words for p.
func (b *Binding) Row(p *discover.Port) (*Cable, End) { return b.rows[p], b.ends[p] }

// Absent describes n, a node of b.Fabric, or returns nil if it was found.
func (b *Binding) Absent(n *discover.Node) *Absent { return b.absent[n] }

// Bind finds the nodes and ports of f that p speaks of. Names bind as targets do.
// It fails only for a plan that is larger than a fabric can be.
func (p *Plan) Bind(f *discover.Fabric) (*Binding, error) {
	b := newBinder(p, f)
	b.findDevices()
	for _, d := range b.devices {
		switch {
		case d.isSwitch():
			b.placeOnSwitch(d)
		case d.isHost():
			b.placeOnHost(d)
		}
	}
	displacements := b.followCables()
	b.recogniseSwitches()
	b.inferAdapters()

	usable, problems := b.usableRows()
	cables, contradictions := distinctCables(usable)
	bound, err := b.buildGraph(cables)
	if err != nil {
		return nil, err
	}
	bound.Problems, bound.Notes = slices.Concat(problems, contradictions), b.notes
	bound.Subjects, bound.Displacements = b.subjects(), displacements
	bound.Tally.Cables, bound.Tally.Distinct = len(b.rows), len(b.rows)
	for _, c := range cables {
		bound.Tally.Distinct -= len(c) - 1
		if c.asPlanned() {
			bound.Tally.AsPlanned += len(c)
			bound.Tally.DistinctAsPlanned++
		}
	}
	return bound, nil
}

func portsOf(source string) string { return "the ports in " + source }
func cellsOf(source string) string { return "the cells of " + source }
func rowsOf(source string) string  { return "the rows of " + source }

func (b *binder) subjects() (subjects []string) {
	for i, r := range b.rows {
		if i == 0 || r.Source != b.rows[i-1].Source {
			subjects = append(subjects, portsOf(r.Source), cellsOf(r.Source), rowsOf(r.Source))
		}
	}
	for _, d := range b.devices {
		if d.nodes != nil {
			subjects = append(subjects, d.name)
		}
		for _, e := range d.ends {
			if e.sites != nil && (d.isHost() || len(d.nodes) > 1) {
				subjects = append(subjects, e.part().String())
			}
		}
	}
	return subjects
}

// usableRows leaves out the rows with a cell that cannot be read, a name that fits several devices, or a port that cannot be.
func (b *binder) usableRows() (usable []*row, problems []Problem) {
	var badPorts []*row
	var causes []string
	said := map[string]bool{}
	ambiguous := map[*device][]*row{}
	readable, problems := readableRows(b.rows)
	for _, r := range readable {
		i := slices.IndexFunc(r.ends[:], func(e end) bool { return e.device.namesakes != nil })
		if i >= 0 {
			ambiguous[r.ends[i].device] = append(ambiguous[r.ends[i].device], r)
			continue
		}
		if r.From.Port == "" && r.To.Port == "" {
			r.ends[0].problem = fmt.Sprintf("no port is given for %s or %s", r.From.Device, r.To.Device)
		}
		i = slices.IndexFunc(r.ends[:], func(e end) bool { return e.problem != "" })
		if i < 0 {
			usable = append(usable, r)
			continue
		}
		badPorts = append(badPorts, r)
		if cause := r.ends[i].problem; !said[cause] {
			said[cause] = true
			causes = append(causes, cause)
		}
	}
	for _, d := range b.devices {
		if ambiguous[d] == nil {
			continue
		}
		names := lists.Map(d.namesakes, (*discover.Node).DisplayName)
		problems = append(problems, Problem{
			Subject: d.name,
			Message: fmt.Sprintf("the plan's %s fits %d nodes, so its rows are left out (%s): %s", d.name, len(names), placesOf(ambiguous[d]), someOf(names)),
			Remedy:  "Give each a name of its own, on the device or in --node-name-map, or put GUIDs in the plan.",
		})
	}
	if badPorts != nil {
		problems = append(problems, Problem{
			Subject: portsOf(badPorts[0].Source),
			Message: fmt.Sprintf("rows with a port that cannot be found are left out (%s): %s", placesOf(badPorts), causes[0]+andMore(len(causes)-1)),
			Remedy:  "Give each port as its number, its label or its adapter's name.",
		})
	}
	return usable, problems
}

// placesOf returns "a.csv lines 3, 9; b.csv line 2" for rows that are in the plan's order.
func placesOf(rows []*row) string {
	var places []string
	var lines []int
	for i, r := range rows {
		lines = append(lines, r.Line)
		if i == len(rows)-1 || rows[i+1].Source != r.Source {
			places = append(places, LinesOf(r.Source, lines))
			lines = nil
		}
	}
	return strings.Join(places, "; ")
}

// someOf joins as many items as a host has rails, and counts the rest.
func someOf(items []string) string {
	shown := min(len(items), 8)
	return strings.Join(items[:shown], ", ") + andMore(len(items)-shown)
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}

// LinesOf returns "p2p.csv lines 3, 9-14". It leaves none out, since nothing else tells of those rows.
func LinesOf(source string, lines []int) string {
	if len(lines) == 1 {
		return fmt.Sprintf("%s line %d", source, lines[0])
	}
	var runs []string
	for len(lines) > 0 {
		n := 1
		for n < len(lines) && lines[n] == lines[0]+n {
			n++
		}
		if n < 3 {
			runs, lines = append(runs, strconv.Itoa(lines[0])), lines[1:]
		} else {
			runs, lines = append(runs, fmt.Sprintf("%d-%d", lines[0], lines[n-1])), lines[n:]
		}
	}
	return source + " lines " + strings.Join(runs, ", ")
}
