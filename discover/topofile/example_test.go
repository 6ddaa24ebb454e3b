package topofile_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/ibsweep/ibsweep/discover/topofile"
)

func ExampleRead() {
	fabric, err := topofile.Read(strings.NewReader(`
Switch 36 "S-0002c90300b20020" # "leaf01" base port 0 lid 1 lmc 0
[3] "H-0002c90300a10010"[1] # "node01 mlx5_0" lid 11 4xEDR

Ca 1 "H-0002c90300a10010" # "node01 mlx5_0"
[1] "S-0002c90300b20020"[3] # lid 11 lmc 0 "leaf01" lid 1 4xEDR
`), "example")
	if err != nil {
		log.Fatal(err)
	}
	for end := range fabric.Links() {
		fmt.Printf("%v to %v at %v\n", end, end.Peer, end.LinkRate())
	}
	// Output: node01 mlx5_0 port 1 to leaf01 port 3 at 4xEDR
}
