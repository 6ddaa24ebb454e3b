package health_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func ExampleJudge() {
	snapshot, err := sweep.Load("../../testdata/formats/v1/snapshot.json")
	if err != nil {
		log.Fatal(err)
	}
	thresholds, err := health.ReadThresholds(strings.NewReader("links: {width: off}"), "my thresholds")
	if err != nil {
		log.Fatal(err)
	}
	verdict := health.Judge(snapshot, thresholds)
	fmt.Println(verdict.Status)
	fmt.Println(verdict.Findings[0].Message)
	fmt.Println(verdict.Findings[0].Command)
	// Output:
	// critical
	// PortRcvErrors rose by 297 in 1 s on leaf02 port 1 (limit 100 an hour)
	// ibsweep recheck leaf02/1
}
