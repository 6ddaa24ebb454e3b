package discover

import "iter"

// Reachable yields the nodes that links lead to from some nodes, nearest first,
// each with the port of the nearer node that leads to it. The nodes of from come
// first, with nil. The search leaves by no port for which without is true;
// without may be nil.
func Reachable(from []*Node, without func(*Port) bool) iter.Seq2[*Node, *Port] {
	return func(yield func(*Node, *Port) bool) {
		var queue []*Node
		seen := make(map[*Node]bool, len(from))
		visit := func(n *Node, via *Port) (more bool) {
			if seen[n] {
				return true
			}
			seen[n], queue = true, append(queue, n)
			return yield(n, via)
		}
		for _, n := range from {
			if !visit(n, nil) {
				return
			}
		}
		for ; len(queue) > 0; queue = queue[1:] {
			for _, p := range queue[0].Ports {
				if p.Peer != nil && (without == nil || !without(p)) && !visit(p.Peer.Node, p) {
					return
				}
			}
		}
	}
}
