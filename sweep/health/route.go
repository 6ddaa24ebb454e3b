package health

import (
	"fmt"

	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/smp"
)

// CheckRoute finds that the forwarding tables do not deliver.
const CheckRoute Check = "route"

var staleTables = advice{
	cause:  "The subnet manager is rerouting, has stopped, or has left the tables half written.",
	action: "Run again. If it persists, read the subnet manager's log, and have it sweep the fabric afresh.",
}

// checkRoutes reports each route that does not arrive. The tables are the
// subnet manager's, so no host is to blame.
func (j *judge) checkRoutes() {
	for _, r := range j.Routes {
		if r.Outcome != route.Delivered {
			j.add(routeFinding(r))
		}
	}
	if len(j.Routes) > 0 {
		j.note("These are the ways in the forwarding tables. With adaptive routing, packets may take any other " +
			"shortest path; ibsweep sweep FROM TO --paths examines them all.")
	}
}

func routeFinding(r route.Route) (Finding, advice) {
	last := r.Last().Node
	f := Finding{Severity: Critical, Check: CheckRoute, At: nodeEnd(last)}
	if r.Exit != nil {
		f.At, f.Peer = EndOf(r.Exit), EndOf(r.Exit.Peer)
	}
	a := staleTables
	var what string
	switch {
	case !r.LID.Unicast():
		f.At, f.Peer = EndOf(r.To), EndOf(r.To.Peer)
		what = "does not exist: the destination has no LID"
		a = advice{cause: "No subnet manager has set that port up.", action: "Check that a subnet manager runs, and read its log."}
	case r.Outcome == route.Unread:
		f.Severity = Unknown
		what = fmt.Sprintf("cannot be followed past %s: %v", last.DisplayName(), r.Err)
		a = advice{cause: "A management agent has hung, or wants an M_Key.", action: "Run again; if it stays silent, see what ibsweep sweep says."}
	case r.Outcome == route.Loop:
		hop := r.Hops[len(r.Hops)-1]
		f.At, f.Peer = EndOf(hop.From), EndOf(hop.To)
		what = fmt.Sprintf("is a loop: %s sends LID %d back to %s", hop.From.Node.DisplayName(), r.LID, last.DisplayName())
	case r.Outcome == route.NoEntry:
		what = fmt.Sprintf("is a dead end: %s has no port for LID %d", last.DisplayName(), r.LID)
	case r.Outcome == route.DeadEnd:
		what = fmt.Sprintf("is a dead end: it leaves by %v, which is %v", r.Exit, r.Exit.State)
		if last.Type != smp.Switch {
			a = advice{cause: "The subnet manager has not brought that port up.", action: "Check its cable, and the subnet manager's log."}
		}
	default:
		what = fmt.Sprintf("is a dead end: it delivers LID %d to %s", r.LID, last.DisplayName())
	}
	f.Message = fmt.Sprintf("the route from %v to %v %s", EndOf(r.From), EndOf(r.To), what)
	return f, a
}
