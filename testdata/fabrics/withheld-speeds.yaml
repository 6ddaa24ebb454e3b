# Nodes that show extended speeds only when the request says that it knows of them.
topology: mixed.topo
edits:
  - {match: "*", withholds_speeds: true}
