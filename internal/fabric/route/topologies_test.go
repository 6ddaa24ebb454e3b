package route_test

import (
	"fmt"
	"math/rand/v2"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

// populate puts so many hosts on each of the leaves.
func (s *sketch) populate(leaves []*discover.Node, hosts int) *sketch {
	for _, leaf := range leaves {
		for range hosts {
			s.host(fmt.Sprint("host", len(s.nodes)), leaf)
		}
	}
	return s
}

// join cables each of some switches to each of the others.
func join(some, others []*discover.Node, cables int) {
	for _, a := range some {
		for _, b := range others {
			for range cables {
				cable(a, b)
			}
		}
	}
}

func ring(size int) *sketch {
	s := new(sketch)
	switches := s.switches(size)
	for i, n := range switches {
		cable(n, switches[(i+1)%size])
	}
	return s.populate(switches, 1)
}

func torus(rows, columns int) *sketch {
	s := new(sketch)
	switches := s.switches(rows * columns)
	for i, n := range switches {
		cable(n, switches[(i+columns)%len(switches)])
		cable(n, switches[i-i%columns+(i+1)%columns])
	}
	return s.populate(switches, 1)
}

// twoLevels begins with the spines.
func twoLevels(spines, leaves, cables, hosts int) *sketch {
	s := new(sketch)
	top, bottom := s.switches(spines), s.switches(leaves)
	join(top, bottom, cables)
	return s.populate(bottom, hosts)
}

// threeLevels begins with the cores. Each switch below them has width ports that lead up, and as many down.
func threeLevels(pods, width int) *sketch {
	s := new(sketch)
	cores := s.switches(width * width)
	for range pods {
		middle, leaves := s.switches(width), s.switches(width)
		for i := range middle {
			join(middle[i:i+1], cores[i*width:(i+1)*width], 1)
		}
		join(middle, leaves, 1)
		s.populate(leaves, width)
	}
	return s
}

// irregular is connected, and may have parallel cables, switches without hosts, and adapters with two ports.
func irregular(r *rand.Rand, size int) *sketch {
	s := new(sketch)
	switches := s.switches(size)
	for i := 1; i < size; i++ {
		cable(switches[i], switches[max(0, i-1-r.IntN(2))])
	}
	for range r.IntN(size + 1) {
		if a, b := r.IntN(size), r.IntN(size); a != b {
			cable(switches[a], switches[b])
		}
	}
	for range 2 + r.IntN(2*size) {
		host := s.add(smp.CA, fmt.Sprint("host", len(s.nodes)))
		for range 1 + r.IntN(4)/3 {
			cable(host, switches[r.IntN(size)])
		}
	}
	return s
}

// twoPorts is a tree in which each adapter is on two leaves.
func twoPorts() *sketch {
	s := twoLevels(2, 4, 1, 0)
	for i := range 8 {
		cable(s.host(fmt.Sprint("host", i), s.nodes[2+i%4]).Node, s.nodes[2+(i+1)%4])
	}
	return s
}
