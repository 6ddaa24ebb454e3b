# A host whose link is up but which answers nothing.
topology: diamond.topo
edits:
  - {match: b, dead_sma: true}
