package compat

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/internal/wire/ibsim"
	"github.com/ibsweep/ibsweep/mad"
)

// A bench runs command lines through Debian's tools and ours, on one ibsim.
type bench struct {
	*testenv.Ibsim
	host  string
	files *strings.Replacer
}

func newBench(t *testing.T, net, host string, files ...string) *bench {
	return &bench{testenv.StartIbsim(t, write(t, "fabric.net", net)), host, strings.NewReplacer(files...)}
}

func (b *bench) ours(t *testing.T, line string) result {
	return runIn(t, over(func() (mad.Transport, error) { return ibsim.Dial(b.Socket, b.host) }), b.files.Replace(line))
}

func (b *bench) theirs(t *testing.T, line string) result {
	args := strings.Fields(b.files.Replace(line))
	if args[0] == "ibqueryerrors" {
		args = append(args, "--skip-sl") // without RMPP it sometimes crashes
	}
	cmd := b.Upstream(b.host, args[0], args[1:]...)
	cmd.Args[0] = args[0] // failures begin with it
	var out strings.Builder
	cmd.Stdout = &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); !cmd.ProcessState.Exited() {
		t.Fatalf("upstream hung or crashed: %v", err)
	}
	return result{stdout: out.String(), status: cmd.ProcessState.ExitCode()}
}

// moving matches the figures that the queries themselves change.
var moving = regexp.MustCompile(`(Port(?:Unicast)?(?:Xmit|Rcv)(?:Data|Pkts)(?::\.+| == )|Total MADs used: |activity count )[1-9]\d*( \(\d+\.\d{3}[KMG]?B?\))?`)

func (r result) settled() string {
	return moving.ReplaceAllString(canonical(r.stdout), "${1}N") + fmt.Sprintln("exit status", r.status)
}

func (b *bench) compare(t *testing.T, lines string) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		line = strings.TrimSpace(line)
		t.Run(line, func(t *testing.T) {
			want := b.theirs(t, line)
			same(t, line, b.ours(t, line).settled(), want.settled())
		})
	}
}

// soil sets counters that differ from port to port. VL15Dropped is not among
// them, because upstream prints it as QP1Dropped too.
func (b *bench) soil() {
	var lines []string
	for port, counters := range map[string]string{
		`"Sw2"[6]`:  "SymbolErrorCounter=4660 LinkErrorRecoveryCounter=86 LinkDownedCounter=120 PortRcvErrors=39612 PortXmitDiscards=93 PortXmitWait=195939070",
		`"Sw2"[2]`:  "SymbolErrorCounter=65535 PortRcvSwitchRelayErrors=49 LocalLinkIntegrityErrors=3 ExcessiveBufferOverrunErrors=12",
		`"Sw2"[1]`:  "LinkDownedCounter=2",
		`"Sw1"[5]`:  "PortRcvRemotePhysicalErrors=570 PortXmitConstraintErrors=17 PortRcvConstraintErrors=34",
		`"Hca2"[1]`: "SymbolErrorCounter=7 PortRcvSwitchRelayErrors=1",
		`"Hca1"[2]`: "PortRcvErrors=11",
		`"Rt1"[1]`:  "PortXmitWait=5",
	} {
		for counter := range strings.FieldsSeq(counters) {
			lines = append(lines, "PerformanceSet "+port+" PortCounters."+counter)
		}
	}
	b.Console(append(lines,
		`PerformanceSet "Sw2"[6] PortRcvErrorDetails.PortLocalPhysicalErrors=3`,
		`PerformanceSet "Sw2"[6] PortXmitDiscardDetails.PortSwHOQLifetimeLimitDiscards=9`)...)
}

