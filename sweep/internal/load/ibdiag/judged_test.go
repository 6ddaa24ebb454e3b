package ibdiag

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Two nodes of the real dump.
const adapter, master = "0x5c25730300e66cae", "0xb0cf0e0300d33fc0"

// A realDump is the text of the real dump, to be edited.
type realDump string

func unedited(t *testing.T) realDump {
	t.Helper()
	return realDump(must(textfile.Load(testenv.Shared(t, "corpus/ibdiagnet/ndr.db_csv.gz"), MaxBytes, func(r io.Reader, _ string) ([]byte, error) { return io.ReadAll(r) })))
}

// healthy has no errors in its counters.
func healthy(t *testing.T) realDump {
	t.Helper()
	return unedited(t).edit("PM_INFO", func(header string, cell *string, _ []string) {
		if strings.Contains(header, "Error") || strings.Contains(header, "Discards") {
			*cell = "0"
		}
	})
}

func (d realDump) edit(section string, change func(header string, cell *string, row []string)) realDump {
	head, rest, _ := strings.Cut(string(d), "\nSTART_"+section+"\n")
	body, tail, _ := strings.Cut(rest, "\nEND_"+section+"\n")
	lines := strings.Split(body, "\n")
	headers := strings.Split(lines[0], ",")
	for i := 1; i < len(lines); i++ {
		cells := strings.Split(lines[i], ",")
		for j := range cells {
			change(headers[j], &cells[j], cells)
		}
		lines[i] = strings.Join(cells, ",")
	}
	return realDump(head + "\nSTART_" + section + "\n" + strings.Join(lines, "\n") + "\nEND_" + section + "\n" + tail)
}

func (d realDump) set(section, node, column, value string) realDump {
	return d.edit(section, func(header string, cell *string, row []string) {
		if header == column && row[0] == node {
			*cell = value
		}
	})
}

func (d realDump) replace(old, text string) realDump {
	return realDump(strings.ReplaceAll(string(d), old, text))
}

func (d realDump) add(section, row string) realDump {
	return d.replace("\nEND_"+section+"\n", "\n"+row+"\nEND_"+section+"\n")
}

func (d realDump) drop(section string) realDump {
	return d.replace("_"+section+"\n", "_NO_"+section+"\n")
}

func (d realDump) withErrors(section string, rows ...string) realDump {
	return d + realDump("START_"+section+"\nScope,NodeGUID,PortGUID,PortNumber,EventName,Summary\n"+strings.Join(rows, "\n")+"\nEND_"+section+"\n")
}

func (d realDump) snapshot() *sweep.Snapshot { return must(read(string(d))) }
func (d realDump) judge() health.Verdict     { return health.Judge(d.snapshot(), nil) }

func alarms(v health.Verdict) string {
	found := lists.Filter(v.Findings, health.Finding.Failing)
	return strings.Join(lists.Map(found, func(f health.Finding) string { return fmt.Sprint(f.Severity, " ", f.Check, " ", f.Reason) }), ", ")
}

func lacking(v health.Verdict) string {
	return strings.Join(lists.Map(v.NotChecked, func(u health.Unchecked) string {
		return strings.TrimSuffix(fmt.Sprint(u.Section, " ", u.Reason, " ", u.Ports+u.Nodes), " 0")
	}), ", ")
}

func noted(v health.Verdict, text string) bool {
	return slices.ContainsFunc(v.Notes, func(note string) bool { return strings.Contains(note, text) })
}

