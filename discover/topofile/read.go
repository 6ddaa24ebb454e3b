// Package topofile reads and writes the text that ibnetdiscover prints.
//
// It reads the plain form, -g, --full, --ports, ibdiagnet's dialect, ibsim's net
// files and both forms of iblinkinfo's output, and passes over lines that belong
// to none, such as a terminal's. Other records of cabling are named in the error.
package topofile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/smp"
)

// MaxBytes is the size of the largest text that is read, after decompression.
const MaxBytes = 256 * textfile.MB

// ErrNoRecord says that a text is in no known format of topology.
var ErrNoRecord = errors.New("no Switch or Ca record; is this the output of ibnetdiscover or iblinkinfo?")

// ReadFile reads a topology, which is compressed if its name ends in .gz.
func ReadFile(path string) (*discover.Fabric, error) { return textfile.Load(path, MaxBytes, Read) }

// Read reads a topology of at most 256 MB. Errors begin with name and the line.
//
// The text lists only linked ports, which come out Active. The --ports form and
// iblinkinfo have no node GUIDs, so there each port of an adapter is a node with
// the port's GUID. A text that says that it is incomplete, as ibsweep's own does,
// gives a fabric with a [discover.Incomplete] gap.
func Read(r io.Reader, name string) (*discover.Fabric, error) {
	source := bufio.NewReader(r)
	if err := refuseBinary(source); err != nil {
		return nil, fmt.Errorf("%s:1: %w", name, err)
	}
	p := newParser()
	err := textfile.EachLine(source, name, MaxBytes, func(number int, line string) error {
		p.line = number
		return p.parse(plain(line))
	})
	if err != nil {
		return nil, err
	}
	f, err := p.finish()
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, max(p.line, 1), err)
	}
	return f, nil
}

var terminalCode = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)

// plain takes out the colours of a terminal's log, and the no-break spaces of a web page or a mail.
func plain(line string) string {
	if strings.Contains(line, "\x1b") {
		line = terminalCode().ReplaceAllString(line, "")
	}
	return strings.TrimSpace(strings.ReplaceAll(line, "\u00a0", " "))
}

// finish joins the two ends of each link. It moves p.line to any fault.
func (p *parser) finish() (*discover.Fabric, error) {
	if err := p.addLinkInfo(); err != nil {
		return nil, err
	}
	if err := p.checkWhole(); err != nil {
		return nil, err
	}
	for _, c := range p.claims {
		peer := p.byID[strings.ToLower(c.peerID)]
		if peer == nil {
			p.line = c.line
			return nil, fmt.Errorf("%v leads to %q, which has no record; is the file cut short?", c.port, c.peerID)
		}
		p.graph.Claim(c.port, discover.PortID{Node: peer.GUID, Port: c.peerPort})
	}
	if p.incomplete {
		p.graph.AddGap(discover.Gap{Kind: discover.Incomplete})
	}
	f, err := p.graph.Fabric()
	if err != nil {
		return nil, p.locate(err)
	}
	f.Start = p.start(f)
	return f, nil
}

// checkWhole notices the cuts that leave no link with one end.
func (p *parser) checkWhole() error {
	_, startListed := p.lineOf[p.startNode]
	switch {
	case p.nextLine != 0:
		p.line = p.nextLine
		return errors.New("the file ends in the middle of this record")
	case p.graph.Len() == 0 && p.foreign.number != 0:
		p.line = p.foreign.number
		return errors.New(p.foreign.problem)
	case p.graph.Len() == 0:
		p.line = 1
		return ErrNoRecord
	case p.startNode != 0 && !startListed && len(p.claims) == 0:
		return fmt.Errorf("node %v, where the walk began, has no record; is the file cut short?", p.startNode)
	case p.listing.unfinished() != nil:
		return fmt.Errorf("the file ends before port 1 of %s; is it cut short?", p.listing.unfinished().Name())
	}
	return nil
}

