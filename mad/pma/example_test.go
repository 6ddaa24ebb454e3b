package pma_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/mad/umad"
)

// Read the errors of port 3 of the switch at LID 12. It needs an InfiniBand port.
func Example() {
	transport, err := umad.Open()
	if err != nil {
		log.Fatal(err)
	}
	client := mad.NewClient(transport, mad.Options{})
	defer client.Close()
	agent, err := pma.Open(context.Background(), client, 12)
	if err != nil {
		log.Print(err)
		return
	}
	values, err := agent.Read(context.Background(), pma.PortCounters, 3)
	if err != nil {
		log.Print(err)
		return
	}
	for counter := range (values.Nonzero() & pma.Errors).Each() {
		n, _ := values.Get(counter)
		fmt.Println(counter, n)
	}
}
