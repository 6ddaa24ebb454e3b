-- Each stay of a module in a port. until is when another was first seen there.
CREATE TABLE modules (
  serial   TEXT NOT NULL COLLATE NOCASE,
  node     INTEGER NOT NULL REFERENCES nodes,
  port     INTEGER NOT NULL,
  since    INTEGER,
  until    INTEGER,
  vendor   TEXT,
  part     TEXT,
  revision TEXT,
  firmware TEXT,
  made     TEXT
);
CREATE INDEX modules_by_port ON modules (node, port);