// locate moves p.line to the line that a fault in a link is about.
func (p *parser) locate(err error) error {
	var fault *discover.LinkError
	if !errors.As(err, &fault) {
		return err
	}
	if i := slices.IndexFunc(p.claims, func(c claim) bool { return c.port == fault.Port }); i >= 0 {
		p.line = p.claims[i].line
	}
	if fault.Missing {
		return fmt.Errorf("%w; is the file cut short?", err)
	}
	return err
}

// start returns the port where the walk began, the first plane if it has several, or nil.
func (p *parser) start(f *discover.Fabric) *discover.Port {
	n := f.Node(p.startNode)
	if n == nil || len(n.Ports) == 0 {
		return nil
	}
	for _, port := range n.Ports {
		if n.Type != smp.Switch && port.GUID == p.startPort {
			return port
		}
	}
	return n.Ports[0]
}

const besideIt = "give the ibdiagnet2.ibnetdiscover or ibdiagnet2.db_csv beside it, or the output of ibnetdiscover"

// binaryFormats are known by their first bytes.
var binaryFormats = []struct{ magic, problem string }{
	{"\x2b\x83\xe7\x8f", "this is a cache of ibnetdiscover; give what ibnetdiscover --load-cache prints from it"},
	{"\x1f\x8b\x08", "this is compressed; give it a name that ends in .gz"},
	{"PK\x03\x04", "this is a workbook or a zip archive; give the output of ibnetdiscover"},
}

func refuseBinary(r *bufio.Reader) error {
	for _, format := range binaryFormats {
		head, err := r.Peek(len(format.magic))
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if bytes.Equal(head, []byte(format.magic)) {
			return errors.New(format.problem)
		}
	}
	return nil
}

// textFormats are the other texts that people take for a topology, each known by one line.
var textFormats = []struct {
	line    func() *regexp.Regexp
	problem string
}{
	{lazy.Regexp(`^\{ *(CA|SW|RTR?)\S* +Ports:`), "this is a .lst file of ibdiagnet or OpenSM; " + besideIt},
	{lazy.Regexp(`^(#|Ty) +:.*(IB#|#IB) +:`), "this is ibdiagnet's .net_dump; " + besideIt},
	{lazy.Regexp(`^START_NODES\b`), "this is ibdiagnet's .db_csv, which report, --baseline and --expect take; here, give the ibdiagnet2.ibnetdiscover beside it"},
	{lazy.Regexp(`^\S*P\d+ +-\S*-> +\S+ +\S+ +\S*P\d+`), "this is a topology in ibdm's form, which has no GUIDs; give the output of ibnetdiscover, or a plan as CSV"},
	{lazy.Regexp(`^(Switch|Ca|Rt)\s+: 0x[0-9a-f]+ ports`), "this is a list of nodes without their cables; give the output of ibnetdiscover, with no options"},
	{lazy.Regexp(`^"(schema|nodes)" *:|^\{ *"\w+" *:`), "this is JSON; give the output of ibnetdiscover, or of ibsweep discover --format topo"},
	{
		lazy.Regexp(`^[\w.-]+: +(vendid=|(Switch|Ca)\s+\d+ "|(Switch|CA): |(SW|CA) +\d+ +\d+ 0x|0x[0-9a-f]{16} ")`),
		`each line begins with a host's name, as from pdsh or clush; run them with -N on one host, or take the names off with sed 's/^[^:]*: //'`,
	},
}

// maxForeignLines is how far into a file another format is looked for.
const maxForeignLines = 500

// A foreignLine is the first line that is of another format.
type foreignLine struct {
	number  int
	problem string
}

func (f *foreignLine) consider(number int, text string) {
	if f.number != 0 || number > maxForeignLines {
		return
	}
	for _, format := range textFormats {
		if format.line().MatchString(text) {
			f.number, f.problem = number, format.problem
			return
		}
	}
}
