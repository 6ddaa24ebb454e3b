package plan

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

var (
	// "7", "Port 7", "7.0", "1/18/1", "IB1/18/1", "sw18p1", "35 (1/18/1)"
	switchPortForm = lazy.Regexp(`^(?:port|ib|sw|p)?[ #_-]*(\d{1,3}(?: ?[/p] ?\d{1,3}){0,3})(?:[.,]0+)?(?: ?\(.*\))?$`)
	// "Blade 16_Port 2/20", "L16/U2/20", "L16/U2/P20"
	directorPortForm = lazy.Regexp(`^(?:blade|leaf|l) ?(\d{1,2})[ _/-]+(?:port|u)? ?(\d)[ _/-]+p?(\d{1,3})$`)
	// "1", "Port 1", "1.0"
	numberForm = lazy.Regexp(`^(?:port|p)?[ #_-]*(\d{1,3})(?:[.,]0+)?$`)
	// "mlx5_0/2", "mlx5_0 P2", "HCA-1:2", "mlx5_0 port 2"
	adapterPortForm = lazy.Regexp(`^(\S+?)(?:[/: ]+(?:port|p)? ?(\d{1,2}))$`)
	adapterNameForm = lazy.Regexp(`^(mlx\d_|hca|ib[a-z]\w*\d|qib|mthca)`)
	dateForm        = lazy.Regexp(`^\d+[-./]\d+[-./]\d{4}|^\d+[-.]\d+[-.]\d+|^\d{5}$|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec`)
)

// A switchPort is a switch's port as a plan gives it.
type switchPort struct {
	chip    string // of a director, as in "L16/U2"
	numbers []int  // a port's number, or the parts of a label
}

func parseSwitchPort(text string) (port switchPort, ok bool) {
	text = strings.ToLower(text)
	if m := directorPortForm().FindStringSubmatch(text); m != nil {
		return onDirector(numbersIn(strings.Join(m[1:], "/"))), true
	}
	if m := switchPortForm().FindStringSubmatch(text); m != nil {
		return switchPort{numbers: numbersIn(m[1])}, true
	}
	return switchPort{}, false
}

// onDirector takes three numbers as blade, chip and port.
func onDirector(numbers []int) switchPort {
	return switchPort{chip: fmt.Sprintf("L%02d/U%d", numbers[0], numbers[1]), numbers: numbers[2:]}
}

func numbersIn(text string) (numbers []int) {
	for _, digits := range strings.FieldsFunc(text, func(r rune) bool { return !isDigit(r) }) {
		number, _ := strconv.Atoi(digits) // the forms allow only a few digits
		numbers = append(numbers, number)
	}
	return numbers
}

// label returns the numbers as a front panel writes them.
func (p switchPort) label() string { return strings.Join(lists.Map(p.numbers, strconv.Itoa), "/") }

// panels holds, for each model of switch, the port that each way to write a label stands for.
type panels map[panelModel]map[string]mad.PortNum

type panelModel struct {
	device smp.Device
	ports  mad.PortNum
}

// number returns the port of n that p stands for, or 0.
func (all panels) number(n *discover.Node, p switchPort) mad.PortNum {
	if len(p.numbers) == 1 {
		if p.numbers[0] > int(n.NumPorts) {
			return 0
		}
		return mad.PortNum(p.numbers[0])
	}
	model := panelModel{n.Device, n.NumPorts}
	if all[model] == nil {
		all[model] = panelOf(n)
	}
	return all[model][p.label()]
}

// panelOf accepts a label with or without the "1/" of the only ASIC. Where ports
// can be split, the label of a whole port stands for its first half.
func panelOf(n *discover.Node) map[string]mad.PortNum {
	ports := map[string]mad.PortNum{}
	first := n.Device.PanelLabel(n.NumPorts, 1)
	if first == "" && n.Device.IsMultiPlane() {
		return ports // "1/2" would be a cage's port, and the cages are not known
	}
	hasASIC := strings.Count(first, "/") > 1
	splits := first == "1/1" || first == "1/1/1/1"
	short := map[string]mad.PortNum{}
	for i := range n.NumPorts {
		port := i + 1
		label := n.Device.PanelLabel(n.NumPorts, port)
		switch {
		case first == "":
			label = fmt.Sprint("1/", port)
		case label == "":
			continue
		case !hasASIC:
			label = "1/" + switchPort{numbers: numbersIn(label)}.label()
		}
		spellings := []string{label}
		if whole, isFirstHalf := strings.CutSuffix(label, "/1"); splits && isFirstHalf {
			spellings = append(spellings, whole)
		}
		for _, spelling := range spellings {
			ports[spelling] = port
			short[strings.TrimPrefix(spelling, "1/")] = port
		}
	}
	// Where a spelling could be either, the one that ibsweep itself prints holds.
	if !hasASIC {
		maps.Copy(ports, short)
		return ports
	}
	maps.Copy(short, ports)
	return short
}

// A hostPort is a host's port as a plan gives it. Either part may be missing.
type hostPort struct {
	adapter string // in lower case
	number  mad.PortNum
}

func parseHostPort(text string) hostPort {
	text = strings.ToLower(text)
	if m := numberForm().FindStringSubmatch(text); m != nil {
		if number, err := strconv.ParseUint(m[1], 10, 8); err == nil && number > 0 {
			return hostPort{number: mad.PortNum(number)}
		}
	}
	if m := adapterPortForm().FindStringSubmatch(text); m != nil && strings.ContainsFunc(m[1], isDigit) {
		return hostPort{adapter: m[1], number: mad.PortNum(numbersIn(m[2])[0])}
	}
	return hostPort{adapter: text}
}

// canonical makes "mlx5_0" and "mlx5_0/1" the same.
func (p hostPort) canonical() hostPort { return hostPort{p.adapter, max(p.number, 1)} }

// noSuchPort says why a switch's port cannot be found.
func noSuchPort(e End) string {
	switch {
	case e.Port == "":
		return "no port is given for " + e.Device
	case dateForm().MatchString(strings.ToLower(e.Port)):
		return fmt.Sprintf("the port %q of %s looks like a label that a spreadsheet has made a date; format the column as text", e.Port, e.Device)
	}
	return fmt.Sprintf("%s has no port %q", e.Device, e.Port)
}
