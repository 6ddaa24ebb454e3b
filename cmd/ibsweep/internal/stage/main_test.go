package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/internal/testenv"
)

func TestStage(t *testing.T) {
	dir := t.TempDir()
	if err := stage(dir); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(dir, "man/ibsweep-sweep.8"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"wildcards * and ?", `\fB--state\fP \fIDIR\fP`, "(default 200ms)", "ibsweep sweep [TARGET...] [flags]"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
	if strings.Contains(string(page), `=""`) {
		t.Errorf("the page shows an empty default:\n%s", page)
	}
	link, err := os.Readlink(filepath.Join(dir, "compat/ibqueryerrors"))
	if got := filepath.Join("/usr/lib/ibsweep/compat", link); err != nil || got != "/usr/bin/ibsweep" {
		t.Errorf("the link leads to %s: %v", got, err)
	}
}

func TestExampleThresholds(t *testing.T) {
	text, err := os.ReadFile(testenv.Project("packaging", "thresholds.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if got := simtest.Thresholds(t, string(text)).String(); got != simtest.Thresholds(t, "").String() {
		t.Errorf("as shipped, it changes the limits:\n%s", got)
	}
	uncommented := regexp.MustCompile(`(?m)^#`).ReplaceAllString(string(text), "")
	if got := simtest.Thresholds(t, uncommented).String(); !strings.Contains(got, "cable on order") {
		t.Errorf("uncommented, it gives:\n%s", got)
	}
}
