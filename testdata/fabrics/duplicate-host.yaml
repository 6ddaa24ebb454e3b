# Two hosts with one GUID.
topology: diamond.topo
edits:
  - {match: "a,b", guid: "0xdd"}
