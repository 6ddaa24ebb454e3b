package serve

import (
	"context"
	"testing"
)

func TestHostNames(t *testing.T) {
	canonical := func(context.Context, string) (string, error) { return "Mgmt1.cluster.example.", nil }
	for _, machine := range []string{"mgmt1", "mgmt1.cluster.example"} {
		names := hostNames{allowed: []string{"Proxy.Example.:443"}, machine: machine, canonical: canonical}
		for want, hosts := range map[bool][]string{
			true: {
				"localhost", "LOCALHOST.:9858", "ib.localhost", "127.0.0.1:9858", "192.0.2.7", "[::1]", "[::1]:9858",
				"mgmt1:9858", "MGMT1.cluster.example.", "proxy.example", "PROXY.example.:8443",
			},
			false: {
				"", ":9858", "rebind.example", "localhost.rebind.example", "notlocalhost", "127.0.0.1.rebind.example",
				"mgmt1.rebind.example", "mgmt10", "a.proxy.example",
			},
		} {
			for _, host := range hosts {
				if names.has(t.Context(), host) != want {
					t.Errorf("%s answers to %q: want %t", machine, host, want)
				}
			}
		}
	}
}
