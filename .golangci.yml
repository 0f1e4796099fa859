version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    staticcheck:
      dot-import-whitelist: [github.com/parley/parley/testkit]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, text: dot-imports}
formatters:
  enable: [gofmt]
