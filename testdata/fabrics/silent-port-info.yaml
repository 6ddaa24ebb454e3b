# A host and a switch that answer NodeInfo and then not PortInfo (0x15).
topology: diamond.topo
edits:
  - {match: "a,far1", silent: [0x15]}
