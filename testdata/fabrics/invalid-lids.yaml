# LIDs that address no port.
topology: mixed.topo
edits:
  - {match: host-b, lid: 0xffff}
  - {match: gate, lid: 0}