func TestFaultsInARealDump(t *testing.T) {
	d := healthy(t)
	manages := d.set("PORTS", adapter, "CapMsk", "2")
	manager := func(state string) realDump {
		return manages.add("SM_INFO", adapter+","+adapter+",1,"+adapter+",0x1,42,"+state+",0")
	}
	for name, c := range map[string]struct {
		dump realDump
		want string
	}{
		"nothing":               {d, ""},
		"stuck violations":      {d.set("PORTS", adapter, "PKeyViolations", "65535"), "warning partition"},
		"old violations":        {d.set("PORTS", adapter, "PKeyViolations", "7"), ""},
		"virtual lanes":         {d.set("PORTS", adapter, "OpVLs", "1"), "warning settings lanes-differ"},
		"a prefix":              {d.set("PORTS", adapter, "GIDPrfx", "0xfec0000000000000"), "warning settings prefixes-differ"},
		"a hot switch":          {d.set("TEMP_SENSING", master, "CurrentTemperature", "118"), "critical chassis chip-too-hot"},
		"a cold switch":         {d.set("TEMP_SENSING", master, "CurrentTemperature", "-4"), ""},
		"two masters":           {manager("3"), "critical sm several-masters"},
		"a standby":             {manager("2"), ""},
		"a silent standby":      {manages, ""},
		"a silent master":       {d.set("SM_INFO", master, "SmState", "N/A"), "warning sm manager-not-ready"},
		"no word from managers": {d.drop("SM_INFO"), ""},
		"a limited member":      {d.set("PKEY", adapter, "Membership", "0"), "warning partition rails-differ, warning partition pkeys-differ"},
	} {
		if got := alarms(c.dump.judge()); !regexp.MustCompile(`^` + c.want + `( [a-z-]+)?$`).MatchString(got) {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestPartitionRuleOnADump(t *testing.T) {
	rule := must(health.ReadThresholds(strings.NewReader(`overrides: [{match: "`+adapter+`", partitions: [0x10]}]`), "t"))
	d := healthy(t)
	if got := alarms(health.Judge(d.snapshot(), rule)); got != "critical partition not-in-partition" {
		t.Error(got)
	}
	if got := alarms(health.Judge(d.add("PKEY", adapter+","+adapter+",1,0,1,0x0010,1").snapshot(), rule)); strings.Contains(got, "critical") {
		t.Error(got)
	}
}

func TestWhatADumpLacksIsNamed(t *testing.T) {
	const always = "phy not-recorded, routes not-recorded, chassis partly-recorded"
	d := healthy(t)
	for want, dump := range map[string]realDump{
		always:                              d,
		"managers not-recorded, " + always:  d.drop("SM_INFO"),
		"counters not-recorded, " + always:  d.drop("PM_INFO"),
		always + ", chassis not-recorded 1": d.set("TEMP_SENSING", master, "CurrentTemperature", "N/A"),
		"phy not-recorded, routes not-recorded, partitions not-recorded 1, chassis partly-recorded":                   d.set("PKEY", adapter, "LocalPortNum", "9"),
		"phy not-recorded, firmware not-recorded, routes not-recorded, partitions not-recorded, chassis not-recorded": d.drop("NODES_INFO").drop("PKEY").drop("TEMP_SENSING"),
	} {
		v := dump.judge()
		if got := lacking(v); got != want || (v.Status == health.OK) == strings.HasPrefix(want, "counters") {
			t.Errorf("%v: %s, want %s", v.Status, got, want)
		}
	}
}

func TestLiveErrors(t *testing.T) {
	d := healthy(t)
	counting := func(total, rise string) realDump {
		return d.set("PM_INFO", adapter, "SymbolErrorCounter", total).set("PM_DELTA", adapter, "SymbolErrorCounter", rise)
	}
	since := func(old, now realDump) *sweep.Snapshot {
		before, s := old.snapshot(), now.snapshot()
		before.Time = before.Time.Add(-24 * time.Hour)
		s.Prior.Add(before)
		return s
	}
	for name, c := range map[string]struct {
		s    *sweep.Snapshot
		want string
	}{
		"an old total":             {counting("900", "0").snapshot(), "warning"},
		"many live errors":         {counting("900", "400").snapshot(), "critical +400"},
		"a few on a large total":   {counting("900", "3").snapshot(), "warning +3"},
		"a few on a small total":   {counting("5", "3").snapshot(), "info +3"},
		"only after the total":     {counting("0", "50").snapshot(), "warning +50"},
		"a fall":                   {counting("5", "18446744073709551000").snapshot(), ""},
		"a stuck narrow counter":   {counting("65535", "0").set("PM_DELTA", adapter, "SymbolErrorCounterExt", "400").snapshot(), "critical +400"},
		"quiet since the baseline": {since(counting("900", "0"), counting("900", "0")), ""},
		"quiet for only a second":  {since(counting("100", "0"), counting("900", "0")), "warning +800"},
		"a few after the baseline": {since(counting("900", "0"), counting("903", "3")), "info +3"},
		"a burst after it":         {since(counting("100", "0"), counting("900", "400")), "critical +400"},
	} {
		got := ""
		for _, f := range health.Judge(c.s, nil).Findings {
			if f.Check == health.CheckCounter {
				if got += f.Severity.String(); f.Increase != nil {
					got += fmt.Sprint(" +", *f.Increase)
				}
			}
		}
		if got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
	for want, dump := range map[string]realDump{
		"totals of unknown age. In the 1 s that ibdiagnet watched, errors rose on 1 port": counting("5", "3"),
		"rose in the 10 min that": d.replace("Port Counters,1.1", "Port Counters,600.1"),
		"totals of unknown age. The dump does not say whether they still rise": d.drop("PM_DELTA"),
	} {
		if v := dump.judge(); !noted(v, want) {
			t.Errorf("%q lack %q", v.Notes, want)
		}
	}
}

func TestAdaptiveRouting(t *testing.T) {
	d := healthy(t)
	saying := func(enabled string) realDump { return d.add("AR_INFO", master+","+enabled+strings.Repeat(",0", 36)) }
	for name, c := range map[string]struct {
		dump realDump
		want string // on, off and unknown
	}{
		"an empty section":  {d, "{0 9 0}"},
		"no section":        {d.drop("AR_INFO"), ""},
		"adapters disagree": {d.set("EXTENDED_PORT_INFO", adapter, "OOOSLMask", "0xffff"), ""},
		"one on":            {saying("1"), "{1 0 8}"},
		"one off":           {saying("0"), "{0 1 8}"},
		"packets show it":   {d.add("HBF_PORT_COUNTERS", master+","+master+",1,0,0,77,0,0,0,0,0,0,0,0"), "{1 0 8}"},
	} {
		got := ""
		if r := c.dump.judge().Routing; r != nil {
			got = fmt.Sprint(r.Adaptive)
		}
		if got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestErrorsThatIbdiagnetLists(t *testing.T) {
	d := healthy(t)
	row := func(event, summary string) string {
		return "PORT," + adapter + "," + adapter + ",1," + event + `,"` + summary + `"`
	}
	narrow := row("LINK_UNEXPECTED_WIDTH", "is 1x")
	roseByOne := d.set("PM_INFO", adapter, "SymbolErrorCounter", "1").set("PM_DELTA", adapter, "SymbolErrorCounter", "1")
	var everywhere []string
	for port := range 32 {
		everywhere = append(everywhere, fmt.Sprintf(`PORT,%s,%[1]s,%d,BER,"bad %[2]d"`, master, port+1))
	}
	for name, c := range map[string]struct {
		dump realDump
		want string // in the one finding, or "" for none
	}{
		"an unknown kind":      {d.withErrors("ERRORS_SYMBOL_BER_CHECK", row("BER", "over the limit")), `BER on is-north-7-compute`},
		"a name with brackets": {d.withErrors("ERRORS_DIFFERENCE_CHECK_(DURING_RUN)", row("X", "rose, a lot")), `("rose, a lot")`},
		"control characters":   {d.withErrors("ERRORS_X", row("=a\x1b", "b\x1b[2Jc")), `("b [2Jc")`},
		"another form":         {d.withErrors("ERRORS_X", "just,this"), `ERRORS_X ("just,this")`},
		"an unknown node":      {d.withErrors("ERRORS_X", `NODE,0x99,0x00,0x00,GONE,"lost"`), `GONE ("lost")`},
		"many of a kind":       {d.withErrors("ERRORS_X", everywhere...), `BER 32 times (first: "bad 1")`},
		"one that we miss":     {d.withErrors("ERRORS_LINKS_WIDTH_CHECK", narrow), "is 1x"},
		"one that we find":     {d.withErrors("ERRORS_LINKS_WIDTH_CHECK", narrow).set("PORTS", adapter, "LinkWidthActv", "1"), ""},
		"another counter rose": {roseByOne.withErrors("ERRORS_PM", row("PM_COUNTER_EXCEED_THRESHOLD", "port_fec_uncorrectable_block_counter=9")), "uncorrectable"},
		"that counter rose":    {roseByOne.withErrors("ERRORS_PM", row("PM_COUNTER_INCREASED", "symbol_error_counter increased by 1")), ""},
		"a warning of its own": {d.withErrors("WARNINGS_X", row("BER", "near the limit")), ""},
	} {
		path, _ := saved(t, c.dump.snapshot())
		found := lists.Filter(health.Judge(must(sweep.Load(path)), nil).Findings, func(f health.Finding) bool { return f.Check == health.CheckIbdiagnet })
		if len(found) != min(len(c.want), 1) || found != nil && (!strings.Contains(found[0].Message, c.want) || found[0].Severity != health.Warning || found[0].Hosts != nil) {
			t.Errorf("%s: %+v", name, found)
		}
	}
}

func TestDamagedSections(t *testing.T) {
	d := unedited(t)
	for want, dump := range map[string]realDump{
		"CurrentTemperature is not a number":     d.set("TEMP_SENSING", master, "CurrentTemperature", "hot"),
		"Membership is not a whole number":       d.set("PKEY", adapter, "Membership", "full"),
		"its port is not in section PORTS":       d.set("SM_INFO", master, "PortNumber", "99"),
		"section SM_INFO has no column SmState":  d.replace("SmState", "Other"),
		"SymbolErrorCounter is not a whole numb": d.set("PM_DELTA", adapter, "SymbolErrorCounter", "1e3"),
	} {
		if _, err := read(string(dump)); !regexp.MustCompile(`^d:\d+: ` + want).MatchString(fmt.Sprint(err)) {
			t.Errorf("%v, want %s", err, want)
		}
	}
}
