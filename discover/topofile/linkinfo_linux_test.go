package topofile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/internal/testenv"
)

// The second fabric's hosts share one name, and the third has a host with two cables and links at FDR10.
func TestRealIblinkinfoAgreesWithIbnetdiscover(t *testing.T) {
	for _, name := range []string{"sdr-two-hosts-2009.topo", "qdr-ddr-voltaire.topo", "fdr10-qdr.topo"} {
		t.Run(name, func(t *testing.T) {
			fabric := testenv.StartIbsim(t, testenv.Shared(t, "corpus/topologies", name))
			output := func(program string, args ...string) string {
				return string(must(fabric.Upstream("", program, args...).Output()))
			}
			want := links(must(read(output("ibnetdiscover"))))
			for _, args := range [][]string{nil, {"-l"}, {"-p"}, {"-l", "-p"}} {
				if diff := cmp.Diff(want, links(must(read(output("iblinkinfo", args...))))); diff != "" || len(want) == 0 {
					t.Errorf("%v: %s", args, diff)
				}
			}
			for _, filter := range []string{"--switches-only", "--down"} {
				if _, err := read(output("iblinkinfo", filter)); err == nil || !strings.Contains(err.Error(), filter) {
					t.Errorf("%s: %v", filter, err)
				}
			}
		})
	}
}
