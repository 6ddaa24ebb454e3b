package serve

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
)

// guardHost returns next behind a check of the Host header, where one is needed.
// Any web page can point its own name at loopback, and so read what has no other
// protection than listening there. Its requests still carry that name.
func guardHost(next http.Handler, listening net.Addr, webConfig string, allowed []string) http.Handler {
	address, _ := listening.(*net.TCPAddr)
	unprotected := address != nil && address.IP.IsLoopback() && webConfig == ""
	if !unprotected && len(allowed) == 0 {
		return next
	}
	machine, _ := os.Hostname() // Without it, the other names still work.
	names := hostNames{allowed: allowed, machine: bareName(machine), canonical: net.DefaultResolver.LookupCNAME}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !names.has(r.Context(), r.Host) {
			http.Error(w, "ibsweep does not answer to this host name. To allow it, start ibsweep serve with --allow-host NAME.", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// hostNames are the names that no stranger controls.
type hostNames struct {
	allowed   []string
	machine   string // short or full, as the kernel has it
	canonical func(ctx context.Context, name string) (string, error)
}

func (n hostNames) has(ctx context.Context, host string) bool {
	name := bareName(host)
	short, _, _ := strings.Cut(n.machine, ".")
	_, err := netip.ParseAddr(name)
	switch {
	case name == "":
		return false
	case err == nil, name == "localhost", strings.HasSuffix(name, ".localhost"), name == n.machine, name == short:
		return true
	case slices.ContainsFunc(n.allowed, func(allowed string) bool { return bareName(allowed) == name }):
		return true
	case strings.HasPrefix(name, short+"."):
		// Anyone can put the short name before a domain, so ask which domain is ours.
		full, err := n.canonical(ctx, n.machine)
		return err == nil && bareName(full) == name
	}
	return false
}

// bareName returns host in lower case, without a port, brackets or a final dot.
func bareName(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}
