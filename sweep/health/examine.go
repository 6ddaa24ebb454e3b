// Package health judges a snapshot against thresholds. It reads no file, no
// fabric and no clock, so the same snapshot always gets the same verdict.
package health

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/limits"
)

// Thresholds are the limits by which a snapshot is judged. A nil *Thresholds
// stands for the built-in ones.
type Thresholds = limits.Thresholds

// ReadThresholds reads a YAML file, or one in ibqueryerrors' Name=N format,
// over the built-in limits. It is strict. Errors begin with name and the line.
func ReadThresholds(r io.Reader, name string) (*Thresholds, error) { return limits.Read(r, name) }

// Judge returns the verdict on s. It is OK only if all that should have been
// read was read.
func Judge(s *sweep.Snapshot, t *Thresholds) Verdict {
	return Examine(context.Background(), s, t, PolicyOf(s)).Verdict(nil)
}

// An Examination is what the checks found in one snapshot. It can also tell
// whether the findings of earlier runs have ended.
type Examination struct {
	Findings []Finding // worst first

	pass     *Pass
	policy   Policy
	notes    []string
	tally    *plan.Tally
	cutShort bool

	// folded has the symptoms that a finding explains.
	folded map[symptom]bool

	// The findings that are faults, and the ends of their cables.
	failing map[FindingID]bool
	faulty  map[discover.PortID]bool
}

// Examine runs the checks of a policy. If ctx ends first, its one finding says so.
func Examine(ctx context.Context, s *sweep.Snapshot, t *Thresholds, policy Policy) *Examination {
	e := &Examination{pass: newPass(ctx, s, t), policy: policy, notes: slices.Clone(s.Notes)}
	pass := e.pass
	pass.note = func(format string, args ...any) { e.notes = append(e.notes, fmt.Sprintf(format, args...)) }
	if len(s.Unswept) > 0 {
		pass.note("Not swept: this host also has %s, on another subnet. Without --ca and --port all are swept.", words.List(s.Unswept))
	}
	if policy.asksAboutHosts {
		pass.asked = groupHosts(pass)
	}
	drafts := runChecks(pass, policy.runs)
	if e.cutShort = ctx.Err() != nil; e.cutShort {
		// What was found so far may lack its silences and overrides.
		drafts = []draft{onFabric(Unknown, cutShort).of(CheckUnread).saying("the run was cut short before its readings had been judged")}
	} else if policy.runs(CheckPlan) {
		e.tally = cablingChanges.of(pass).tally
	}
	for i := range drafts {
		policy.apply(pass, &drafts[i])
	}
	e.failing, e.faulty = map[FindingID]bool{}, map[discover.PortID]bool{}
	for _, d := range countUnderCables(e.fold(drafts)) {
		e.Findings = append(e.Findings, word(pass, d))
		if d.Failing() {
			e.failing[d.ID()], e.faulty[d.At.ID()], e.faulty[d.Peer.ID()] = true, true, true
		}
	}
	slices.SortFunc(e.Findings, Finding.compare)
	pass.ctx = context.WithoutCancel(ctx) // A recheck must not take a list that was cut short for the whole.
	return e
}

func newPass(ctx context.Context, s *sweep.Snapshot, t *Thresholds) *Pass {
	pass := &Pass{Snapshot: s, ctx: ctx, thresholds: t, results: map[any]any{}, note: func(string, ...any) {}}
	pass.whole = pass
	pass.limits = t.ForPorts(ctx, pass.names)
	pass.silenced = t.SilencesFor(s).Ports(ctx)
	return pass
}

// runChecks runs the wanted checks whose section was read, and marks what a silence covers.
func runChecks(pass *Pass, wanted func(CheckName) bool) (drafts []draft) {
	var running Check
	pass.report = func(d draft) {
		d.Check = running.Name
		if !running.Unsilenceable && !d.ownSilence {
			d.Silenced = cmp.Or(pass.silenced[d.At.ID()], pass.silenced[d.Peer.ID()], d.Silenced)
		}
		drafts = append(drafts, d)
	}
	for _, running = range checks {
		if wanted(running.Name) && running.canRun(pass) && pass.ctx.Err() == nil {
			running.Run(pass)
		}
	}
	return drafts
}

func (c Check) canRun(pass *Pass) bool { return c.Needs == "" || pass.Has(c.Needs) }

// fold leaves out the findings that are symptoms of others.
func (e *Examination) fold(drafts []draft) []draft {
	e.folded = map[symptom]bool{}
	for _, d := range drafts {
		for _, s := range d.explains {
			e.folded[s] = e.folded[s] || d.Failing()
		}
	}
	return slices.DeleteFunc(drafts, func(d draft) bool {
		return e.isSymptom(d.Finding) || slices.ContainsFunc(d.involves, func(n *discover.Node) bool {
			return e.isSymptom(Finding{Check: d.Check, At: End{GUID: n.GUID}})
		})
	})
}

// isSymptom reports whether a finding explains f, or all of its check's findings on f's node.
func (e *Examination) isSymptom(f Finding) bool {
	return e.folded[symptomOf(f)] || e.folded[symptom{check: f.Check, at: discover.PortID{Node: f.At.GUID}}]
}

// Verdict completes the findings with what a state directory remarks on them, if anything.
func (e *Examination) Verdict(remarks []Remark) Verdict {
	s := e.pass.Snapshot
	v := Verdict{Coverage: CoverageOf(s), Findings: slices.Clone(e.Findings), Notes: slices.Clone(e.notes), Plan: e.tally}
	v.NotChecked = unchecked(e.pass, e.policy.Sections(extentOf(s), e.pass.thresholds))
	v.Routing = routingOf(e.pass)
	e.addRemarks(&v, remarks)
	slices.SortFunc(v.Findings, Finding.compare)
	for _, subnet := range s.Subnets {
		v.Subnets = append(v.Subnets, SubnetVerdict{Source: subnet.Source, Coverage: CoverageOf(subnet)})
	}
	return v.With()
}
