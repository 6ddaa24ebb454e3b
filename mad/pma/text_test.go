package pma

import (
	"encoding/json"
	"testing"
)

func TestCountersOfALaterReleaseArePassedOver(t *testing.T) {
	var v Values
	stored := `{"known": "errors lanes Newer PortXmitWait", "stuck": "Newer", "nonzero": {"Newer": 9, "PortRcvErrors": 4}}`
	if err := json.Unmarshal([]byte(stored), &v); err != nil {
		t.Fatal(err)
	}
	n, _ := v.Get(PortRcvErrors)
	if v.Known() != Errors|Of(PortXmitWait) || v.Nonzero() != Of(PortRcvErrors) || v.Stuck() != 0 || n != 4 {
		t.Errorf("got %+v", v)
	}
}
