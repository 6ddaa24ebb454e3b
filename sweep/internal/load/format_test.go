package load

import (
	"testing"

	"github.com/ibsweep/ibsweep/sweep/internal/load/planfile"
)

func TestFormatOf(t *testing.T) {
	const rows = "\nHost,Port,Switch,Port\nnode001,1,leaf01,1\n"
	for head, want := range map[string]format{
		"{\n \"schema\": 2,":             snapshotFormat,
		`{"sche`:                         snapshotFormat,
		"# a comment\nSTART_NODES\nNode": dumpFormat,
		"{Draft} pod 1" + rows:           planFormat,
		`{"Pod 1"},,,` + rows:            planFormat,
		`"Pod 1" cabling` + rows:         planFormat,
		"PK\x03\x04":                     planFormat,
		"Switch 8 \"S-1\"\n":             otherFormat,
		"":                               otherFormat,
	} {
		if got := formatOf([]byte(head), planfile.Columns{}); got != want {
			t.Errorf("%q is format %d, want %d", head, got, want)
		}
	}
}