const readingLines = `
	ibnetdiscover
	ibnetdiscover -p
	ibnetdiscover --ports --node-name-map MAP
	ibnetdiscover -l
	ibnetdiscover -H
	ibnetdiscover -S --node-name-map MAP
	ibnetdiscover -lR
	ibnetdiscover --Sw
	ibnetdiscover --full
	ibnetdiscover -g
	ibnetdiscover -fgm -o4 -t 500
	ibnetdiscover -y 0x1234 -l --node-name-map /nonexistent
	ibnetdiscover --load-cache /nonexistent
	ibnetdiscover /nonexistent/file
	ibnetdiscover -X
	iblinkinfo
	iblinkinfo --line
	iblinkinfo -l --node-name-map MAP
	iblinkinfo -d
	iblinkinfo -dl
	iblinkinfo -p
	iblinkinfo --switches-only
	iblinkinfo --cas-only
	iblinkinfo -D 0,1,5
	iblinkinfo -D 1,1,5
	iblinkinfo -S 0x77
	iblinkinfo -D 0,1,5,6,1
	iblinkinfo --load-cache /nonexistent
	ibqueryerrors
	ibqueryerrors -c
	ibqueryerrors -s SymbolErrorCounter,PortXmitWait -c
	ibqueryerrors -rR --node-name-map MAP
	ibqueryerrors --data
	ibqueryerrors --verbose --suppress-common --data --report-port --switch --ca
	ibqueryerrors --verb --suppress- --dat --rep --sw
	ibqueryerrors --suppress=SymbolErrorCounter --supp PortXmitWait
	ibqueryerrors --clear-errors=no
	ibqueryerrors --ver
	ibqueryerrors --vers
	ibqueryerrors --he
	iblinkinfo --d
	iblinkinfo -v --do
	ibnetdiscover -vl
	perfquery --rcv 2 6
	perfquery --rcve -v 2 6
	perfquery -V
	smpquery --co /dev/null nd 1
	smpquery --con /dev/null nd 1 -v
	ibqueryerrors --counters
	ibqueryerrors --counters -r --ca
	ibqueryerrors --switch
	ibqueryerrors --details --ca
	ibqueryerrors --ca --router
	ibqueryerrors --ca -s PortRcvErrors,SymbolErrorCounter,PortRcvSwitchRelayErrors
	ibqueryerrors --threshold-file LIMITS
	ibqueryerrors --threshold-file /nonexistent
	ibqueryerrors -S 0x0002c90300c30041
	ibqueryerrors -G 0x77
	ibqueryerrors -r -D 0,1,5
	ibqueryerrors -D 0,1,5,6,1
	ibqueryerrors --load-cache /nonexistent
	perfquery
	perfquery 2 6
	perfquery 1
	perfquery -L 0x15 1
	perfquery -x 2 6
	perfquery -xl -G 0x0002c90300b20030 2,6,7
	perfquery -a 2
	perfquery -xa 2
	perfquery -a 21
	perfquery -xa 21
	perfquery -a 2 1-6
	perfquery -l 2 2,6
	perfquery -la 1
	perfquery -l 2 255
	perfquery 2 6,9,1
	perfquery 2 6-2
	perfquery 21 255
	perfquery 11 2
	perfquery -E 2 6
	perfquery -D 2 6
	perfquery -T 2 6
	perfquery 0
	perfquery 99 1
	perfquery -G 0x55
	perfquery -t 0
	iblinkinfo -t 0
	ibnetdiscover -t x
	ibqueryerrors -t 0
	smpquery nodeinfo 21
	smpquery -D NI 0,1,5,7
	smpquery -D NI 1,1
	smpquery -D portinfo 3,1 5
	smpquery -G nodeinfo 0x0002c90300c30041
	smpquery nodedesc 2
	smpquery nd 1 --node-name-map MAP
	smpquery switchinfo 1
	smpquery si 21
	smpquery portinfo 21 1
	smpquery portinfo 1
	smpquery -D portinfo 0
	smpquery -xD pi 0,1 3
	smpquery portinfo 1 1
	smpquery portinfo 1 9
	smpquery portinfoextended 1 3
	smpquery mlnxextportinfo 1 5
	smpquery pkeys 21
	smpquery PKeyTable 11 2
	smpquery PKeys 1
	smpquery pkeys 1 0
	smpquery pkeys 2 6
	smpquery pkeys 2 0x8
	smpquery pkeys 2 99
	smpquery pkeys 21 3
	smpquery pkeys 99
	smpquery -G pkeys 0x0002c90300c30041
	smpquery -D pkeys 0
	smpquery -D pkeys 0,1
	smpquery -D pkeys 0,1,5 6
	smpquery -D pkeys 0,1,5,6 1
	smpquery -D pkeys 0,1,5,7
	smpquery foo 1
	smpquery nodeinfo
	ibtracert 11 21
	ibtracert 21 11
	ibtracert -n 21 1
	ibtracert 1 2 --node-name-map MAP
	ibtracert 2 21
	ibtracert 21 21
	ibtracert 2 2
	ibtracert -G 0x0002c90300c30041 0x0002c90300b20020
	ibtracert 21 99
	ibtracert -f 21 99
	ibtracert 99 21
	ibtracert 0 21
	ibtracert 21
	ibtracert --ports-file PAIRS
	ibtracert --ports-file MAP
	ibtracert --ports-file /nonexistent
	sminfo
	sminfo -D 0
	sminfo 21
	sminfo 99
	sminfo 0
	vendstat -N 21
	vendstat -i 21 1
	vendstat -c 0,1 21 1
	vendstat 21`

