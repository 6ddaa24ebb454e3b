# The demo: an HDR fat tree of 96 hosts, with the faults that real ones have.
fattree: {leaves: 6, spines: 3, hosts: 16, uplinks: 12, speed: HDR, sharp: true}
edits:
  # What a healthy, busy fabric shows, and which must raise no alarm.
  - {match: "node*", load: 0.2, counters: {LinkDownedCounter: 14, PortXmitWait: 81234567}}
  - {match: "spine*", load: 0.35}
  - {match: "leaf[01-03]/[1-28]", counters: {PortRcvSwitchRelayErrors: 446, PortXmitDiscards: 138}}
  - {match: "leaf01/[17-19]", growth: {PortXmitWait: 90000}}

  # A dying optic: its errors come back after a clear.
  - match: spine02/10
    counters: {SymbolErrorCounter: 2497, PortRcvErrors: 311, PortLocalPhysicalErrors: 311, FECUncorrectableBlocks: 52}
    growth: {SymbolErrorCounter: 3, FECUncorrectableBlocks: 1}

  # A cable that was bad once and has been reseated since. Its counter is stuck.
  - {match: node023, counters: {SymbolErrorCounter: 65535}, wide: {SymbolErrorCounter: 0}}

  # A marginal link to a host that is idle.
  - {match: node058, load: 0}
  - {match: leaf04/10, counters: {LinkErrorRecoveryCounter: 37}}

  # An uplink that came up on one lane, and an adapter that trained a generation down.
  - {match: leaf05/20, width: 1x}
  - {match: node090, speed: EDR}

  # A dirty fibre, which error correction hides from every counter.
  - {match: leaf03/22, phy: {rx_power: {2: -11.6}, lane_ber: {2: 1.7e-4}}}

  # An adapter on old firmware.
  - {match: node013, firmware: 20.28.1002}
