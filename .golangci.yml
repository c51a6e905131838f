version: "2"
run:
  build-tags: [ofi, rig]
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, revive, unconvert, copyloopvar]
  settings:
    errcheck:
      # A failed write to the terminal has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: indent-error-flow
        - name: error-strings
        - name: var-naming
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
