package target_test

import (
	"fmt"
	"log"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/sweep"
)

func ExampleIndex_Find() {
	snapshot, err := sweep.Load("../../testdata/formats/v1/snapshot.json")
	if err != nil {
		log.Fatal(err)
	}
	terms, err := target.NewIndex(snapshot.Fabric).Find("leaf0[1-3]/2")
	if err != nil {
		log.Fatal(err)
	}
	for _, term := range terms {
		for _, m := range term.Matches {
			fmt.Println(term.Text, "leads to", m.Port.Peer)
		}
	}
	// Output:
	// leaf01/2 leads to node002 mlx5_0 port 1
	// leaf02/2 leads to node004 mlx5_0 port 1
}

func ExampleHostlist() {
	fmt.Println(target.Hostlist([]string{"gpu03", "login1", "gpu01", "gpu02", "gpu07"}))
	// Output: gpu[01-03,07],login1
}
