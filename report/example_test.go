package report_test

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// The whole job: open, discover, sweep, judge, render. It needs an InfiniBand port.
func Example() {
	transport, err := umad.Open()
	if err != nil {
		log.Fatal(err)
	}
	client := mad.NewClient(transport, mad.Options{})
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	fabric, err := discover.Walk(ctx, client, discover.Options{})
	if err != nil {
		log.Print(err)
		return
	}
	snapshot := sweep.Read(ctx, client, fabric, sweep.Options{})
	verdict := health.Judge(snapshot, nil) // by the built-in limits
	if err := (report.Report{Snapshot: snapshot, Verdict: verdict}).Write(os.Stdout, report.Table); err != nil {
		log.Print(err)
	}
}

// A saved snapshot is judged and rendered without a fabric.
func ExampleReport_Write() {
	snapshot, err := sweep.Load("../testdata/formats/v1/snapshot.json")
	if err != nil {
		log.Fatal(err)
	}
	r := report.Report{Snapshot: snapshot, Verdict: health.Judge(snapshot, nil)}
	if err := r.Write(os.Stdout, report.Hostlist); err != nil {
		log.Fatal(err)
	}
	// Output: node003
}
