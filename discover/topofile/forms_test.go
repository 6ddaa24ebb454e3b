package topofile

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/smp"
)

func TestIblinkinfo(t *testing.T) {
	s := samples()
	f := must(read(s["iblinkinfo"]))
	if diff := cmp.Diff(links(must(read(s["plain"]))), links(f)); diff != "" || !f.Complete() {
		t.Error(f.Gaps, diff)
	}
}

func TestIblinkinfoWithoutLIDs(t *testing.T) {
	const link = "[  ] ==( 4X 2.5 Gbps Initialize/ LinkUp)==> 0 "
	pair := func(n int, host string) string {
		return fmt.Sprintf("Switch: 0x%d0 s:\n0 1%s1[  ] %q ( )\nCA: %s:\n0x%d1 0 1%s1[  ] \"s\" ( )\n", n, link, host, host, n, link)
	}
	if f := must(read(pair(1, "a") + pair(2, "b"))); f.Node(0x21).Port(1).Peer.Node.GUID != 0x20 {
		t.Error(links(f))
	}
	if _, err := read(pair(1, "a") + pair(2, "a")); !strings.HasPrefix(fmt.Sprint(err), `f:2: more than one node is called "a"`) {
		t.Error(err)
	}
}

// planes is an adapter with two planes, in the form of iblinkinfo -l.
const planes = `
0x10 "  n1 mlx5_0" 1 1[  ] ==( 2X 212.5 Gbps Active/  LinkUp)==>  0x21 2 7[  ] "MF0;x:Q3400_RA/U1" ( )
0x10 "  n1 mlx5_0" 1 2[  ] ==( 2X 212.5 Gbps Active/  LinkUp)==>  0x22 3 7[  ] "MF0;x:Q3400_RA/U2" ( )
0x21 "MF0;x:Q3400_RA/U1" 2 7[  ] ==( 2X 212.5 Gbps Active/  LinkUp)==>  0x10 1 1[  ] "n1 mlx5_0" ( )
0x22 "MF0;x:Q3400_RA/U2" 3 7[  ] ==( 2X 212.5 Gbps Active/  LinkUp)==>  0x10 1 2[  ] "n1 mlx5_0" ( )
`

func TestPlanesAreReadAndWritten(t *testing.T) {
	f := must(read(planes))
	f.Start = f.Node(0x10).Port(1)
	f = must(read(written(f)))
	got := f.Start.Planes()
	if len(got) != 2 || f.Start != got[0] || got[1].Rate != (smp.Rate{Width: 2, Speed: smp.XDR}) || got[1].Peer.Node.Type != smp.Switch || len(f.SharedLIDs()) > 0 {
		t.Error(written(f))
	}
}

func TestIncompleteText(t *testing.T) {
	for _, text := range []string{
		"# INCOMPLETE: part of the fabric could not be seen\n" + samples()["plain"],
		planes + `0x22 "MF0;x:Q3400_RA/U2" 3 8[  ] ==( 2X 212.5 Gbps Active/  LinkUp)==>      "Port not available"`,
	} {
		if f := must(read(text)); f.Complete() || f.Gaps[0].Kind != discover.Incomplete {
			t.Errorf("%.60s: %v", text, f.Gaps)
		}
	}
}

func TestDirectorInIbdiagnetsDialect(t *testing.T) {
	const record = "Switch 40 \"S-0000000000000011\" # \"MF0;core:MCS8500/L01/U1\" base port 0 lid 1 lmc 0\n"
	for _, settings := range []string{"switchguid=0x99(11)\n", "sysimgguid=0x99\nswitchguid=0x99(99)\n"} {
		if n := must(read(settings + record)).Node(0x11); n == nil || n.SystemGUID != 0x99 || n.Port(0).GUID != 0x11 {
			t.Errorf("%s: %+v", settings, n)
		}
	}
	// A record that was lost between its settings and the next one's line is still a fault.
	if _, err := read("sysimgguid=0x99\nswitchguid=0x12(12)\n" + record); err == nil {
		t.Error("another switch's GUID was passed over")
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	prefixed := func(form string) string {
		return regexp.MustCompile(`(?m)^`).ReplaceAllString(samples()[form], "login-1: ")
	}
	for _, c := range [][2]string{
		{"Switch: 0x1 s:\n 1  1/1/1[  ] ==( 4X 106.25 Gbps Active/  LinkUp)==>  2  1[  ] \"a\" ( )", "f:2: this is ibdiagnet's .iblinkinfo"},
		{"Switch: 0x1 s:\n 1  sw1p1[  ] ==(  Down/ Polling)==>  [  ] \"\" ( )", "f:2: this is ibdiagnet's .iblinkinfo"},
		{"CA: a:\n 0x2 2  1[  ] ==( 4X 106.25 Gbps Active/  LinkUp)==>  1  1/1/1[  ] \"s\" ( )", "f:2: this is ibdiagnet's .iblinkinfo"},
		{"# a comment\n{ CA Ports:02 SystemGUID:01 NodeGUID:01 {a} LID:0005 PN:01 } { SW Ports:24 } PHY=4x", "f:2: this is a .lst file"},
		{"{ SW-SM Ports:24 SystemGUID:01", ".lst"},
		{"START_NODES\nNodeDesc,NumPorts\n", ".db_csv"},
		{"MSB7700 leaf\n  P1 -4x-25G-> HCA_1 node01 U1/P1", "ibdm"},
		{"Switch\t: 0x0002c90300b20020 ports 8 \"leaf one\" base port 0 lid 1 lmc 0", "list of nodes"},
		{"{\n  \"schema\": 1,\n", "JSON"},
		{"\x2b\x83\xe7\x8f" + strings.Repeat("\x00", 100_000), "--load-cache"},
		{string(compress(samples()["plain"])), "ends in .gz"},
		{prefixed("plain"), "pdsh"}, {prefixed("-p"), "pdsh"}, {prefixed("iblinkinfo"), "pdsh"},
	} {
		if _, err := read(c[0]); !strings.Contains(fmt.Sprint(err), c[1]) {
			t.Errorf("%.50q: %v, want %s", c[0], err, c[1])
		}
	}
}

func TestRealFilesThatAreNoTopology(t *testing.T) {
	for file, want := range map[string]string{
		"ibdiagnet/ndr.net_dump.gz":   ":16: this is ibdiagnet's .net_dump",
		"ibdiagnet/ndr.db_csv.gz":     ":29: this is ibdiagnet's .db_csv",
		"excerpts/iblinkinfo-edr.txt": `:4: mgt mlx5_0 port 1 leads to "MF0;SB7700:MSB7700/U1" port 36, which has no line that leads back`,
	} {
		if _, err := ReadFile(testenv.Shared(t, "corpus", file)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", file, err)
		}
	}
}
