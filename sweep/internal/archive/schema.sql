-- Times are seconds since 1970, UTC. A port is a row of nodes and a number.

CREATE TABLE nodes (
  id          INTEGER PRIMARY KEY,
  guid        TEXT NOT NULL UNIQUE, -- or, for a host known only by name, that name
  name        TEXT NOT NULL,
  description TEXT,
  type        TEXT,
  vendor      INTEGER,
  device      INTEGER,
  system_guid TEXT,
  ports       INTEGER
);

-- The remembered cabling, each cable once.
CREATE TABLE cables (
  node      INTEGER NOT NULL REFERENCES nodes,
  port      INTEGER NOT NULL,
  peer      INTEGER NOT NULL REFERENCES nodes,
  peer_port INTEGER NOT NULL,
  PRIMARY KEY (node, port)
) WITHOUT ROWID;

CREATE TABLE events (
  id         INTEGER PRIMARY KEY,
  time       INTEGER NOT NULL,
  kind       TEXT NOT NULL,
  node       INTEGER REFERENCES nodes,
  port       INTEGER,
  peer       INTEGER REFERENCES nodes,
  peer_port  INTEGER,
  since      INTEGER,
  counter    TEXT,
  increase   INTEGER,
  check_name TEXT,
  severity   TEXT,
  episode    INTEGER,
  metric     TEXT,
  lane       INTEGER,
  reading    REAL,
  serial     TEXT,
  verdict    TEXT,
  message    TEXT,
  note       TEXT,
  user       TEXT,
  did        TEXT
);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_port ON events (node, port);
CREATE INDEX events_by_peer ON events (peer, peer_port);

-- The rest says what has been recorded, so that nothing is recorded twice.

CREATE TABLE last_counts (
  node    INTEGER NOT NULL REFERENCES nodes,
  port    INTEGER NOT NULL,
  counter TEXT NOT NULL,
  value   INTEGER NOT NULL,
  time    INTEGER NOT NULL,
  event   INTEGER,
  PRIMARY KEY (node, port, counter)
) WITHOUT ROWID;

CREATE TABLE last_levels (
  node   INTEGER NOT NULL REFERENCES nodes,
  port   INTEGER NOT NULL,
  levels TEXT NOT NULL,
  PRIMARY KEY (node, port)
) WITHOUT ROWID;

CREATE TABLE open_findings (
  identity TEXT PRIMARY KEY,
  event    INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE progress (
  name  TEXT PRIMARY KEY,
  value INTEGER NOT NULL
) WITHOUT ROWID;
