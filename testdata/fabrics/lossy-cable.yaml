# The short way to the subtree loses half of what crosses it.
topology: diamond.topo
faults: {latency: 1ms}
edits:
  - {match: top/2, loss: 0.5}
