version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocognit, intrange, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    gocognit:
      min-complexity: 35
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # These are kernel files, which the demo shows whole.
      - path: engine/internal/demo/steps/
        text: ^(exported|package-comments)
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
