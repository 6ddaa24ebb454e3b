package health

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/sweep"
)

// An Unchecked is a section that the job covers by default, and that this run did not check in full.
type Unchecked struct {
	Section sweep.Section `json:"section"`
	Reason  Omission      `json:"reason"`
	// Ports or Nodes count where it was not checked. Both are 0 if it was checked nowhere.
	Ports int `json:"ports,omitempty"`
	Nodes int `json:"nodes,omitempty"`
}

// An Omission says why a section was not checked. More may be added.
type Omission string

// The omissions.
const (
	Skipped    Omission = "skipped"
	NotOffered Omission = "not-offered" // by the device
	NoAnswer   Omission = "no-answer"
	TooLarge   Omission = "too-large" // it takes more packets than the defaults send
	NotRead    Omission = "not-read"  // for any other reason, such as a lack of permission

	NotRecorded    Omission = "not-recorded"    // in another tool's file
	PartlyRecorded Omission = "partly-recorded" // such a file has only some kinds of its readings
)

// String returns "phy", "part of phy" or "phy of 4 ports".
func (u Unchecked) String() string {
	switch {
	case u.Reason == PartlyRecorded:
		return "part of " + string(u.Section)
	case u.Ports > 0:
		return fmt.Sprintf("%s of %s", u.Section, words.Count(u.Ports, "port", "ports"))
	case u.Nodes > 0:
		return fmt.Sprintf("%s of %s", u.Section, words.Count(u.Nodes, "node", "nodes"))
	}
	return string(u.Section)
}

func omissionOf(outcome sweep.Outcome) Omission {
	switch {
	case outcome == sweep.Unsupported:
		return NotOffered
	case outcome == sweep.TooLarge:
		return TooLarge
	case outcome.Unread() == sweep.Silent:
		return NoAnswer
	case outcome.Unread() == sweep.NotRecorded:
		return NotRecorded
	}
	return NotRead
}

// unchecked returns what the run lacks of some sections, with an entry for each reason.
func unchecked(pass *Pass, sections []sweep.Section) (list []Unchecked) {
	absent := Skipped
	if pass.Origin != sweep.Swept { // Such a file may even lack what no sweep leaves out.
		absent, sections = NotRecorded, slices.Concat([]sweep.Section{sweep.SectionCounters, sweep.SectionManagers}, sections)
	}
	for _, section := range sections {
		if !pass.Has(section) {
			list = append(list, Unchecked{Section: section, Reason: absent})
			continue
		}
		if slices.Contains(pass.Partial, section) {
			list = append(list, Unchecked{Section: section, Reason: PartlyRecorded})
		}
		omitted, subjects := map[Omission]Unchecked{}, 0
		count := func(outcome sweep.Outcome, ports, nodes int) {
			if subjects++; outcome != sweep.WasRead {
				u := omitted[omissionOf(outcome)]
				omitted[omissionOf(outcome)] = Unchecked{section, omissionOf(outcome), u.Ports + ports, u.Nodes + nodes}
			}
		}
		switch subjectOf(section) {
		case sweep.PerPort:
			for p, r := range pass.readings() {
				if p.Cabled() {
					count(r.Outcome(section), 1, 0)
				}
			}
		case sweep.PerNode:
			for _, r := range pass.NodeReadings {
				if outcome, asked := r.Outcomes[section]; asked {
					count(outcome, 0, 1)
				}
			}
		case sweep.PerSubnet:
		}
		for _, subnet := range subnets.of(pass) {
			if outcome := subnet.Outcomes[section]; outcome != sweep.NotAsked && outcome != sweep.WasRead {
				omitted[omissionOf(outcome)] = Unchecked{Section: section, Reason: omissionOf(outcome)}
			}
		}
		for _, reason := range slices.Sorted(maps.Keys(omitted)) {
			u := omitted[reason]
			if u.Ports+u.Nodes == subjects {
				u.Ports, u.Nodes = 0, 0
			}
			list = append(list, u)
		}
	}
	return list
}

func subjectOf(section sweep.Section) sweep.Subject {
	for _, info := range sweep.Sections() {
		if info.Section == section {
			return info.Per
		}
	}
	return sweep.PerSubnet
}
