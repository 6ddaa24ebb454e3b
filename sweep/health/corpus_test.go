package health_test

import (
	"compress/gzip"
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRealFabricsRaiseNoFalseAlarm(t *testing.T) {
	inTheFile := map[string]map[health.CheckName]int{
		"hdr-directors-putty-log.topo.gz": {health.CheckUnread: 632}, // unassigned LIDs
		"sdr-manpage-2007.topo":           {health.CheckWidth: 2},    // ends that disagree
		"lone-ca.topo":                    {health.CheckState: 1},    // no link at all
	}
	dir := testenv.Shared(t, "corpus/topologies")
	for _, file := range must(os.ReadDir(dir)) {
		t.Run(file.Name(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var got map[health.CheckName]int
				for _, f := range health.Judge(simtest.Attach(t, must(sim.Load(filepath.Join(dir, file.Name())))).Sweep(sweep.Options{}), nil).Findings {
					if got == nil {
						got = map[health.CheckName]int{}
					}
					got[f.Check]++
				}
				if diff := cmp.Diff(inTheFile[file.Name()], got); diff != "" {
					t.Error(diff)
				}
			})
		})
	}
}

// A row of one of ibdiagnet's tables, by column.
type row map[string]string

func (r row) number(column string) uint64 { return must(strconv.ParseUint(r[column], 0, 64)) }

func ndrTable(t *testing.T, name string) (rows []row) {
	file := must(os.Open(testenv.Shared(t, "corpus/ibdiagnet/ndr.db_csv.gz")))
	defer file.Close()
	_, text, _ := strings.Cut(string(must(io.ReadAll(must(gzip.NewReader(file))))), "START_"+name+"\n")
	text, _, _ = strings.Cut(text, "END_"+name)
	records := must(csv.NewReader(strings.NewReader(text)).ReadAll())
	for _, record := range records[1:] {
		r := row{}
		for i, column := range records[0] {
			r[column] = record[i]
		}
		rows = append(rows, r)
	}
	return rows
}

func TestRealCountersFlagTheFourteenBadCables(t *testing.T) {
	f := must(sim.Load(testenv.Shared(t, "corpus/topologies/ndr-ibdiagnet.topo")))
	bad := map[discover.PortID]bool{}
	for _, r := range ndrTable(t, "PM_INFO") {
		p := f.Graph.Port(discover.PortID{Node: mad.GUID(r.number("NodeGUID")), Port: mad.PortNum(r.number("PortNumber"))})
		port := f.Port(p)
		port.Counters, port.Wide = map[pma.Counter]uint64{}, map[pma.Counter]uint64{}
		for c := range (pma.Errors | pma.Of(pma.PortXmitWait)).Each() {
			port.Counters[c] = r.number(c.String())
			if wide, err := strconv.ParseUint(r[c.String()+"Ext"], 0, 64); err == nil {
				port.Wide[c] = wide
			} else {
				f.Node(p.Node).Capabilities &^= pma.CapWideErrors
			}
		}
		if port.Counters[pma.SymbolErrorCounter] > 0 {
			bad[p.ID()] = true
		}
	}
	flagged := map[discover.PortID]bool{}
	values := map[uint64]bool{}
	for _, finding := range health.Judge(simtest.Attach(t, f).Sweep(sweep.Options{}), nil).Findings {
		if at := finding.At.ID(); bad[finding.Peer.ID()] {
			flagged[finding.Peer.ID()] = true
		} else {
			flagged[at] = true
		}
		values[*finding.Value] = true
	}
	if diff := cmp.Diff(bad, flagged); diff != "" || len(bad) != 14 {
		t.Errorf("%d bad cables\n%s", len(bad), diff)
	}
	if values[1<<64-40] || !values[1436771] {
		t.Errorf("the wrong 64-bit values were believed: %v", values)
	}
}

func TestRealFirmwareOfQuantum2(t *testing.T) {
	versions := map[string]int{}
	for _, r := range ndrTable(t, "NODES_INFO") {
		if r["HWInfo_DeviceID"] != "0xd2f2" {
			continue
		}
		var info mlx.GeneralInfo
		for field, column := range map[string]string{
			"DeviceId": "HWInfo_DeviceID", "FwMajor": "FWInfo_Major", "FwMinor": "FWInfo_Minor", "FwSubMinor": "FWInfo_SubMinor",
			"ExtMajor": "FWInfo_Extended_Major", "ExtMinor": "FWInfo_Extended_Minor", "ExtSubMinor": "FWInfo_Extended_SubMinor",
			"Year": "FWInfo_Year", "Month": "FWInfo_Month", "Day": "FWInfo_Day",
		} {
			info.Layout().Field(field).Set(info[:], r.number(column))
		}
		versions[info.Firmware().Version.String()+" of "+info.Firmware().Date]++
	}
	if versions["31.2012.1024 of 2023-08-09"] == 0 {
		t.Errorf("versions: %v", versions)
	}
}
