version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        wire:
          list-mode: lax
          files: ["${base-path}/mad/**", "${base-path}/smp/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/discover, desc: the wire knows no graph}
            - {pkg: github.com/ibsweep/ibsweep/sweep, desc: the wire knows no graph}
            - {pkg: github.com/ibsweep/ibsweep/report, desc: the wire knows no graph}
        graph:
          list-mode: lax
          files: ["${base-path}/discover/**", "${base-path}/internal/portread/**", "${base-path}/internal/shape/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/sweep, desc: the graph knows no readings}
            - {pkg: github.com/ibsweep/ibsweep/report, desc: the graph knows no readings}
        readings:
          list-mode: lax
          files: ["${base-path}/sweep/*.go", "${base-path}/sweep/ibdiag/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/sweep/health, desc: a snapshot holds no verdict}
            - {pkg: github.com/ibsweep/ibsweep/sweep/recheck, desc: a snapshot holds no verdict}
            - {pkg: github.com/ibsweep/ibsweep/sweep/state, desc: a snapshot holds no verdict}
        checks:
          list-mode: lax
          files: ["${base-path}/sweep/health/**", "!$test"]
          deny:
            - {pkg: os, desc: a verdict follows from the snapshot alone}
            - {pkg: net, desc: a verdict follows from the snapshot alone}
            - {pkg: github.com/ibsweep/ibsweep/internal/clock, desc: a verdict follows from the snapshot alone}
            - {pkg: github.com/ibsweep/ibsweep/sweep/recheck, desc: a verdict follows from the snapshot alone}
            - {pkg: github.com/ibsweep/ibsweep/sweep/state, desc: a verdict follows from the snapshot alone}
        below-the-jobs:
          list-mode: lax
          files: ["${base-path}/sweep/**", "${base-path}/report/**", "!${base-path}/sweep/survey/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/sweep/survey, desc: only survey opens a fabric}
            - {pkg: github.com/ibsweep/ibsweep/internal/access, desc: only survey opens a fabric}
            - {pkg: github.com/ibsweep/ibsweep/internal/sim, desc: only survey opens a fabric}
            - {pkg: github.com/ibsweep/ibsweep/internal/ibsim, desc: only survey opens a fabric}
        jobs:
          list-mode: lax
          files: ["${base-path}/sweep/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/report, desc: jobs print nothing}
        no-flags:
          list-mode: lax
          files: ["${base-path}/mad/**", "${base-path}/smp/**", "${base-path}/discover/**", "${base-path}/sweep/**", "${base-path}/report/**", "${base-path}/internal/exporter/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/internal/cli, desc: flags belong to the command line}
            - {pkg: github.com/ibsweep/ibsweep/internal/compat, desc: flags belong to the command line}
            - {pkg: github.com/spf13, desc: flags belong to the command line}
        plumbing:
          list-mode: lax
          files: ["$all", "!${base-path}/internal/textfile/**", "!${base-path}/internal/atomicfile/**", "!${base-path}/internal/pool/**", "!$test"]
          deny:
            - {pkg: golang.org/x/text/encoding, desc: "use textfile, atomicfile or pool"}
            - {pkg: github.com/google/renameio, desc: "use textfile, atomicfile or pool"}
            - {pkg: golang.org/x/sync/errgroup, desc: "use textfile, atomicfile or pool"}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
