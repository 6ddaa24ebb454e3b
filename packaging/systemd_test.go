package packaging_test

import (
	"os"
	"regexp"
	"testing"
)

func TestServices(t *testing.T) {
	for _, path := range []string{"systemd/ibsweep.service", "systemd/ibsweep-serve.service"} {
		unit, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line, want := range map[string]bool{
			`After=.*rdma-hw\.target`:                               true,
			`Condition`:                                             false, // It would skip the unit in silence, if the driver loads late.
			`EnvironmentFile=-/etc/ibsweep/`:                        true,
			`ExecStart=.* \$IBSWEEP_OPTIONS$`:                       true,
			`ExecStart=.* --(state|all-subnets|phy|shape|firmware)`: false, // They would override the site's settings.
		} {
			if regexp.MustCompile(`(?m)^`+line).Match(unit) != want {
				t.Errorf("%s has a line %s: want %t", path, line, want)
			}
		}
	}
}