const clearingLines = `
	perfquery -r 2 6
	perfquery -R 2 6
	perfquery -R 2 6 0x0005
	perfquery -Ra 2
	perfquery -ra 21
	perfquery -lr 2 1,2
	perfquery -xR 2 6
	perfquery -Er 2 6
	perfquery -DR 2 6
	ibqueryerrors -k
	ibqueryerrors -K
	ibqueryerrors -kK --ca
	ibqueryerrors -k -D 0,1`

func TestAgainstUpstream(t *testing.T) {
	f, dir := vectors[formats](t, "formats.json"), t.TempDir()
	b := newBench(t, f.Net, "Hca1", "MAP", write(t, "map", f.NameMap), "DIR", dir, "PAIRS", write(t, "pairs", "# pairs\n21 1\n\n 2\t11\n"),
		"LIMITS", write(t, "limits", "# limits\nSymbolErrorCounter=5000\n\nPortRcvErrors=0x10\nPortXmitWait=5\n"))
	b.Manage("Hca1")

	t.Run("recorded", func(t *testing.T) {
		for line, want := range f.Outputs {
			// Upstream leaves the map out of the lines Ca and Rt.
			if strings.Contains(line, "--node-name-map") {
				want = strings.NewReplacer("\t# \"node02 mlx5_0\"\n", "\t# \"gpu 02\"\n", "\t# \"router one\"\n", "\t# \"unquoted name\"\n").Replace(want)
			}
			line = strings.NewReplacer("--cache c.bin", "--cache DIR/c.bin", "c.bin", write(t, "c.bin", string(f.Cache)), " map", " MAP").Replace(line)
			same(t, line, canonical(b.ours(t, line).stdout), canonical(want))
		}
	})
	t.Run("clean", func(t *testing.T) { b.compare(t, "ibqueryerrors\nibqueryerrors --data -c") })
	b.soil()
	t.Run("reading", func(t *testing.T) { b.compare(t, readingLines) })

	// Given a switch's GUID, release 44 goes on by a partly directed route, and hangs on ibsim.
	t.Run("a switch by GUID", func(t *testing.T) {
		for _, line := range []string{"iblinkinfo --node-name-map MAP", "ibqueryerrors -r"} {
			same(t, line, b.ours(t, line+" -G 0x0002c90300b20030").settled(), b.theirs(t, line+" -D 0,1,5").settled())
		}
	})
	// Upstream's scan from an adapter names the wrong port of the switch, or none.
	t.Run("an adapter by itself", func(t *testing.T) {
		for _, flag := range []string{"-D 0,1,5,6", "-G 0x0002c90300c30041"} {
			got := b.ours(t, "iblinkinfo "+flag).stdout
			contains(t, got, "CA: node02 mlx5_0:\n ")
			contains(t, b.theirs(t, "iblinkinfo").stdout, got)
		}
	})

	t.Run("files", func(t *testing.T) {
		same(t, "output", b.ours(t, "ibnetdiscover --cache DIR/ours DIR/ours.txt").settled(), b.theirs(t, "ibnetdiscover --cache DIR/theirs DIR/theirs.txt").settled())
		ours, _ := os.ReadFile(filepath.Join(dir, "ours.txt"))
		theirs, _ := os.ReadFile(filepath.Join(dir, "theirs.txt"))
		contains(t, string(ours), "leaf one")
		same(t, "the file", canonical(string(ours)), canonical(string(theirs)))
		for _, line := range []string{"ibnetdiscover -fm", "ibnetdiscover -p", "ibnetdiscover -g", "iblinkinfo", "iblinkinfo -G 0x0002c90300c30041", "ibqueryerrors -r"} {
			want := b.theirs(t, line+" --load-cache DIR/theirs").settled()
			contains(t, want, "leaf two")
			same(t, line+", upstream with our cache", b.theirs(t, line+" --load-cache DIR/ours").settled(), want)
			same(t, line+", with upstream's cache", b.ours(t, line+" --load-cache DIR/theirs").settled(), want)
		}
	})

	b.theirs(t, "ibqueryerrors -k") // queries to unknown LIDs have counted as errors
	for line := range strings.Lines(strings.TrimSpace(clearingLines)) {
		t.Run("clearing/"+strings.TrimSpace(line), func(t *testing.T) {
			outcome := func(run func(*testing.T, string) result) string {
				b.soil()
				text := run(t, line).settled()
				for _, left := range []string{"ibqueryerrors", "perfquery -E 2 6", "perfquery -D 2 6"} {
					text += b.theirs(t, left).settled()
				}
				return text
			}
			same(t, line, outcome(b.ours), outcome(b.theirs))
		})
	}

	t.Run("a silent adapter", func(t *testing.T) {
		b.Console(`Error "Hca2"[1] 100`)
		b.compare(t, "ibnetdiscover\nibnetdiscover -p\niblinkinfo\niblinkinfo -l")
	})
}

