version: 2
project_name: tfrun

builds:
  - main: ./cmd/tfrun
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [disable_grpc_modules, grpcnotrace, urfave_cli_no_docs]
    ldflags: ["-s -w -funcalign=16 -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    # macOS adds 2 MB of relocations. On amd64, the binary stays under 65 MB only without inlining.
    overrides:
      - {goos: darwin, goarch: amd64, goamd64: v1, flags: [-trimpath, -gcflags=all=-l]}

archives:
  - formats: [tar.gz]
    name_template: "tfrun_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [README.md, docs, examples/quickstart]

checksum:
  name_template: "tfrun_{{ .Version }}_SHA256SUMS"
