name: ibsweep
arch: ${ARCH}
version: ${VERSION}
section: net
priority: optional
maintainer: The ibsweep maintainers
homepage: https://github.com/ibsweep/ibsweep
description: |
  find the faulty cables of an InfiniBand fabric
  ibsweep discovers a fabric, reads the error counters of every port in
  parallel, judges them against thresholds, and says which cable to fix.
contents:
  - {src: dist/stage/ibsweep, dst: /usr/bin/ibsweep}
  # Off the PATH, so that nothing clashes with infiniband-diags.
  - {src: dist/stage/compat, dst: /usr/lib/ibsweep/compat, type: tree}
  - {src: dist/stage/man/*, dst: /usr/share/man/man8/}
  - {src: dist/stage/ibsweep.bash, dst: /usr/share/bash-completion/completions/ibsweep}
  - {src: dist/stage/ibsweep.zsh, dst: /usr/share/zsh/vendor-completions/_ibsweep, packager: deb}
  - {src: dist/stage/ibsweep.zsh, dst: /usr/share/zsh/site-functions/_ibsweep, packager: rpm}
  - {src: dist/stage/ibsweep.fish, dst: /usr/share/fish/vendor_completions.d/ibsweep.fish}
  - {src: packaging/ibsweep.yaml, dst: /etc/ibsweep/ibsweep.yaml, type: config|noreplace}
  - {src: packaging/thresholds.yaml, dst: /etc/ibsweep/thresholds.yaml, type: config|noreplace}
  - {src: packaging/systemd/*, dst: /usr/lib/systemd/system/}
  - {src: contrib, dst: /usr/share/ibsweep/contrib, type: tree}
  - {src: README.md, dst: /usr/share/doc/ibsweep/README.md}
  - {src: CHANGELOG.md, dst: /usr/share/doc/ibsweep/CHANGELOG.md}
  - {src: docs, dst: /usr/share/doc/ibsweep/docs, type: tree}
