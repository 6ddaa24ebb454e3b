# The walk starts on a switch.
topology: mixed.topo
host: right
