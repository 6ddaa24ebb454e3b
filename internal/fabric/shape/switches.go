package shape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/smp"
)

func tierName(tier int) string {
	switch tier {
	case 1:
		return "leaves"
	case 2:
		return "spines"
	}
	return "core switches"
}

// checkWithinTiers finds cables that do not lead from one tier to the next, where those are rare.
func (c *checker) checkWithinTiers() {
	odd, regular, size := map[int][]*discover.Port{}, map[int]int{}, map[int]int{}
	for _, v := range c.tiers.switches {
		size[v.tier]++
	}
	for p := range c.fabric.Links() {
		a, b := c.tiers.Of(p.Node), c.tiers.Of(p.Peer.Node)
		switch {
		case a == 0 || b == 0 || p.Backplane():
		case a == b+1 || b == a+1:
			regular[a]++
			regular[b]++
		case a <= b:
			odd[a] = append(odd[a], p)
		default:
			odd[b] = append(odd[b], p.Peer)
		}
	}
	for _, tier := range slices.Sorted(maps.Keys(odd)) {
		involved := map[*discover.Node]bool{}
		for _, p := range odd[tier] {
			involved[p.Node], involved[p.Peer.Node] = true, true
		}
		// Cables that nearly every switch of a tier has are by design.
		isDesign := len(odd[tier]) > 1 && 4*len(involved) >= 3*size[tier] && sameAtEach(odd[tier])
		if isDesign || 4*len(odd[tier]) > regular[tier] {
			continue
		}
		for _, p := range odd[tier] {
			c.reportWithinTier(p)
		}
	}
}

// sameAtEach reports whether every switch that has any of these cables has equally many.
func sameAtEach(cables []*discover.Port) bool {
	counts := map[*discover.Node]int{}
	for _, p := range cables {
		counts[p.Node]++
		counts[p.Peer.Node]++
	}
	all := slices.Collect(maps.Values(counts))
	return slices.Min(all) == slices.Max(all)
}

func (c *checker) reportWithinTier(p *discover.Port) {
	what := "joins two " + tierName(c.tiers.Of(p.Node))
	switch {
	case p.Node == p.Peer.Node:
		what = "leads back to its own switch"
	case c.tiers.Of(p.Node) != c.tiers.Of(p.Peer.Node):
		what = "skips a tier"
	}
	c.stray[p.Node]++
	c.stray[p.Peer.Node]++
	c.exceptions = append(c.exceptions, Exception{
		Kind: WithinTier, Node: p.Node, Port: p, Involved: []*discover.Node{p.Node, p.Peer.Node},
		Message: fmt.Sprintf("the cable from %v to %v %s", p, p.Peer, what),
	})
}

// An uplinker is a switch below the top, with its cables counted.
type uplinker struct {
	*vertex
	bundles  map[*vertex]int // cables to each switch above
	up, down int
}

// checkUplinks compares each switch with those that have mostly the same upstream
// switches. If those have no usual cabling, it compares uplink counts within the pod.
func (c *checker) checkUplinks() {
	var all []*uplinker
	below := map[*vertex][]*uplinker{}
	for _, v := range c.tiers.switches {
		u := c.countCables(v)
		if u == nil || u.up == 0 {
			continue
		}
		all = append(all, u)
		for above := range u.bundles {
			below[above] = append(below[above], u)
		}
	}
	pods := c.groupByPod(all)
	var uncompared []int // their numbers of uplinks
	for _, u := range all {
		similar := u.similar(below)
		bundles, ok := usualBundles(similar)
		switch {
		case ok:
			c.compareBundles(u, bundles, similar)
		case pods[u].usual != 0:
			c.compareNumber(u, pods[u])
		default:
			uncompared = append(uncompared, u.up)
		}
	}
	if uncompared != nil {
		c.note("The uplinks of %d of %d switches, which have %s, are not compared: no clear majority is cabled like them.",
			len(uncompared), len(all), span(uncompared))
	}
}

// countCables returns nil for a switch with a cable whose far end is not known.
func (c *checker) countCables(v *vertex) *uplinker {
	u := &uplinker{vertex: v, bundles: map[*vertex]int{}}
	for _, p := range v.Ports {
		switch {
		case p.Internal() || p.Backplane():
		case p.Peer == nil && (p.State == 0 || p.Phys == smp.LinkUp):
			return nil
		case p.Peer == nil:
		case c.tiers.Of(p.Peer.Node) == v.tier+1:
			u.bundles[c.tiers.byNode[p.Peer.Node]]++
			u.up++
		case c.tiers.Of(p.Peer.Node) < v.tier:
			u.down++
		}
	}
	return u
}

// similar returns the switches, including u, that share at least half of u's upstream switches.
func (u *uplinker) similar(below map[*vertex][]*uplinker) (similar []*uplinker) {
	shared := map[*uplinker]int{}
	for above := range u.bundles {
		for _, other := range below[above] {
			shared[other]++
		}
	}
	for other, count := range shared {
		if 2*count >= len(u.bundles) {
			similar = append(similar, other)
		}
	}
	return similar
}

