# A switch that answers nothing, and so hides the hosts behind it.
topology: diamond.topo
edits:
  - {match: leaf, dead_sma: true}
