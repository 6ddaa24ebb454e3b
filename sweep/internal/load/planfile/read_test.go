package planfile_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/sweep/internal/load/planfile"
)

func read(t testing.TB, text string, columns ...string) *plan.Plan {
	t.Helper()
	var named planfile.Columns
	copy(named[:], columns)
	p, err := planfile.Read(strings.NewReader(text), "dir/p.csv", named)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func cablesOf(p *plan.Plan) (cables []string) {
	for _, c := range p.Cables {
		cables = append(cables, fmt.Sprint(c.From, " > ", c.To))
	}
	return cables
}

const twoRows = "gpu001,mlx5_0,leaf01,1\ngpu001,mlx5_1,leaf02,1\n"

var twoCables = []string{"gpu001 mlx5_0 > leaf01 port 1", "gpu001 mlx5_1 > leaf02 port 1"}

func TestPlansAsTheyAreDelivered(t *testing.T) {
	const usual = "Source Device,Source Port,Dest Device,Dest Port\n"
	for name, text := range map[string]string{
		"plain":                            usual + twoRows,
		"a commented header":               "#StartDevice,StartPort,EndDevice,EndPort\n" + twoRows,
		"from and to":                      "FROM_DEVICE,FROM_PORT,TO_DEVICE,TO_PORT\n" + twoRows,
		"A and Z":                          "A-Node Name,A-Port,Z-Node Name,Z-Port\n" + twoRows,
		"sides behind":                     "Device A,Termination A,Device B,Termination B\n" + twoRows,
		"host and switch":                  "Host,HCA,Switch,Port\n" + twoRows,
		"two header rows":                  "Source,,Destination,\nName,HCA/Port,Name,Port\n" + twoRows,
		"semicolons":                       "\ufeffsep=;\r\nPod 1, hall 2;;;\r\n\r\n" + strings.NewReplacer(",", ";", "\n", "\r\n").Replace(usual+twoRows),
		"tabs, to the right":               "\t\t" + strings.NewReplacer(",", "\t", "\n", "\n\t\t").Replace(usual+twoRows),
		"padded":                           strings.NewReplacer(",", " ,\u00a0 ", "\n", "\r").Replace(usual + twoRows),
		"merged cells":                     usual + "gpu001,mlx5_0,leaf01,1\n,mlx5_1,leaf02,1\n",
		"another order":                    "Dest Port,Dest Device,Source Port,Source Device\n1,leaf01,mlx5_0,gpu001\n1,leaf02,mlx5_1,gpu001\n",
		"notes and remarks":                usual + "gpu001,mlx5_0,leaf01,1,3\" tray,\"two\nlines\"\nRack 2,,,\n#gpu009,mlx5_0,leaf05,1\n,,,\ngpu001,mlx5_1,leaf02,1",
		"remarks in headings":              "Source Device (hostname),Source Port (HCA),Dest Device (hostname),Dest Port (number)\n" + twoRows,
		"connected to":                     "Device,Port,Connected To,Connected Port\n" + twoRows,
		"a wiki's table":                   "|" + strings.NewReplacer(",", " | ", "\n", "|\n|").Replace(usual+"---,:--,--:,---\n"+twoRows),
		"sides repeated":                   "Source,,Destination,\nName,Port,Name,Port\n" + twoRows + "Source,,Destination,\n",
		"other networks":                   usual + "gpu001,eno1,tor1,3\ngpu001,gpu001 BMC,tor1,4\ngpu001,nic3,tor1,Eth1/5\n" + twoRows,
		"a marker":                         ",rack #,U height,#Fields:StartDevice,StartPort,EndDevice,EndPort\n,R1,4,gpu001,mlx5_0,leaf01,1\n,,,gpu001,mlx5_1,leaf02,1",
		"text as a formula":                usual + `="gpu001",mlx5_0,leaf01,="1"` + "\n" + `gpu001,mlx5_1,leaf02,"=""1"""`,
		"a quote in the title":             "\"Pod 1\" cabling,,,\n\"draft\n" + usual + twoRows,
		"headings of two lines":            "Pod 1\n\"Source\nDevice\",\"Source\nPort\",Dest Device,Dest Port\n" + twoRows,
		"Windows-1252":                     usual + "gpu001\xa0,mlx5_0,leaf01,1,L\xe4nge\n\x96,\x96,leaf01,2\ngpu001,mlx5_1,leaf02,1",
		"below a spare":                    usual + twoRows + "?,?,leaf01,4\nspare,,leaf01,2\n,mlx5_2,leaf01,3",
		"a device on its own row":          usual + "gpu001,mlx5_0,leaf01,1\n,,leaf02,\n,mlx5_1,,1\n",
		"numbered header repeated":         strings.Repeat("Switch1,Port1,Switch2,Port2\n", 2) + twoRows,
		"an unusual second header":         usual + "gpu001,mlx5_0,leaf01,1\nLeaf,Uplink Port,Spine,Downlink Port\ngpu001,mlx5_1,leaf02,1\n",
		"unused ports":                     usual + twoRows + "(spare),,leaf01,3\nnot used,,leaf01,4\nN.C.,,leaf01,5\nTBC,,leaf01,6\nspare 1,,leaf01,7\n",
		"management ports":                 usual + twoRows + "gpu001,LOM1,oob01,2\ngpu001,bond0,tor1,3\ngpu001,P1,tor1,swp3\n",
		"a second table with more columns": usual + twoRows + "Source Device,Source Port,Dest Device,Dest Port,Protocol\ngpu001,3,tor1,1,Ethernet\n",
		"two tables":                       usual + "gpu001,mlx5_0,leaf01,1\n\nTo Device,To Port,From Device,From Port\nleaf02,1,gpu001,mlx5_1\n",
	} {
		if got := cablesOf(read(t, text)); !slices.Equal(got, twoCables) {
			t.Errorf("%s: read %q", name, got)
		}
	}
}

func TestHeadingsInAnyOrder(t *testing.T) {
	const devicesFirst, inTurn = "gpu001,leaf01,mlx5_0,7", "gpu001,mlx5_0,leaf01,7"
	for header, row := range map[string]string{
		"Host,Switch,Host Port,Switch Port":                               devicesFirst,
		"Host,Switch,Port,Port":                                           devicesFirst,
		"Host,Switch,HCA,Port":                                            devicesFirst,
		"Node,Leaf,HCA,Switch Port":                                       devicesFirst,
		"From,To,From Port,To Port":                                       devicesFirst,
		"Server Name,Leaf Switch,Leaf Port,Server Interface":              "gpu001,leaf01,7,mlx5_0",
		"Host,Switch,Port,HCA":                                            "gpu001,leaf01,7,mlx5_0",
		"Port,Host,Port,Switch":                                           "mlx5_0,gpu001,7,leaf01",
		"Host,Port,Port,Switch":                                           "gpu001,mlx5_0,7,leaf01",
		"Switch Port,Host Port,Hostname,Switch Name":                      "7,mlx5_0,gpu001,leaf01",
		"Host,Port,Port Label,Switch,Port":                                "gpu001,mlx5_0,x,leaf01,7",
		"GPU Node,Host HCA,IB Switch,Switch Port No.":                     inTurn,
		"Source Hostname,Source Port Number,Dest Switch,Dest Switch Port": inTurn,
		"Switch,Switch Port,Spine,Switch Port":                            inTurn,
		"Name,Port,Name.1,Port.1":                                         inTurn,
	} {
		if got := cablesOf(read(t, header+"\n"+row)); !slices.Equal(got, []string{"gpu001 mlx5_0 > leaf01 port 7"}) {
			t.Errorf("%s: read %q", header, got)
		}
	}
}

func TestTablesSideBySideAreRefused(t *testing.T) {
	for _, second := range []string{
		"Leaf,Leaf Port,Spine,Spine Port", "Host,NIC,Switch,Switch Port", "From.1,From Port.1,To.1,To Port.1", "From2,From Port2,To2,To Port2",
	} {
		_, err := planfile.Read(strings.NewReader("From,From Port,To,To Port,,"+second+"\na,1,b,1,,c,1,d,1\n"), "p.csv", planfile.Columns{})
		if err == nil || !strings.Contains(err.Error(), "more than two ends") {
			t.Errorf("%s: got %v", second, err)
		}
	}
}

func TestNoteGivesEveryLine(t *testing.T) {
	text := "From,From Port,To,To Port\n" + strings.Repeat("spare,,leaf01,1\n", 30) + strings.Repeat("gpu001,1,leaf01,2\nspare,,leaf01,1\n", 25)
	if note := read(t, text).Notes[0]; !strings.Contains(note, "lines 2-31, 33, 35, ") || !strings.HasSuffix(note, ", 79, 81.") {
		t.Error(note)
	}
}

func TestOnlyOtherNetworksAreLeftOut(t *testing.T) {
	for cells, isCompared := range map[string]bool{
		",NDR/400GbE AOC": true, ",NDR AOC low power": true, ",low-power": true, ",200GbE or HDR200": true, ",IB/ETH": true, ",Serial no. 12": true, "IB,400GbE DAC": true,
		"Ethernet,NDR/400GbE AOC": false, ",400GbE DAC": false, ",Cat6": false, ",Power cord": false, ",Serial console": false, "OOB Management,": false,
	} {
		p := read(t, "Host,Port,Switch,Port,Protocol,Cable Type\n"+twoRows+"a,1,b,2,"+cells)
		if (len(p.Cables) == 3) != isCompared || (p.Notes == nil) != isCompared {
			t.Errorf("%s: %d cables, notes %q", cells, len(p.Cables), p.Notes)
		}
	}
}

func TestEveryRowIsACableOrInANote(t *testing.T) {
	p := read(t, "Pod 1\ngpu009,mlx5_0,leaf05,1\nHost,Port,Switch,Port\n#N/A,1,leaf01,2\n#gpu009,mlx5_0,leaf05,1\n\nRack 2\n\"A\" side,1,leaf01,3")
	want := []string{"Rows above the header are not compared: p.csv line 2.", "Comments and rows that name no cable are not compared: p.csv lines 5, 7, 8."}
	if !slices.Equal(cablesOf(p), []string{"#N/A port 1 > leaf01 port 2"}) || !slices.Equal(p.Notes, want) {
		t.Errorf("read %q, notes %q", cablesOf(p), p.Notes)
	}
}

func TestNamedColumns(t *testing.T) {
	for text, columns := range map[string][]string{
		"Gerät,Anschluss,Gerät,Anschluss\n" + twoRows: {"gerät", "anschluss", "gerät", "anschluss"},
		"Hall 2\nw,x,y,z\n" + twoRows:                 {"A", "B", "C", "D"},
		twoRows:                                       {"A", "B", "C", "D"},
	} {
		if got := cablesOf(read(t, text, columns...)); !slices.Equal(got, twoCables) {
			t.Errorf("%q: read %q", text, got)
		}
	}
}

func TestRowIsQuotedAndSkippedRowsAreSaid(t *testing.T) {
	p := read(t, `Pod 1

Label,Source Rack,Source Device,Source Port,Dest Device,Dest Port,Protocol
#7,A3,GPU001,GPU001 mlx5_0,LEAF01,1/1/1,IB
,,spare,,LEAF01,2,
8,,GPU001,eno1,tor1,3,Ethernet
`)
	const want = "p.csv line 4: GPU001 mlx5_0 to LEAF01 port 1/1/1, Label #7, Protocol IB"
	if len(p.Cables) != 1 || p.Cables[0].String() != want {
		t.Errorf("read %v", p.Cables)
	}
	if len(p.Notes) != 2 || !strings.Contains(p.Notes[0], "one end") || !strings.Contains(p.Notes[0], "line 5") || !strings.Contains(p.Notes[1], "line 6") {
		t.Errorf("notes %q", p.Notes)
	}
}

func workbook(t testing.TB) []byte {
	t.Helper()
	f := excelize.NewFile()
	header := []any{"Rack", "U", "Name", "HCA/Port", "Rack", "U", "Name", "Port"}
	var errs []error
	for sheet, row := range map[string][]any{
		"Rail 0": {"A3", 22, "gpu001", "mlx5_0", "B1", 40, "leaf01", 1},
		"Rail 1": {"A3", 22, "gpu001", "mlx5_1", "B1", 41, "leaf02", 1.0},
		"Old":    {"A3", 22, "gpu001", "mlx5_0", "B1", 40, "leaf09", 1},
	} {
		_, err := f.NewSheet(sheet)
		errs = append(errs, err, f.SetCellValue(sheet, "A1", "Pod 1"), f.SetSheetRow(sheet, "C3", &header), f.SetSheetRow(sheet, "C5", &row))
	}
	errs = append(errs, f.SetSheetVisible("Old", false))
	data, err := f.WriteToBuffer()
	if err := errors.Join(append(errs, err)...); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func TestWorkbook(t *testing.T) {
	p, err := planfile.Read(bytes.NewReader(workbook(t)), "p.xlsx", planfile.Columns{})
	if err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(p.Cables, func(a, b plan.Cable) int { return strings.Compare(a.Source, b.Source) })
	const first = "p.xlsx sheet Rail 0 line 5: gpu001 mlx5_0 to leaf01 port 1"
	if !slices.Equal(cablesOf(p), twoCables) || p.Cables[0].String() != first {
		t.Errorf("read %v", p.Cables)
	}
	if len(p.Notes) != 1 || !strings.Contains(p.Notes[0], "Sheet1, Old") {
		t.Errorf("notes %q", p.Notes)
	}
}

// readSheet reads a workbook with a header, one cable, and then the XML in rest.
func readSheet(t *testing.T, rest string) (*plan.Plan, error) {
	t.Helper()
	f := excelize.NewFile()
	err := errors.Join(
		f.SetSheetRow("Sheet1", "A1", &[]string{"From", "From Port", "To", "To Port"}),
		f.SetSheetRow("Sheet1", "A2", &[]string{"gpu001", "mlx5_0", "leaf01", "1"}),
	)
	data, writeErr := f.WriteToBuffer()
	if err := errors.Join(err, writeErr); err != nil {
		t.Fatal(err)
	}
	return planfile.Read(bytes.NewReader(replaceInArchive(t, data.Bytes(), "</sheetData>", rest)), "p.xlsx", planfile.Columns{})
}

const secondRail = `<c r="B3" t="str"><v>mlx5_1</v></c><c r="C3" t="str"><v>leaf02</v></c>`

func TestFormulaWithoutAValue(t *testing.T) {
	for cell, want := range map[string]string{
		`<c r="A3"><f>A2</f></c>`:                    "the formula in A3",
		`<c r="A3"><f>A2</f><v/></c>`:                "the formula in A3",
		`<c r="A3" t="str"><f>A2</f></c>`:            "the formula in A3",
		`<c><f t="shared" si="0"/></c>`:              "the formula in A3",
		`<c r="A3" t="str"><f>Z2</f><v></v></c>`:     "=Z2 mlx5_1 > leaf02",
		`<c r="A3" t="str"><f>Z2</f><v>gpu2</v></c>`: "gpu2 mlx5_1 > leaf02",
	} {
		p, err := readSheet(t, `<row r="3">`+cell+secondRail+`</row></sheetData>`)
		got := fmt.Sprint(err)
		if err == nil {
			got = cablesOf(p)[1]
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: %s, want %s", cell, got, want)
		}
	}
}

func TestMergedAndFarCellsTakeLittleMemory(t *testing.T) {
	rest := `<row r="3">` + secondRail + `</row>`
	for row := 4; row < 200; row++ {
		rest += fmt.Sprintf(`<row r="%d"><c r="XFD%[1]d" s="0"/></row>`, row)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	p, err := readSheet(t, rest+`</sheetData><mergeCells><mergeCell ref="D2:D9"/><mergeCell ref="F1:XFD1048576"/></mergeCells>`)
	runtime.ReadMemStats(&after)
	if err != nil {
		t.Fatal(err)
	}
	if megabytes := (after.TotalAlloc - before.TotalAlloc) >> 20; megabytes > 50 || !slices.Equal(cablesOf(p), twoCables) || p.Notes != nil {
		t.Errorf("read %q in %d MB, notes %q", cablesOf(p), megabytes, p.Notes)
	}
}

func replaceInArchive(t *testing.T, data []byte, old, replacement string) []byte {
	t.Helper()
	in, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	var buffer bytes.Buffer
	out := zip.NewWriter(&buffer)
	for _, member := range in.File {
		text, readErr := fs.ReadFile(in, member.Name)
		w, createErr := out.Create(member.Name)
		_, writeErr := io.WriteString(w, strings.ReplaceAll(string(text), old, replacement))
		if err := errors.Join(readErr, createErr, writeErr); err != nil {
			t.Fatal(err)
		}
	}
	if err := out.Close(); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

func TestRefusals(t *testing.T) {
	const header = "From,From Port,To,To Port\n"
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/workbook.xml", UncompressedSize64: 65 << 20})
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"a,b,c,d\n" + twoRows: "none of the first 100 rows",
		header:                "no row below the header",
		header + "a,1,b,1,\"open\n" + twoRows + "a,2,b,2,x\n":         "p:2: a quotation mark is not closed",
		"Name,Port,Name,Port,,Name,Port,Name,Port\n" + twoRows:        "p:1: the header has more than two ends",
		header + "a,1,b,1\ngpu\ufffd,1,b,2":                           "p:3: the text \"gpu\ufffd\" cannot be decoded",
		header + strings.Repeat(",", 20_000):                          "p:2: more than the limit of 16384 cells in a row",
		header + strings.Repeat(strings.Repeat(",", 9999)+"\n", 2000): "p:2001: more than the limit of 20000000 cells",
		"\xd0\xcf\x11\xe0":        "save it as plain xlsx",
		string(workbook(t)[:900]): "cut short",
		string(replaceInArchive(t, workbook(t), "</cellXfs>", strings.Repeat("<xf/>", 2_000_000)+"</cellXfs>")): "limit of 2000000 elements",
		bomb.String(): "larger than the limit of 64 MB",
	} {
		if _, err := planfile.Read(strings.NewReader(text), "p", planfile.Columns{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: error %v, want %q", text, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := planfile.Read(io.MultiReader(strings.NewReader("PK\x03\x04"), endless{}), "p", planfile.Columns{})
	if err == nil || !strings.Contains(err.Error(), "limit of 64 MB") {
		t.Errorf("error %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("Host,HCA,Switch,Port\n" + twoRows + "gpu002,3,leaf03,1/1/2\nx,Blade 1_Port 2/3,leaf03,Port 9\n"))
	f.Add([]byte("guid;name;port;peer_guid;peer_name;peer_port\n0x2c90300000040;a;1;0x9;b;2\n"))
	f.Add(workbook(f))
	fabric := simtest.RailOptimised(1)
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := planfile.Read(bytes.NewReader(data), "p", planfile.Columns{})
		if err != nil {
			return
		}
		b, err := p.Bind(fabric)
		if err != nil {
			t.Fatal(err)
		}
		if n := b.Tally; n.Cables != len(p.Cables) || n.Distinct > n.Cables || n.AsPlanned > n.Cables || n.DistinctAsPlanned > min(n.Distinct, n.AsPlanned) {
			t.Errorf("tally %+v of %d rows", n, len(p.Cables))
		}
	})
}
