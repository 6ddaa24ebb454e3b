package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/limits"
)

// CheckFirmware is the check of firmware versions.
const CheckFirmware CheckName = "firmware"

var firmwareCheck = Check{
	Name: CheckFirmware, Doc: "A node's firmware differs from that of most others of its model, or from the version that an override names",
	Needs: sweep.SectionFirmware, Run: checkFirmware, Recheck: recheckFirmware,
}

var (
	olderFirmware = advice{"firmware-differs", Update, PartFirmware,
		"It was replaced, or missed an update.", "Update its firmware, then check with:", "show"}
	newerFirmware = advice{"firmware-newer", Inspect, PartFirmware, "It is a new device, or an update has begun with it.",
		"Bring the others up to its version, or name the one that is wanted with firmware: in an override.", ""}
	ruledFirmware = advice{"firmware-differs", Update, PartFirmware,
		"An override in the thresholds names another version.", "Install that version, or change the override. Then check with:", "show"}
	splitFirmware = advice{"firmware-split", Update, PartFirmware, "An update has reached only some of them.",
		"Finish it. ibsweep inventory --all lists each node, and firmware: in an override names the version that is wanted.", ""}
)

// A board is what nodes must have in common to run the same firmware.
type board struct {
	device smp.Device
	psid   string
}

func (b board) String() string { return fmt.Sprintf("%v with PSID %s", b.device, b.psid) }

// firmwareGroups has the nodes whose firmware was read.
type firmwareGroups struct {
	wanted   map[*discover.Node]limits.Setting[mlx.Version] // those that an override names a version for
	versions map[board]map[mlx.Version][]*discover.Node     // the others
	allRead  bool
}

var firmwares = shared(func(pass *Pass) firmwareGroups {
	groups := firmwareGroups{pass.thresholds.Firmware(pass.ctx, pass.names), map[board]map[mlx.Version][]*discover.Node{}, true}
	for _, n := range pass.Fabric.Nodes {
		r := pass.NodeReadings[n.GUID]
		outcome, b := r.Outcomes[sweep.SectionFirmware], board{n.Device, r.Firmware.PSID}
		groups.allRead = groups.allRead && outcome.Unread() == ""
		switch {
		case outcome != sweep.WasRead:
			delete(groups.wanted, n)
		case groups.wanted[n].Given:
		case groups.versions[b] == nil:
			groups.versions[b] = map[mlx.Version][]*discover.Node{r.Firmware.Version: {n}}
		default:
			groups.versions[b][r.Firmware.Version] = append(groups.versions[b][r.Firmware.Version], n)
		}
	}
	return groups
})

// checkFirmware holds each node to the version that the thresholds name for it
// or, failing that, to the others of its model and PSID.
func checkFirmware(pass *Pass) {
	for n, want := range firmwares.of(pass).wanted {
		if version := firmwareOf(pass, n); want.On && version != want.Value && firmwareInScope(pass, n) {
			pass.report(onNode(n, Warning, ruledFirmware).that("runs firmware %v, but it should run %v", version, want.Value).blamingHosts(n))
		}
	}
	for b, versions := range firmwares.of(pass).versions {
		compareFirmware(pass, b, versions)
	}
}

// firmwareInScope reports whether the run is about n. An inventory reads no
// port, and asks only the nodes that it is about.
func firmwareInScope(pass *Pass, n *discover.Node) bool {
	return len(pass.Readings) == 0 || pass.inScope(n)
}

// byPopularity returns the versions, the commonest first, and whether more than half the nodes run that one.
func byPopularity(versions map[mlx.Version][]*discover.Node) (sorted []mlx.Version, majority bool) {
	sorted = slices.SortedFunc(maps.Keys(versions), func(a, b mlx.Version) int {
		return cmp.Or(cmp.Compare(len(versions[b]), len(versions[a])), cmp.Compare(a.String(), b.String()))
	})
	return sorted, 2*len(versions[sorted[0]]) > len(slices.Concat(slices.Collect(maps.Values(versions))...))
}

// compareFirmware singles out the nodes that differ from a majority. Where there
// is none, the split is one finding, and no node is to blame for it.
func compareFirmware(pass *Pass, b board, versions map[mlx.Version][]*discover.Node) {
	severity := Info // Mixed versions are common, and mostly do no harm.
	if pass.Named(sweep.SectionFirmware) {
		severity = Warning
	}
	sorted, majority := byPopularity(versions)
	var all []*discover.Node
	var shares []string
	for _, version := range sorted {
		all = append(all, versions[version]...)
		shares = append(shares, fmt.Sprintf("%d on %v", len(versions[version]), version))
	}
	inScope := lists.Filter(all, func(n *discover.Node) bool { return firmwareInScope(pass, n) })
	if !majority {
		if inScope != nil {
			pass.report(at(End{Name: b.String()}, severity, splitFirmware).that("is split between firmware versions: %s", words.List(shares)))
		}
		return
	}
	usual := sorted[0]
	for _, n := range inScope {
		version := firmwareOf(pass, n)
		d := onNode(n, severity, newerFirmware).that("runs firmware %v, but %d of %d %v run %v", version, len(versions[usual]), len(all), b, usual)
		if slices.Compare(version[:], usual[:]) < 0 {
			d = d.blamingHosts(n)
			d.advice = olderFirmware
		}
		if version != usual {
			pass.report(d)
		}
	}
}

func firmwareOf(pass *Pass, n *discover.Node) mlx.Version {
	return pass.NodeReadings[n.GUID].Firmware.Version
}

func recheckFirmware(pass *Pass, o Open) Answer {
	groups, n := firmwares.of(pass), pass.Fabric.Node(o.Finding.At.GUID)
	if n == nil {
		return goneIf(o.Finding.At.GUID == 0 && groups.allRead && pass.sawEverything())
	}
	r := pass.NodeReadings[n.GUID]
	if r.Outcomes[sweep.SectionFirmware] != sweep.WasRead || !firmwareInScope(pass, n) {
		return CannotTell
	}
	if groups.wanted[n].Given {
		return Gone
	}
	_, majority := byPopularity(groups.versions[board{n.Device, r.Firmware.PSID}])
	// By default only the targets are read, and they are too few to show what is usual.
	return goneIf(majority && (pass.Scope == sweep.WholeFabric || pass.Named(sweep.SectionFirmware)))
}
