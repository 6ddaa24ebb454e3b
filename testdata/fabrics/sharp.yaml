# Leaves with aggregation nodes, which are no hosts and may be silent.
fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 2, sharp: true}
edits:
  - {match: "0xb8cef60300000018", dead_sma: true}
