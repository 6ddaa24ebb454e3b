# A switch that does not answer about port 0, which holds its LID and capabilities.
topology: mixed.topo
edits:
  - {match: right, silent_port0: true}
