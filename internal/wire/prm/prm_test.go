package prm_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/internal/wire/prm"
	"github.com/ibsweep/ibsweep/mad"
)

type vector struct {
	Name   string
	ID     string `json:"register_id"`
	Fields mad.Layout
	Cases  []struct {
		Hex    string
		Values map[string]string
	}
}

func TestLayoutsMatchMstreg(t *testing.T) {
	var vectors []vector
	for _, name := range []string{"phy-registers.json", "chassis-registers.json"} {
		var some []vector
		data, err := os.ReadFile(testenv.Project("testdata/vectors/" + name))
		if err := errors.Join(err, json.Unmarshal(data, &some)); err != nil {
			t.Fatal(err)
		}
		vectors = append(vectors, some...)
	}
	for _, page := range prm.Pages {
		if page == prm.Supplies { // mstreg does not decode it.
			continue
		}
		v := vectors[slices.IndexFunc(vectors, func(v vector) bool { return v.Name == page.Name })]
		if id, _ := new(big.Int).SetString(v.ID, 0); id.Uint64() != uint64(page.ID) {
			t.Errorf("%s has id %#x, want %s", page.Name, page.ID, v.ID)
		}
		for _, f := range page.Layout {
			checkField(t, v, f)
		}
	}
}

func checkField(t *testing.T, v vector, f mad.Field) {
	name := f.Name
	if index, ok := strings.CutPrefix(name, "hist"); ok {
		name = "hist[" + index + "]"
	}
	want, _ := v.Fields.Lookup(name)
	if f.Name == "status_message" { // Its end lies in the second block, which is not read.
		want.Bits = f.Bits
	}
	if f.Bit != want.Bit || f.Bits != want.Bits {
		t.Errorf("%s: got %v, want %v", v.Name, f, want)
	}
	if f.Bits > 64 {
		return
	}
	for _, c := range v.Cases {
		register, _ := hex.DecodeString(c.Hex)
		if printed, _ := new(big.Int).SetString(c.Values[name], 0); printed == nil || printed.Uint64() != f.Get(register) {
			t.Errorf("%s.%s is %#x; mstreg printed %s", v.Name, name, f.Get(register), c.Values[name])
		}
	}
}
