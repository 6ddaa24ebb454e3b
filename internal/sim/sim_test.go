package sim

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

func parse(text string) (*Fabric, error) {
	return Parse([]byte(text), testenv.Project("testdata/fabrics"))
}

// connect opens mixed.topo, changed by edits, at host-a port 1.
func connect(t *testing.T, edits string, opts mad.Options) *mad.Client {
	f, err := parse("topology: mixed.topo\nedits: [" + edits + "]")
	if err != nil {
		t.Fatal(err)
	}
	c := mad.NewClient(f.Open(f.Local[0]), opts)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestAsStrictAsRealDevices(t *testing.T) {
	directed := func(modifier uint32, exits ...mad.PortNum) mad.Request {
		r := mad.Request{Class: mad.ClassDirected, Method: mad.Get, Attr: smp.AttrPortInfo, Modifier: modifier}
		for _, exit := range exits {
			r.To.Path = r.To.Path.Via(exit)
		}
		return r
	}
	counters := func(lid mad.LID, port byte) mad.Request {
		return mad.Request{To: mad.Route{LID: lid}, Class: mad.ClassPerformance, Method: mad.Get, Attr: pma.PortCounters.ID(), Data: []byte{0, port}}
	}
	for name, c := range map[string]struct {
		edits   string
		opts    mad.Options
		request mad.Request
		want    error
	}{
		"a sound path":                   {request: directed(1<<31|8, 1, 3)},
		"out of another local port":      {request: directed(0, 2), want: syscall.EINVAL},
		"through an adapter":             {request: directed(0, 1, 3, 2, 1), want: mad.ErrTimeout},
		"through a Down port":            {request: directed(0, 1, 2), want: mad.ErrTimeout},
		"no such port":                   {request: directed(9, 1), want: mad.StatusBadValue},
		"bit 31 without extended speeds": {request: directed(1<<31|1, 1, 3, 5), want: mad.StatusBadValue},
		"the wrong M_Key":                {"{match: left, m_key: 7}", mad.Options{MKey: 8}, directed(0, 1), mad.ErrTimeout},
		"the wrong P_Key":                {"", mad.Options{PKeyIndex: 1}, counters(2, 1), mad.ErrTimeout},
		"a LID within the LMC":           {request: counters(23, 1)},
		"an adapter's other port":        {request: counters(12, 1), want: mad.StatusBadValue},
		"all ports of an adapter":        {request: counters(12, 255), want: mad.StatusBadValue},
		"a base port 0":                  {request: counters(2, 0), want: mad.StatusBadValue},
		"a link that is not Active":      {edits: "{match: right/2, state: Armed}", request: counters(20, 1), want: mad.ErrTimeout},
		"redirection":                    {edits: "{match: right, redirect_qp: 9}", request: counters(2, 1)},
	} {
		synctest.Test(t, func(t *testing.T) {
			if _, err := connect(t, c.edits, c.opts).Do(t.Context(), c.request); !errors.Is(err, c.want) {
				t.Errorf("%s: %v, want %v", name, err, c.want)
			}
		})
	}
}

func TestCountersGrowStickAndClear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t, "{match: right/2, counters: {SymbolErrorCounter: 65000}, growth: {SymbolErrorCounter: 100}}", mad.Options{})
		a, err := pma.Open(t.Context(), c, 2)
		var got []uint64
		read := func(attr pma.Attribute) {
			v, readErr := a.Read(t.Context(), attr, 2)
			n, _ := v.Get(pma.SymbolErrorCounter)
			got, err = append(got, n), errors.Join(err, readErr)
		}
		read(pma.PortCounters)
		time.Sleep(10 * time.Second)
		read(pma.PortCounters)
		err = errors.Join(err, a.Clear(t.Context(), pma.PortCounters, 2, pma.Errors))
		time.Sleep(time.Second)
		read(pma.PortCounters)
		read(pma.PortCountersExtended)
		if fmt.Sprint(got) != "[65000 65535 100 66100]" || err != nil {
			t.Error(got, err)
		}
	})
}

func TestBadScenarios(t *testing.T) {
	const mixed = "topology: mixed.topo\n"
	for text, want := range map[string]string{
		"":                                 "needs a topology",
		"no_sm: true":                      "needs a topology",
		"topology: none.topo":              "none.topo",
		mixed + "fault: {}":                "line 2: field fault not found",
		mixed + "edits: [{match: nobody}]": `line 2: "nobody" matches nothing`,
		mixed + "edits: [{match: left, counters: {Oops: 1}}]": `unknown counter "Oops"`,
		mixed + "edits: [{match: left/2, plug: left/2}]":      "line 2: left port 2 cannot be cabled to left port 2",
		mixed + "edits: [{match: left/2, plug: right}]":       "line 2: left port 2 cannot be cabled to right port 0",
		"fattree: {leaves: 1, hosts: 300}":                    "at most 252 ports",
		"fattree: {leaves: 1}\nhost: node001":                 "matches nothing",
	} {
		if _, err := parse(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}
