package health

import "github.com/ibsweep/ibsweep/sweep"

// A SubnetVerdict is one subnet's share of a verdict on several.
type SubnetVerdict struct {
	Source   string   `json:"source"`
	Status   Severity `json:"status"`
	Coverage Coverage `json:"coverage"`
}

// eachSubnet calls check with a judge that sees one subnet, for each subnet.
// What that judge finds goes into the whole verdict.
func (j *judge) eachSubnet(check func(*judge)) {
	if j.Snapshot.Subnets == nil {
		check(j)
		return
	}
	for _, subnet := range j.Snapshot.Subnets {
		view := *subnet
		view.Prior, view.Scope, view.Wanted = j.Prior, j.Scope, j.Wanted
		part := *j
		part.Snapshot = &view
		part.index, part.asics, part.listed = nil, nil, nil
		check(&part)
	}
}

// subnetOf returns the source of the subnet that f is about, or "" if there is only one.
func (j *judge) subnetOf(f Finding) string {
	if j != j.whole {
		return j.Source
	}
	for _, end := range []End{f.At, f.Peer} {
		if subnet := j.SubnetOf(end.ID()); subnet != nil {
			return subnet.Source
		}
	}
	return ""
}

func subnetVerdicts(s *sweep.Snapshot, findings []Finding) (verdicts []SubnetVerdict) {
	for _, subnet := range s.Subnets {
		v := SubnetVerdict{Source: subnet.Source, Coverage: CoverageOf(subnet)}
		for _, f := range findings {
			// What cannot be placed may be on any subnet.
			if f.Severity > Info && (f.Subnet == subnet.Source || f.Subnet == "") {
				v.Status = max(v.Status, f.Severity)
			}
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}
