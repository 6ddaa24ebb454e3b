package recheck_test

import (
	"fmt"
	"log"

	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

func ExamplePlan() {
	snapshot, err := sweep.Load("../../testdata/formats/v1/snapshot.json")
	if err != nil {
		log.Fatal(err)
	}
	for _, cable := range recheck.Plan(snapshot, nil) {
		for _, end := range cable.Ends {
			fmt.Printf("%v: %v\n", end.Port, end.Tripped)
		}
	}
	// Output:
	// node003 mlx5_0 port 1: SymbolErrorCounter
	// leaf02 port 1: PortRcvErrors
}
