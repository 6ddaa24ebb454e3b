package plan

import (
	"fmt"
	"slices"
	"strings"
)

// A socket identifies what an end is plugged into, however the plan spells it.
type socket struct {
	site   site    // the first, if it was found
	device *device // else its device, and its words in one spelling
	words  string
}

func (e *end) socket() socket {
	if e.sites != nil {
		return socket{site: e.sites[0]}
	}
	if port, ok := parseSwitchPort(e.Port); ok {
		return socket{device: e.device, words: port.chip + " " + port.label()}
	}
	return socket{device: e.device, words: fmt.Sprint(parseHostPort(e.Port).canonical())}
}

// A cable is the rows that join the same two sockets.
type cable []*row

// distinctCables leaves out all rows that disagree about where a socket leads:
// which of them is right cannot be told.
func distinctCables(rows []*row) (cables []cable, problems []Problem) {
	sockets := make([][2]socket, len(rows))
	leadsTo, disputed := make(map[socket]socket, 2*len(rows)), map[socket]bool{}
	var examples []string
	for i, r := range rows {
		sockets[i] = [2]socket{r.ends[0].socket(), r.ends[1].socket()}
		for side, near := range sockets[i] {
			far := sockets[i][1-side]
			earlier, seen := leadsTo[near]
			if (near == far || seen && earlier != far) && !disputed[near] {
				disputed[near] = true
				examples = append(examples, r.ends[side].String())
			}
			leadsTo[near] = far
		}
	}
	var leftOut []*row
	at := make(map[socket]int, 2*len(rows)) // an index of cables
	for i, r := range rows {
		a, b := sockets[i][0], sockets[i][1]
		switch earlier, seen := at[a]; {
		case disputed[a] || disputed[b]:
			leftOut = append(leftOut, r)
		case seen:
			cables[earlier] = append(cables[earlier], r)
		default:
			at[a], at[b] = len(cables), len(cables)
			cables = append(cables, cable{r})
		}
	}
	if leftOut == nil {
		return cables, nil
	}
	return cables, []Problem{{
		Subject: rowsOf(leftOut[0].Source),
		Message: fmt.Sprintf("rows that contradict each other are left out (%s): they use %s more than once", placesOf(leftOut), someOf(examples)),
		Remedy:  "Correct the plan, so that each port has one cable.",
	}}
}

// links pairs the planes of the cable's ends, as they are really joined where they
// are, and the rest in order. A plane that the other end lacks has no link.
func (c cable) links() (links [][2]site) {
	near, far := slices.Clone(c[0].ends[0].sites), slices.Clone(c[0].ends[1].sites)
	var unjoined []site
	for _, s := range near {
		i := slices.IndexFunc(far, s.leadsTo)
		if i < 0 {
			unjoined = append(unjoined, s)
			continue
		}
		links = append(links, [2]site{s, far[i]})
		far = slices.Delete(far, i, i+1)
	}
	for i := range min(len(unjoined), len(far)) {
		links = append(links, [2]site{unjoined[i], far[i]})
	}
	return links
}

func (c cable) asPlanned() bool {
	if ends := &c[0].ends; ends[0].device.displaced || ends[1].device.displaced {
		return false
	}
	links := c.links()
	return links != nil && !slices.ContainsFunc(links, func(l [2]site) bool { return !l[0].leadsTo(l[1]) })
}

// looksLikeSwitch guesses what a device is that was not found.
func (d *device) looksLikeSwitch() bool {
	const mostRails = 16
	for _, e := range d.ends {
		port, ok := parseSwitchPort(e.Port)
		switch {
		case !ok:
			return false
		case e.far.device.isHost() || adapterNameForm().MatchString(strings.ToLower(e.far.Port)):
			return true
		case port.chip != "" || len(port.numbers) > 2 || port.numbers[len(port.numbers)-1] > mostRails:
			return true
		}
	}
	name := strings.ToLower(d.name)
	return slices.ContainsFunc([]string{"leaf", "spine", "core", "switch", "mf0;"}, func(word string) bool { return strings.Contains(name, word) })
}
