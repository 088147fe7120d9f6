version: "2"

run:
  tests: true
  build-tags: [delivery]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
    rules:
      # The design asks for this module by name. It is confined to one package.
      - path: runner/internal/leaf/gitlab/
        text: 'SA1019: .*gitlab.com/gitlab-org/api/client-go'
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable:
    - gofmt
    - goimports