// usualBundles returns the number of cables to each switch above that a clear
// majority has, if there is such a number for nearly all of them.
func usualBundles(similar []*uplinker) (bundles map[*vertex]int, ok bool) {
	type bundle struct {
		above  *vertex
		cables int
	}
	having, reaching := map[bundle]int{}, map[*vertex]int{}
	for _, u := range similar {
		for above, cables := range u.bundles {
			having[bundle{above, cables}]++
			reaching[above]++
		}
	}
	bundles = map[*vertex]int{}
	agreed := 0
	for b, count := range having {
		if isClearMajority(count, len(similar)) {
			bundles[b.above] = b.cables
			agreed++
		}
	}
	for above, count := range reaching {
		if isClearMajority(len(similar)-count, len(similar)) {
			bundles[above] = 0
		}
	}
	disputed := len(reaching) - len(bundles)
	return bundles, agreed > 0 && 4*disputed <= agreed
}

func (c *checker) compareBundles(u *uplinker, bundles map[*vertex]int, similar []*uplinker) {
	var differences []string
	short := map[int][]string{} // the switches above, by how many cables to each are missing
	want, lacking := 0, 0
	byName := func(a, b *vertex) int { return cmp.Compare(a.DisplayName(), b.DisplayName()) }
	differing := lists.Filter(slices.Collect(maps.Keys(bundles)), func(above *vertex) bool { return u.bundles[above] != bundles[above] })
	slices.SortFunc(differing, byName)
	for _, above := range differing {
		want += bundles[above] - u.bundles[above]
		if n := bundles[above] - u.bundles[above]; n > 0 {
			lacking, short[n] = lacking+n, append(short[n], above.DisplayName())
		}
		differences = append(differences, fmt.Sprintf("%d to %s instead of %d", u.bundles[above], above.DisplayName(), bundles[above]))
	}
	var missing []string
	for _, n := range slices.Sorted(maps.Keys(short)) {
		missing = append(missing, fmt.Sprintf("%d to %s", n, eachOf(short[n])))
	}
	want += u.up
	if lacking <= c.stray[u.Node] {
		return
	}
	switch {
	case u.up < want && (isSlight(lacking, want) || u.needsAsMany(similar)):
		c.reportUplinks(u, FewUplinks, lacking, fewUplinks(u, want)+". Missing: "+words.List(missing))
	case u.up >= want && isSlight(lacking, want):
		c.reportUplinks(u, UnevenUplinks, lacking, fmt.Sprintf("%s has its uplinks spread differently from other %s: %s", u.DisplayName(), tierName(u.tier), words.List(differences)))
	}
}

// isSlight reports whether a difference is small enough to be a mistake rather than another design.
func isSlight(lacking, uplinks int) bool { return lacking == 1 && uplinks > 2 || 4*lacking <= uplinks }

// needsAsMany is false for a storage or management leaf, which has few uplinks for few hosts.
func (u *uplinker) needsAsMany(similar []*uplinker) bool {
	downs := lists.Map(similar, func(other *uplinker) int { return other.down })
	slices.Sort(downs)
	return u.down > 0 && 4*u.down >= 3*downs[len(downs)/2]
}

// A pod is the switches of one tier that the next tier connects.
type pod struct {
	members []*uplinker
	usual   int // the number of uplinks that a clear majority has, or 0
}

func (c *checker) groupByPod(all []*uplinker) map[*uplinker]*pod {
	podOf := map[*uplinker]*pod{}
	for _, tier := range lists.GroupBy(all, func(u *uplinker) int { return u.tier }) {
		numbers := c.tiers.Pods(tier[0].tier, tier[0].tier+1)
		for _, members := range lists.GroupBy(tier, func(u *uplinker) int { return numbers[u.Node] }) {
			p, having := &pod{members: members}, map[int]int{}
			for _, u := range members {
				podOf[u] = p
				having[u.up]++
				if isClearMajority(having[u.up], len(members)) {
					p.usual = u.up
				}
			}
		}
	}
	return podOf
}

func (c *checker) compareNumber(u *uplinker, p *pod) {
	lacking := p.usual - u.up
	if lacking > c.stray[u.Node] && (isSlight(lacking, p.usual) || u.needsAsMany(p.members)) {
		c.reportUplinks(u, FewUplinks, lacking, fewUplinks(u, p.usual))
	}
}

func (c *checker) reportUplinks(u *uplinker, kind Kind, lacks int, message string) {
	c.exceptions = append(c.exceptions, Exception{Kind: kind, Node: u.Node, Involved: []*discover.Node{u.Node}, Lacks: lacks, Message: message})
}

func fewUplinks(u *uplinker, usual int) string {
	return fmt.Sprintf("%s has %d uplinks; other %s have %d", u.DisplayName(), u.up, tierName(u.tier), usual)
}

// eachOf returns "spine01", or "each of spine[01-16]".
func eachOf(names []string) string {
	switch {
	case len(names) == 1:
		return names[0]
	case slices.ContainsFunc(names, func(name string) bool { return !discover.IsHostname(name) }):
		return "each of " + words.List(names)
	}
	return "each of " + target.Hostlist(names)
}
