package survey_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// The nightly sweep. Without Sim it reaches the host's own fabrics.
func ExampleSurveyor_Sweep() {
	state, err := os.MkdirTemp("", "ibsweep")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)

	s := survey.New(survey.Options{Access: survey.Access{Sim: "demo", AllSubnets: true}})
	defer s.Close()
	result, err := s.Sweep(context.Background(), survey.SweepOptions{
		State: state,
		// The state moves on only if this succeeds, so that no finding is lost.
		Deliver: func(r *survey.Result) error {
			return report.Report{Snapshot: r.Snapshot, Verdict: r.Verdict}.Write(os.Stdout, report.Hostlist)
		},
	})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(result.Verdict.Status)
	// Output:
	// node[023,058,090]
	// critical
}

// Which hosts of a job are unfit? Without targets it would ask about the local host.
func ExampleSurveyor_Qualify() {
	s := survey.New(survey.Options{Access: survey.Access{Sim: "demo"}})
	defer s.Close()
	result, err := s.Qualify(context.Background(), survey.SweepOptions{Selection: survey.Selection{Targets: []string{"node[020-030]"}}})
	if err != nil {
		log.Print(err)
		return
	}
	worst := result.Verdict.Findings[0]
	fmt.Println(worst.Severity, worst.Hosts)
	// Output: critical [node023]
}

// Clear a cable that has been reseated, and see whether its errors return.
func ExampleSurveyor_Recheck() {
	state, err := os.MkdirTemp("", "ibsweep")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)

	s := survey.New(survey.Options{Access: survey.Access{Sim: "demo"}})
	defer s.Close()
	opts := survey.ClearOptions{Targets: []string{"leaf04/10"}, State: state, Note: "reseated"}
	result, err := s.Recheck(context.Background(), opts, 100*time.Millisecond)
	if err != nil {
		log.Print(err)
		return
	}
	for _, cable := range result.Cables {
		fmt.Println(cable.Ends[0].Port, cable.Outcome)
	}
	// Output: leaf04 port 10 quiet
}
