## Settings for every use of ibsweep on this host: the timer, the server, the
## prolog, and commands that are typed. As it stands, this file changes nothing.
##
## A key is a long flag without its dashes. At the top it holds for every command
## that has the flag; under a command's name, for that command alone. A flag on the
## command line wins. Files are relative to this one. Limits are in thresholds.yaml.

## Where baselines, open findings and the history are kept.
#state: /var/lib/ibsweep

## Checks to leave out. The status line then says that they were not checked.
#skip: [firmware, shape]

## Keys, if the subnet manager protects the fabric with them.
#m-key-file: /var/cache/opensm/guid2mkey
#vs-key-file: /var/cache/opensm/guid2vskey

## Names for devices that do not name themselves.
#node-name-map: /etc/rdma/ib-node-name-map

## The cabling that should be there. A host's check of its own ports does not use it.
#expect: [cabling.csv]

#serve:
#  listen: 127.0.0.1:9858
#  every: 1m
#  allow-host: [fabric.example.org]   ## the name that a reverse proxy passes on
#  web.config.file: web.yaml          ## TLS and passwords

#recheck:
#  wait: 5m