func TestWithoutManager(t *testing.T) {
	f := vectors[formats](t, "formats.json")
	b := newBench(t, f.BackToBackNet, "Hca1")
	same(t, "recorded", canonical(b.ours(t, "ibnetdiscover").stdout), canonical(f.BackToBack))
	b.compare(t, "ibnetdiscover -m\nibnetdiscover -p\niblinkinfo\niblinkinfo -D 0\nsmpquery -D portinfo 0,1\nsminfo\nibtracert 1 2")
}

// The keys fill more than one block, and differ from port to port.
func TestPKeysAgainstUpstream(t *testing.T) {
	b := newBench(t, vectors[formats](t, "formats.json").Net, "Hca1")
	partitions := "Default=0x7fff : ALL=limited, SELF=full ;\n"
	for key := 1; key <= 40; key++ {
		partitions += fmt.Sprintf("p%d=%#x : 0x0002c90300c30041=full ;\n", key, key)
	}
	manager := b.Upstream("Hca1", "opensm", "--config", os.DevNull, "--log_file", os.DevNull, "--once", "-P", write(t, "partitions.conf", partitions))
	if out, err := manager.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, line := range []string{"smpquery pkeys 21", "smpquery pkeys 2 6", "smpquery -D pkeys 0,1,5,6", "smpquery -D pkeys 0,1,5 6"} {
		got := b.ours(t, line).stdout
		contains(t, got, "0x7fff", "0x8001", "0x8028", "\n  32: 0x80")
		same(t, line, got, b.theirs(t, line).stdout)
	}
}

func TestFromSwitch(t *testing.T) {
	b := newBench(t, vectors[formats](t, "formats.json").Net, "Sw2")
	b.Manage("Sw2")
	b.compare(t, "ibnetdiscover -m\niblinkinfo -D 0\nibqueryerrors\nperfquery -la\nibtracert 2 11\nibtracert 21 1\nsminfo")
}

// An abbreviation resolves as upstream's does only if both know the same names.
func TestLongOptionsAreUpstreams(t *testing.T) {
	option := regexp.MustCompile(`(?m)^ +(?:-\w, )?--([\w-]+)`)
	names := func(usage string) (found []string) {
		for _, m := range option.FindAllStringSubmatch(usage, -1) {
			found = append(found, m[1])
		}
		return found
	}
	extras := map[string]string{"ibqueryerrors": "S", "vendstat": "m_key"}
	for name, tool := range tools {
		usage, _ := exec.Command(testenv.Program(t, name), "-h").CombinedOutput() // it exits 2
		want := append(names(string(usage)), strings.Fields(extras[name])...)
		got := slices.Concat(names(runIn(t, noFabric, name+" -h").stderr), strings.Fields(tool.lacks), []string{"help"})
		slices.Sort(want)
		slices.Sort(got)
		same(t, name, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
