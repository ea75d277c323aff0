version: "2"
run:
  timeout: 30m
  build-tags: [llama]
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, revive, unconvert, usetesting]
  settings:
    misspell:
      ignore-rules: [cancelled, alowed] # the second is the typo that tests feed the config reader
    usetesting:
      os-mkdir-temp: false
  exclusions:
    generated: strict
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
