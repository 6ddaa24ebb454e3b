package topofile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/ibsweep/ibsweep/internal/base/lazy"
)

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
