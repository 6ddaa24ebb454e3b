package health

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckUnreachable is the check of what discovery could not see.
const CheckUnreachable CheckName = "unreachable"

var unreachableCheck = Check{
	Name: CheckUnreachable, Harm: harmOutage, Doc: "Discovery could not see a node, or what lies behind a port",
	Run: checkUnreachable, Recheck: recheckUnreachable, Unsilenceable: true, Watch: WatchUnseen,
}

var (
	subnetUnreached = advice{"subnet-unreached", Inspect, PartPort,
		"That local port cannot be used.", "Check it with ibsweep local, or sweep that subnet from another host. If the rail was removed on purpose, sweep with this host as the target and --accept-cabling.", ""}
	hungAgent = advice{"no-answer", Retest, PartDevice,
		"Its management agent has hung or is overloaded.", "Run again; if it still does not answer, restart the device.", ""}
	incompleteFile = advice{"incomplete-file", Retest, PartFabric,
		"The discovery that the file records met errors.", "See the log of that run, or sweep the fabric.", ""}
	tooFar = advice{"too-far", Retest, PartFabric,
		"A directed route has at most 63 hops.", "Run from a host nearer to the middle of the fabric.", ""}
	keyUnknown = advice{"key-unknown", Configure, PartHost,
		"It is not known which node is there, or the key file lacks its key. No other node's key is tried.",
		"Give --expect or --state, or put OpenSM's neighbors file beside the keys, and check that the keys are current.", ""}
	silentPeer = advice{"no-answer", Inspect, PartDevice,
		"The device there is hung or booting, wants an M_Key, or the cable loses every packet.",
		"Check what is plugged into this port. If the fabric uses an M_Key, give --m-key-file.", ""}
)

func checkUnreachable(pass *Pass) {
	pass.reportOwn(CheckUnreachable, cablingChanges.of(pass).findings)
	pass.reportOwn(CheckUnreachable, hostFindings.of(pass))
	eachSubnet(checkGaps)(pass)
}

// gapMatters reports whether a gap bears on what the snapshot is about.
func gapMatters(pass *Pass, g discover.Gap) bool {
	if pass.Scope != sweep.Named || g.Kind == discover.Interrupted || g.Kind == discover.Incomplete || pass.Readings[g.At] != nil {
		return true
	}
	n := pass.Fabric.Node(g.At.Node)
	return g.At.Port == 0 && n != nil && pass.inScope(n)
}

func checkGaps(pass *Pass) {
	if pass.Unreached != "" {
		pass.report(onFabric(Unknown, subnetUnreached).saying("the subnet of %s was not reached: %s", pass.Source, pass.Unreached))
		return
	}
	elsewhere := 0
	halfSilent := map[*discover.Node][]discover.Gap{}
	for _, g := range pass.Fabric.Gaps {
		p := pass.Fabric.Port(g.At)
		report := func(a advice) { pass.report(at(EndOf(p), Unknown, a).saying("%s", pass.Fabric.Describe(g))) }
		switch {
		case !gapMatters(pass, g):
			elsewhere++
		case g.Kind == discover.Incomplete:
			report(incompleteFile)
		case p == nil:
			report(cutShort)
		case g.Kind == discover.NoPortInfo || g.Kind == discover.NoNodeDetails:
			halfSilent[p.Node] = append(halfSilent[p.Node], g)
		case g.Kind == discover.DuplicateGUID: // That is a check of its own.
		case g.Kind == discover.TooFar:
			report(tooFar)
		case cablingChanges.of(pass.whole).silentPeerNamed[p.ID()]:
		case g.Locked:
			report(keyUnknown)
		default:
			report(silentPeer)
		}
	}
	for n, gaps := range halfSilent {
		d := onNode(n, Unknown, hungAgent).saying("%s", pass.Fabric.Describe(gaps[0]))
		if len(gaps) > 1 {
			d = d.that("identified itself but left %d further queries unanswered", len(gaps))
		}
		pass.report(d)
	}
	if elsewhere > 0 {
		pass.note("Discovery was incomplete in %s of the fabric, away from the targets.", words.Count(elsewhere, "place", "places"))
	}
}

func recheckUnreachable(pass *Pass, o Open) Answer {
	place := o.Finding.At
	n, p := pass.Fabric.Node(place.GUID), pass.Fabric.Port(place.ID())
	switch {
	case place == End{}:
		return goneIf(pass.sawEverything())
	case place.Port != 0:
		return goneIf(p.Settled() && (pass.Scope == sweep.WholeFabric || pass.Reading(p) != nil))
	case n == nil || !pass.inScope(n):
		return recheckHost(pass, o)
	}
	return goneIf(!slices.ContainsFunc(pass.Fabric.Gaps, func(g discover.Gap) bool {
		return g.Kind == discover.Interrupted || g.At.Node == n.GUID && g.Kind != discover.SilentPeer
	}))
}
