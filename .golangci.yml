version: "2"
run:
  allow-parallel-runners: true
  build-tags: [dist]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
  settings:
    # The import rules of docs/architecture.md.
    depguard:
      rules:
        public-packages-stand-alone:
          files: ["**/permissions/**", "**/protocol/**", "**/capabilities/**"]
          deny:
            - { pkg: chaperone/server, desc: a public package never imports the server }
        permissions-is-pure:
          files: ["**/permissions/**", "!$test"]
          deny:
            - { pkg: chaperone/protocol, desc: permissions knows no wire type }
            - { pkg: os, desc: permissions touches no disk and starts no process }
            - { pkg: time, desc: permissions reads no clock }
            - { pkg: net/http, desc: permissions uses no network }
        only-lsp-knows-lsp:
          files: ["$all", "!**/server/internal/lsp/**", "!$test"]
          deny:
            - { pkg: go.lsp.dev/protocol, desc: only the lsp package knows LSP }
        only-the-command-names-an-engine:
          files: ["**/server/internal/**", "!**/server/internal/engine/**", "!$test"]
          deny:
            - { pkg: chaperone/server/internal/engine/, desc: "use the engine interface; only cmd/chaperone names an engine" }
formatters:
  enable: [gofmt]
