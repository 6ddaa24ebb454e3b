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
        base:
          list-mode: lax
          files: ["${base-path}/internal/base/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/mad, desc: "plumbing knows no InfiniBand"}
            - {pkg: github.com/ibsweep/ibsweep/smp, desc: "plumbing knows no InfiniBand"}
            - {pkg: github.com/ibsweep/ibsweep/discover, desc: "plumbing knows no InfiniBand"}
            - {pkg: github.com/ibsweep/ibsweep/sweep, desc: "plumbing knows no InfiniBand"}
            - {pkg: github.com/ibsweep/ibsweep/report, desc: "plumbing knows no InfiniBand"}
            - {pkg: github.com/ibsweep/ibsweep/internal/wire, desc: "plumbing knows no InfiniBand"}
            - {pkg: github.com/ibsweep/ibsweep/internal/fabric, desc: "plumbing knows no InfiniBand"}
        wire:
          list-mode: lax
          files: ["${base-path}/mad/**", "${base-path}/smp/**", "${base-path}/internal/wire/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/discover, desc: "the wire knows no graph"}
            - {pkg: github.com/ibsweep/ibsweep/internal/fabric, desc: "the wire knows no graph"}
            - {pkg: github.com/ibsweep/ibsweep/sweep, desc: "the wire knows no graph"}
            - {pkg: github.com/ibsweep/ibsweep/report, desc: "the wire knows no graph"}
        graph:
          list-mode: lax
          files: ["${base-path}/discover/**", "${base-path}/internal/fabric/**", "${base-path}/internal/sim/**", "${base-path}/internal/access/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/sweep, desc: "the graph knows no readings"}
            - {pkg: github.com/ibsweep/ibsweep/report, desc: "the graph knows no readings"}
        readings:
          list-mode: lax
          files: ["${base-path}/sweep/*.go", "${base-path}/sweep/internal/load/**", "${base-path}/sweep/internal/limits/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/sweep/health, desc: "readings and limits know no verdict"}
            - {pkg: github.com/ibsweep/ibsweep/sweep/recheck, desc: "readings and limits know no verdict"}
            - {pkg: github.com/ibsweep/ibsweep/sweep/history, desc: "readings and limits know no verdict"}
            - {pkg: github.com/ibsweep/ibsweep/sweep/internal/ledger, desc: "readings and limits know no verdict"}
            - {pkg: github.com/ibsweep/ibsweep/sweep/internal/store, desc: "readings and limits know no verdict"}
        pure:
          list-mode: lax
          files: ["${base-path}/sweep/health/**", "${base-path}/sweep/internal/ledger/**", "${base-path}/internal/fabric/cabling/**", "!$test"]
          deny:
            - {pkg: os, desc: "this follows from its arguments alone"}
            - {pkg: net, desc: "this follows from its arguments alone"}
            - {pkg: github.com/ibsweep/ibsweep/internal/base/clock, desc: "this follows from its arguments alone"}
            - {pkg: github.com/ibsweep/ibsweep/sweep/internal/store, desc: "this follows from its arguments alone"}
        checks:
          list-mode: lax
          files: ["${base-path}/sweep/health/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/sweep/recheck, desc: "a check knows no job and no memory"}
            - {pkg: github.com/ibsweep/ibsweep/sweep/history, desc: "a check knows no job and no memory"}
            - {pkg: github.com/ibsweep/ibsweep/sweep/internal/ledger, desc: "a check knows no job and no memory"}
        light:
          list-mode: lax
          files: ["${base-path}/sweep/*.go", "${base-path}/sweep/health/**", "${base-path}/sweep/recheck/**", "${base-path}/sweep/history/**", "${base-path}/sweep/internal/limits/**", "${base-path}/report/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/sweep/internal/load, desc: "programs that only read, judge and render link neither excelize nor SQLite"}
            - {pkg: github.com/ibsweep/ibsweep/sweep/internal/store, desc: "programs that only read, judge and render link neither excelize nor SQLite"}
            - {pkg: github.com/ibsweep/ibsweep/sweep/internal/archive, desc: "programs that only read, judge and render link neither excelize nor SQLite"}
        heavy:
          list-mode: lax
          files: ["$all", "!${base-path}/sweep/internal/load/planfile/**", "!${base-path}/sweep/internal/archive/**", "!$test"]
          deny:
            - {pkg: github.com/xuri/excelize, desc: "only planfile reads workbooks, and only archive knows SQLite"}
            - {pkg: modernc.org/sqlite, desc: "only planfile reads workbooks, and only archive knows SQLite"}
        below-the-jobs:
          list-mode: lax
          files: ["${base-path}/sweep/**", "${base-path}/report/**", "!${base-path}/sweep/survey/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/sweep/survey, desc: "only survey opens a fabric"}
            - {pkg: github.com/ibsweep/ibsweep/internal/access, desc: "only survey opens a fabric"}
            - {pkg: github.com/ibsweep/ibsweep/internal/sim, desc: "only survey opens a fabric"}
            - {pkg: github.com/ibsweep/ibsweep/internal/wire/ibsim, desc: "only survey opens a fabric"}
        jobs:
          list-mode: lax
          files: ["${base-path}/sweep/**", "!$test"]
          deny:
            - {pkg: github.com/ibsweep/ibsweep/report, desc: "jobs print nothing"}
            - {pkg: github.com/ibsweep/ibsweep/internal/serve, desc: "jobs print nothing"}
        no-flags:
          list-mode: lax
          files: ["$all", "!${base-path}/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/spf13, desc: "flags belong to the command line"}
        plumbing:
          list-mode: lax
          files: ["$all", "!${base-path}/internal/base/**", "!$test"]
          deny:
            - {pkg: golang.org/x/text/encoding, desc: "use textfile, atomicfile or pool"}
            - {pkg: github.com/google/renameio, desc: "use textfile, atomicfile or pool"}
            - {pkg: golang.org/x/sync/errgroup, desc: "use textfile, atomicfile or pool"}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
