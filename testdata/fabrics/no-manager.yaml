# No subnet manager has run: ports are in Initialize and have no LID.
topology: mixed.topo
no_sm: true
