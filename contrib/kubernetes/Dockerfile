# In the root of a checkout:
#
#   CGO_ENABLED=0 GOOS=linux go build ./cmd/ibsweep
#   docker build -f contrib/kubernetes/Dockerfile -t ibsweep .
#
# That image holds no other program. For detector.yaml, build a second one with
# --build-arg BASE=IMAGE, where IMAGE is node-problem-detector's.
ARG BASE=scratch
FROM ${BASE}
COPY ibsweep /usr/bin/ibsweep
COPY contrib/kubernetes/npd-plugin.sh /usr/share/ibsweep/contrib/kubernetes/npd-plugin.sh
ENTRYPOINT ["/usr/bin/ibsweep"]
