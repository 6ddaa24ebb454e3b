## Limits for ibsweep, laid key by key over the built-in ones. As it stands, this
## file changes nothing. "ibsweep thresholds" checks it and prints what is in force.
## A limit trips when it is exceeded, and "off" works at every level.

#counters:
#  SymbolErrorCounter:
#    total: {warn: 10}            ## its value; judged only where there is no baseline
#    new: {warn: 10}              ## its increase since the baseline
#    per_hour: {critical: 120}    ## that increase over the hours elapsed, at least one
#  LinkDownedCounter:
#    per_day: {critical: 10}      ## the increase over the days elapsed, at least one
#  PortRcvErrors: 5               ## short for total and new, warn: 5
#  PortXmitDiscards: off

## Bit error rates, and a module's temperature in degrees Celsius.
#phy:
#  symbol_ber: {warn: 1e-14, critical: 1e-12}
#  effective_ber: {warn: 1e-12}
#  raw_ber: {warn: 1e-5}
#  temperature: {warn: 70}

## The least that is acceptable; below it is critical. Without this, a link is
## compared with what both its ends have enabled.
#links: {width: 4x, speed: HDR}

## The InfiniBand ports that a host must have Active.
#qualify: {ports: 8}

## Later overrides win. Either end of a cable matches.
#overrides:
#  - match: "storage*"
#    links: {width: 2x}
#    qualify: {ports: 2}
#    counters: {PortRcvErrors: 50}
#  - match: "gpu[001-064]"
#    firmware: 28.39.1002         ## the version that these nodes must have
#    partitions: [0x10]           ## the partitions that their ports must be in

## Findings become info through that day, in UTC.
#silences:
#  - {match: leaf07/12, until: 2027-01-15, reason: cable on order}
