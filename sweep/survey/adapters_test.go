package survey_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/internal/sysfstest"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

type card = sysfstest.Adapter

// qualifyCards returns the findings on a host with these adapters.
func qualifyCards(t *testing.T, cards []card, limits string, job survey.SweepOptions) string {
	t.Helper()
	opts := survey.Options{Thresholds: simtest.Thresholds(t, limits)}
	opts.Root = sysfstest.New(t, cards...)
	return strings.Join(simtest.Lines(mustQualify(t, opts, job).Findings), "\n")
}

func TestQualifyRails(t *testing.T) {
	const physical = "0000:10:00.0"
	nvlink := card{Board: "MT_0000001121"}
	hostname, _ := os.Hostname()
	for name, c := range map[string]struct {
		cards        []card
		limits, want string
	}{
		"only NVLink is up":     {cards: []card{nvlink, {Down: true}}, want: "critical state: gpu001 has no port with a link: gpu001 mlx5_1 port 1 is Down"},
		"only NVLink":           {cards: []card{nvlink}, want: "critical missing: this host has no InfiniBand port"},
		"an idle function":      {cards: []card{{}, {FunctionOf: physical, Down: true, Counters: map[pma.Counter]uint64{pma.LinkDownedCounter: 1}}}},
		"a function is no rail": {cards: []card{{}, {FunctionOf: physical}}, limits: "qualify: {ports: 2}", want: "critical state: gpu001 has 1 of 2 required ports Active"},
		"a lone function":       {cards: []card{{FunctionOf: "0000:30:00.0"}}, limits: "qualify: {ports: 1}"},
		"planes":                {cards: []card{{Planes: 4}}, limits: "qualify: {ports: 2}", want: "critical state: gpu001 has 1 of 2 required ports Active"},
		"needs none":            {limits: "qualify: {ports: 0}"},
		"needs none, by name":   {limits: "{qualify: {ports: 8}, overrides: [{match: '" + hostname[:1] + "*', qualify: {ports: 0}}]}"},
		"narrow PCIe":           {cards: []card{{Lanes: 4, Slot: 4}, {Lanes: 8}, {Lanes: 8, Down: true}}, want: "warning pcie: the PCIe link of gpu001 mlx5_1 is x8 at 32 GT/s (0000:11:00.0), though card and slot allow x16 at 32 GT/s"},
		"down with a LID":       {cards: []card{{}, {Down: true, LID: "0xd4b"}}, want: "critical state: gpu001 mlx5_1 port 1 is down, though it has had a link"},
		"down without one":      {cards: []card{{}, {Down: true}, {Down: true, LID: "0x0"}}},
		"a spare with a LID":    {cards: []card{{}, {Down: true, LID: "0xd4b"}}, limits: "qualify: {ports: 1}"},
		"no verbs device":       {cards: []card{{}, {NoVerbs: true}, {NoVerbs: true, Down: true}}, want: "critical state: gpu001 mlx5_1 port 1 is Active but has no verbs device"},
		"nor has a spare":       {cards: []card{{}, {NoVerbs: true}}, limits: "qualify: {ports: 1}", want: "warning state: gpu001 mlx5_1 port 1 is Active but has no verbs device"},
		"all verbs hidden":      {cards: []card{{NoVerbs: true}, {NoVerbs: true}}},
		"never seen to work":    {cards: []card{{}, {Unregistered: true, Driver: "none"}}},
	} {
		if got := qualifyCards(t, c.cards, c.limits, survey.SweepOptions{}); got != c.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

// Each host had two adapters when the state last saw it.
func TestVanishedAdapter(t *testing.T) {
	for name, c := range map[string]struct {
		cards []card
		want  string
	}{
		"off the bus":      {[]card{{}}, "adapter mlx5_1 (0000:11:00.0) is gone"},
		"renumbered":       {[]card{{GUID: 2}}, "adapter mlx5_0 (0000:10:00.0) is gone"},
		"does not start":   {[]card{{}, {Unregistered: true}}, "adapter mlx5_1 is gone, though it is still on the PCI bus at 0000:11:00.0"},
		"turned Ethernet":  {[]card{{}, {Ethernet: true, GUID: 9}}, "adapter mlx5_1 was InfiniBand and is now Ethernet"},
		"replaced":         {cards: []card{{}, {GUID: 9}}},
		"given to a guest": {cards: []card{{}, {Unregistered: true, Driver: "vfio-pci"}}},
		"in another pod":   {cards: []card{{}, {Hidden: true}}},
	} {
		job := survey.SweepOptions{State: t.TempDir()}
		qualifyCards(t, []card{{}, {}}, "", job)
		want := ""
		if c.want != "" {
			want = "critical missing: " + c.want
		}
		for run := range 2 {
			if got := qualifyCards(t, c.cards, "", job); got != want {
				t.Errorf("%s, run %d: %s", name, run, got)
			}
		}
		for _, job.AcceptCabling = range []bool{true, false} {
			if got := qualifyCards(t, c.cards, "", job); got != "" {
				t.Errorf("%s, once accepted: %s", name, got)
			}
		}
	}
}

func TestRailBelowItsSiblings(t *testing.T) {
	const slow = "warning speed: gpu001 mlx5_2 port 1 runs at SDR though most of this host's adapters of that model run at NDR"
	sdr := card{Rate: "10 Gb/sec (4X SDR)"}
	for name, c := range map[string]struct {
		cards        []card
		limits, want string
	}{
		"slow":          {cards: []card{{}, {}, sdr}, want: slow},
		"narrow":        {cards: []card{{}, {}, {Rate: "200 Gb/sec (2X NDR)"}}, want: "warning width: gpu001 mlx5_2 port 1 runs at 2x though most of this host's adapters of that model run at 4x"},
		"no majority":   {cards: []card{{}, {}, sdr, sdr}},
		"one is faster": {cards: []card{{}, sdr, sdr}},
		"others down":   {cards: []card{{}, {Down: true}, sdr}},
		"another model": {cards: []card{{}, {}, {Rate: sdr.Rate, Board: "MT_0000000223"}}},
		"a rule allows": {cards: []card{{}, {}, sdr}, limits: "links: {speed: SDR}"},
		"turned off":    {cards: []card{{}, {}, sdr}, limits: "links: {speed: off}"},
	} {
		if got := qualifyCards(t, c.cards, c.limits, survey.SweepOptions{}); got != c.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

// A finding that sysfs alone has shown ends when sysfs shows the repair.
func TestResolvedInSysfs(t *testing.T) {
	for _, faulty := range []card{{Rate: "10 Gb/sec (4X SDR)"}, {Rate: "100 Gb/sec (1X NDR)"}, {Down: true, LID: "0x4"}, {NoVerbs: true}} {
		job := survey.SweepOptions{State: t.TempDir()}
		qualifyCards(t, []card{{}, {}, faulty}, "", job)
		var opts survey.Options
		opts.Root = sysfstest.New(t, card{}, card{}, card{})
		if v := mustQualify(t, opts, job); len(v.Resolved) != 1 {
			t.Errorf("%+v: resolved %q", faulty, simtest.Lines(v.Resolved))
		}
	}
}

func TestPCIeUpToTheRoot(t *testing.T) {
	type switches = []sysfstest.Switch
	const (
		inSlot = "x8 at 32 GT/s (%s), though card and slot allow x16 at 32 GT/s"
		uplink = "x4 at 32 GT/s (0000:80:00.0), though both its ends allow x16 at 32 GT/s"
	)
	for name, c := range map[string]struct {
		card card
		want string
	}{
		"healthy":             {card: card{Switches: switches{{}, {}}}},
		"narrow by design":    {card: card{Switches: switches{{Lanes: 8, Slot: 8}}}},
		"two switches up":     {card{Switches: switches{{Lanes: 4}, {}}}, uplink},
		"two links":           {card{Lanes: 8, Switches: switches{{Lanes: 4}}}, fmt.Sprintf(inSlot, "0000:10:00.0") + ", and " + uplink},
		"inside the card":     {card: card{Speed: "2.5 GT/s PCIe", Switches: switches{{BuiltIn: true}, {BuiltIn: true, Lanes: 1}}}},
		"the card's own link": {card{Lanes: 1, Switches: switches{{}, {BuiltIn: true, Lanes: 8}}}, fmt.Sprintf(inSlot, "0000:81:00.0")},
	} {
		got := qualifyCards(t, []card{c.card}, "", survey.SweepOptions{})
		if strings.TrimPrefix(got, "warning pcie: the PCIe link of gpu001 mlx5_0 is ") != c.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestSocketDirect(t *testing.T) {
	const (
		two   = "qualify: {ports: 2}"
		short = "critical state: gpu001 has 1 of 2 required ports Active"
	)
	first, inGuest := card{Chip: 1}, card{Chip: 1, SlotVendor: "0x1b36"}
	for name, c := range map[string]struct {
		cards        []card
		limits, want string
	}{
		"one port":              {cards: []card{first, first}, limits: two, want: short},
		"two ports, two links":  {cards: []card{first, {Chip: 1, Address: "0000:10:00.1"}, first, {Chip: 1, Address: "0000:12:00.1"}}, limits: "qualify: {ports: 3}", want: "critical state: gpu001 has 2 of 3 required ports Active"},
		"two ports, one link":   {cards: []card{first, {Chip: 1, Address: "0000:10:00.1"}}, limits: two},
		"two cards":             {cards: []card{first, {Chip: 2}}, limits: two},
		"two ports in a guest":  {cards: []card{inGuest, inGuest}, limits: two},
		"slots unseen":          {cards: []card{{Chip: 1, Slot: -1}, {Chip: 1, Slot: -1}}, limits: two},
		"only one has the link": {cards: []card{first, {Chip: 1, Down: true, LID: "0x3"}}, want: "critical state: gpu001 mlx5_1 port 1 is down, though it has had a link"},
		"second link is narrow": {cards: []card{first, {Chip: 1, Lanes: 8}}, want: "warning pcie: the PCIe link of mlx5_1 is x8 at 32 GT/s (0000:11:00.0), though card and slot allow x16 at 32 GT/s"},
		"one is not Active":     {cards: []card{{Chip: 1, Initializing: true}, first}, want: "warning state: mlx5_0, which shares the port of gpu001 mlx5_1, is not Active"},
		"one has no verbs":      {cards: []card{first, {Chip: 1, NoVerbs: true}}, want: "warning state: mlx5_1, which shares the port of gpu001 mlx5_0, has no verbs device"},
	} {
		if got := qualifyCards(t, c.cards, c.limits, survey.SweepOptions{}); got != c.want {
			t.Errorf("%s: %s", name, got)
		}
	}
	job := survey.SweepOptions{State: t.TempDir()}
	qualifyCards(t, []card{first, first}, "", job)
	if got := qualifyCards(t, []card{first}, "", job); got != "critical missing: adapter mlx5_1 (0000:11:00.0) is gone" {
		t.Errorf("without the second function: %s", got)
	}
}
