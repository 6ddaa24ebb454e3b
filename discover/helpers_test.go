package discover_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// run runs a subtest in fake time.
func run(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func load(name string) *sim.Fabric { return must(sim.Load(testenv.Project("testdata/fabrics", name))) }

func port(s *sim.Fabric, target string) *discover.Port { return must(s.Find(target))[0] }

func walkOver(ctx context.Context, t mad.Transport, opts discover.Options) (*discover.Fabric, error) {
	c := mad.NewClient(t, mad.Options{})
	defer c.Close()
	return discover.Walk(ctx, c, opts)
}

func walk(s *sim.Fabric, opts discover.Options) *discover.Fabric {
	return must(walkOver(context.Background(), s.Open(s.Local[0]), opts))
}

// dump lists all that a walk should learn of each linked port.
func dump(f *discover.Fabric) (lines []string) {
	for p := range f.Ports() {
		if n := p.Node; p.Peer != nil {
			lines = append(lines, fmt.Sprint(n.Name(), " port ", p.Number, " ", n.Type, n.GUID, n.SystemGUID, n.Device, n.NumPorts, p.GUID, p.Addressed().Address,
				p.State, p.Rate, p.WidthsEnabled, p.SpeedsEnabled&^smp.FDR10.Set(), p.Peer.ID()))
		}
	}
	return append(lines, fmt.Sprint(len(f.Nodes), " nodes"))
}

// checkWhole checks that f is all of the simulated fabric.
func checkWhole(t *testing.T, s *sim.Fabric, f *discover.Fabric) {
	t.Helper()
	if diff := cmp.Diff(dump(s.Graph), dump(f)); diff != "" || !f.Complete() {
		t.Errorf("gaps: %s\n%s", gaps(f), diff)
	}
}

func gaps(f *discover.Fabric) string {
	var lines []string
	for _, g := range f.Gaps {
		lines = append(lines, f.Describe(g))
	}
	return strings.Join(lines, "; ")
}

// A builder makes fabrics too large or too many for files.
type builder []*discover.Node

func (b *builder) add(kind smp.NodeType, ports int) *discover.Node {
	n := &discover.Node{
		GUID: mad.GUID(len(*b)+1) << 8, Type: kind, NumPorts: mad.PortNum(ports),
		Device: smp.Device{Vendor: 0x2c9, ID: 0xcb20}, Description: fmt.Sprintf("%v%d", kind, len(*b)),
	}
	*b = append(*b, n)
	return n
}

// simulate starts at the first node.
func (b builder) simulate() *sim.Fabric {
	f := discover.NewFabric(b)
	if f.Start = b[0].AddPort(1); b[0].Type == smp.Switch {
		f.Start = b[0].AddPort(0)
	}
	return must(sim.New(f))
}

var hdr = smp.Rate{Width: 4, Speed: smp.HDR}

// chain returns a host and a line of switches, each entered by port 1 and left by port 2.
func chain(switches int, r smp.Rate) (b builder) {
	last := b.add(smp.CA, 1).AddPort(1)
	for range switches {
		n := b.add(smp.Switch, 3)
		sim.Plug(last, n.AddPort(1), r)
		last = n.AddPort(2)
	}
	return b
}
