CREATE VIEW story AS
SELECT datetime(e.time, 'unixepoch') AS time, e.kind,
       a.name AS node, e.port, b.name AS peer, e.peer_port,
       datetime(e.since, 'unixepoch') AS since, e.counter, e.increase,
       e.check_name, e.severity, e.episode, e.metric, e.lane, e.reading, e.serial,
       e.verdict, e.message, e.note, e.user, a.guid, b.guid AS peer_guid, e.did
FROM events e LEFT JOIN nodes a ON a.id = e.node LEFT JOIN nodes b ON b.id = e.peer;
