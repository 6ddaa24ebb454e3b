package report

import (
	"bufio"
	"fmt"

	"github.com/ibsweep/ibsweep/discover/target"
)

// hostlist writes nothing at all when no host is to be drained.
func (r Report) hostlist(b *bufio.Writer) error {
	var hosts []string
	for _, f := range r.Verdict.Findings {
		if f.Severity >= r.Drain {
			hosts = append(hosts, f.Hosts...)
		}
	}
	if hosts != nil {
		fmt.Fprintln(b, target.Hostlist(hosts))
	}
	return nil
}
