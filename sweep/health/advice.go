package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
)

// A Reason is a stable word for the likely cause of a finding, such as "symbol-errors". More may be added.
type Reason string

// A Remedy says what to do next, and to what.
type Remedy struct {
	Step Step `json:"step"`
	Part Part `json:"part"`
}

// A Step is something that an operator does. More may be added.
type Step string

// The steps.
const (
	Reseat    Step = "reseat"
	Clean     Step = "clean"
	Replace   Step = "replace"
	Inspect   Step = "inspect"
	Move      Step = "move"
	Configure Step = "configure"
	Update    Step = "update"
	Retest    Step = "retest"
)

// A Part is what a step is done to. More may be added.
type Part string

// The parts.
const (
	PartCable    Part = "cable"
	PartFibre    Part = "fibre"
	PartModule   Part = "module"
	PartLaser    Part = "laser"
	PartPort     Part = "port"
	PartAdapter  Part = "adapter"
	PartHost     Part = "host"
	PartSwitch   Part = "switch"
	PartFan      Part = "fan"
	PartSupply   Part = "power-supply"
	PartDevice   Part = "device" // a host or a switch
	PartFirmware Part = "firmware"
	PartManager  Part = "subnet-manager"
	PartPlan     Part = "plan"
	PartFabric   Part = "fabric"
)

var cableParts = []Part{PartCable, PartFibre, PartModule}

// advice is a finding's likely cause and next action, as data and in words.
type advice struct {
	reason Reason
	step   Step
	part   Part

	// An action that ends in a colon is followed by ibsweep's command, with the finding's subject as its target.
	cause, action, command string
}

const (
	acceptFlag = "--accept-cabling"
	ifIntended = "If it is meant to be so, run:"
)

// orAccept ends a with the command that accepts its subject, and nothing else.
func (a advice) orAccept() advice {
	a.action, a.command = sentences(a.action, ifIntended), "sweep "+acceptFlag
	return a
}

// Wording has the pieces of a finding's sentences, for formats that arrange them in their own way.
type Wording struct {
	// Brief is the message without its place, if it can be said so.
	Brief         string
	NamesBothEnds bool // the message names Peer as well as At

	// Cause is what findings of one kind share. Detail is what differs from cable to cable.
	Cause, Detail string

	// Action is without the command, which is "ibsweep Verb Target Flags".
	Action, Verb, Target, Flags string
}

// word makes a finding of d, with its sentences. Nothing reads them afterwards.
func word(pass *Pass, d draft) Finding {
	f, a := d.Finding, d.advice
	f.Reason, f.Remedy = a.reason, Remedy{a.step, a.part}
	for _, end := range []End{f.At, f.Peer} {
		if subnet := pass.SubnetOf(end.ID()); subnet != nil && f.Subnet == "" {
			f.Subnet = subnet.Source
		}
	}
	if len(pass.Subnets) > 1 && f.Subnet != "" && f.At == (End{}) && f.Reason != subnetUnreached.reason {
		f.Message = "on the subnet of " + f.Subnet + ", " + f.Message
	}
	locate(pass, &f)
	w := &f.Wording
	w.Cause, w.Detail = a.cause, sentences(w.Detail, describeLastDrop(pass, f))
	f.Cause, f.Command = sentences(w.Cause, w.Detail), ""
	switch p := pass.Fabric.Port(f.At.ID()); {
	case a.command == "":
	case pass.Scope == sweep.LocalHost && p != nil && p.GUID == 0: // sysfs hid the GUIDs.
		a.action += " ibsweep " + a.command + " on this host's adapter."
	default:
		w.Verb, w.Flags, _ = strings.Cut(a.command, " ")
		w.Target = targetOf(pass, f.At)
		if section := checkNamed(f.Check).Needs; a.command == "recheck" && pass.Named(section) {
			w.Flags = "--" + string(section)
		}
		f.Command = sentences("ibsweep", w.Verb, w.Target, w.Flags)
	}
	f.setAction(a.action)
	return f
}

func (f *Finding) setAction(action string) {
	f.Wording.Action, f.Action = action, sentences(action, f.Command)
}

// targetOf returns the shortest target for e that is safe in a shell.
func targetOf(pass *Pass, e End) string {
	text := e.GUID.String()
	// A name that is unique among one host's neighbours need not be so in the fabric.
	if n := pass.Fabric.Node(e.GUID); n != nil && pass.Scope != sweep.LocalHost {
		text = pass.names().Shortest(n)
	} else if n == nil && pass.Prior.Cabling != nil && pass.Scope != sweep.LocalHost {
		text = formerName(pass, e.GUID)
	}
	if e.Port != 0 {
		text += fmt.Sprintf("/%d", e.Port)
	}
	return text
}

var formerNames = shared(func(pass *Pass) *target.Index { return target.NewIndex(pass.Prior.Cabling) })

// formerName returns a target for a node that has left the fabric, which no node that is on it answers to.
func formerName(pass *Pass, guid mad.GUID) string {
	if n := pass.Prior.Cabling.Node(guid); n != nil {
		if name := formerNames.of(pass).Shortest(n); len(pass.names().Matches(pass.ctx, name)) == 0 {
			return name
		}
	}
	return guid.String()
}

// sentences joins those that are not empty.
func sentences(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), " ")
}

// Tried is the most that has been done to a cable without ending its fault. More compares greater.
type Tried uint8

// What may have been tried.
const (
	TriedNothing Tried = iota
	TriedRecheck       // a recheck, for which nobody said what was done
	TriedReseat
	TriedClean // which also reseats
	TriedReplace
)

// adviseAfter moves the remedy on to the next step, if its own has been tried.
func (f *Finding) adviseAfter(tried Tried) {
	step, part := f.Remedy.Step, f.Remedy.Part
	if !slices.Contains([]Step{Reseat, Clean, Replace}, step) || !slices.Contains(cableParts, part) {
		return
	}
	var action string
	switch {
	case tried == TriedReplace:
		f.Remedy, action = Remedy{Inspect, PartPort}, "A new cable or module did not help, so suspect the port. Try the cable in another"
	case tried == TriedClean && step == Clean:
		f.Remedy.Step, action = Replace, fmt.Sprint("Cleaning did not help. Replace the ", part)
	case tried >= TriedReseat && step == Reseat:
		f.Remedy.Step, action = Replace, fmt.Sprint("Reseating did not help. Replace the ", part)
	case tried == TriedRecheck && step == Reseat:
		action = fmt.Sprintf("Reseat the %s, or replace it if it was reseated before that recheck", part)
	default:
		return
	}
	switch {
	case f.Command == "":
		f.setAction(action + ".")
	case f.Wording.Flags == acceptFlag:
		f.setAction(action + ". " + ifIntended)
	default:
		f.setAction(action + ", then run:")
	}
}

// Advised returns f, which no check has made, with its cause and action. The command may be empty.
func (f Finding) Advised(cause, action, command string) Finding {
	f.Cause, f.Wording.Cause, f.Command = cause, cause, command
	f.setAction(action)
	return f
}
