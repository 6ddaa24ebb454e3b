# Two switches with one GUID.
topology: diamond.topo
edits:
  - {match: "near,far1", guid: "0xdd"}
