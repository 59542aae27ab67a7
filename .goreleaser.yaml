version: 2
project_name: dacewdm
before:
  hooks:
    - scripts/completions
builds:
  - main: ./cmd/dacewdm
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    ldflags: ["-s -w -X main.release=v{{.Version}}"]
archives:
  - files: [LICENSE, README.md, CHANGELOG.md, docs, completions]
    format_overrides:
      - goos: windows
        formats: [zip]
nfpms:
  - formats: [deb]
    maintainer: The dacewdm project
    description: Predicts PostgreSQL query latency from plans
    license: Apache-2.0
    section: database
    suggests: [postgresql]
    contents:
      - {src: completions/dacewdm.bash, dst: /usr/share/bash-completion/completions/dacewdm}
      - {src: completions/dacewdm.zsh, dst: /usr/share/zsh/vendor-completions/_dacewdm}
      - {src: completions/dacewdm.fish, dst: /usr/share/fish/vendor_completions.d/dacewdm.fish}
      - {src: LICENSE, dst: /usr/share/doc/dacewdm/copyright}
checksum:
  name_template: checksums.txt
changelog:
  disable: true
