package health

import (
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
)

// The checks of addresses.
const (
	CheckDuplicateGUID CheckName = "duplicate-guid"
	CheckDuplicateLID  CheckName = "duplicate-lid"
)

var (
	duplicateGUIDCheck = Check{
		Name: CheckDuplicateGUID, Harm: harmOutage, Doc: "Two devices have one GUID",
		Run: eachSubnet(checkGUIDs), Recheck: recheckAddress, Watch: WatchUnseen,
	}
	duplicateLIDCheck = Check{
		Name: CheckDuplicateLID, Harm: harmOutage, Doc: "Two ports of a subnet have one LID",
		Run: eachSubnet(checkLIDs), Recheck: recheckAddress, Unsilenceable: true, Watch: WatchUnseen,
	}
)

var (
	sharedLID = advice{"duplicate-lid", Inspect, PartManager,
		"Two subnets were joined, or two subnet managers both think that they are master.",
		"Make sure that one subnet manager is master, and have it reassign LIDs.", ""}
	sharedGUID = advice{"duplicate-guid", Configure, PartDevice,
		"Two devices were given one GUID, usually by a firmware burn. Only one of them was read.",
		"Take one of them off the fabric and give it its own GUID again.", ""}
)

func checkLIDs(pass *Pass) {
	if !pass.sawSubnet() {
		return
	}
	holders := pass.Fabric.SharedLIDs()
	reported := map[[2]*discover.Port]bool{} // Ranges of LIDs overlap more than once.
	for _, lid := range slices.Sorted(maps.Keys(holders)) {
		ports := holders[lid]
		pair := [2]*discover.Port(ports)
		if reported[pair] || !slices.ContainsFunc(ports, func(p *discover.Port) bool { return pass.inScope(p.Node) }) {
			continue
		}
		reported[pair] = true
		var nodes []*discover.Node
		for _, p := range ports {
			nodes = append(nodes, p.Node)
		}
		pass.report(at(EndOf(ports[0]), Critical, sharedLID).saying("%s have the same LID, %d", words.List(endsOfPorts(ports)), lid).blamingHosts(nodes...))
	}
}

// checkGUIDs reports the GUIDs that the walk met in two places.
func checkGUIDs(pass *Pass) {
	for _, g := range pass.Fabric.Gaps {
		p := pass.Fabric.Port(g.At)
		if g.Kind != discover.DuplicateGUID || p == nil || !gapMatters(pass, g) {
			continue
		}
		d := onNode(p.Node, Critical, sharedGUID).saying("%s", pass.Fabric.Describe(g))
		d.blame = blameShared
		if p.Node.IsHost() {
			d = d.blamingNamed("") // Which of the two hosts has the wrong GUID is not known.
		}
		pass.report(d)
	}
}

// recheckAddress needs all of the subnet, since the other holder of an address may be anywhere.
func recheckAddress(whole *Pass, o Open) Answer {
	return goneIf(slices.ContainsFunc(subnets.of(whole), func(pass *Pass) bool {
		n := pass.Fabric.Node(o.Finding.At.GUID)
		return n != nil && pass.inScope(n) && pass.sawSubnet() && pass.Fabric.Complete()
	}))
}

func endsOfPorts(ports []*discover.Port) (ends []End) {
	for _, p := range ports {
		ends = append(ends, EndOf(p))
	}
	return ends
}
