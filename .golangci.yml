version: "2"

run:
  tests: true
  relative-path-mode: cfg

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars

  exclusions:
    # Leaves out the errors of Close, Flush, printing and removing files.
    presets: [std-error-handling]
    rules:
      # A test helper may take a parameter that today's cases all set alike.
      - path: _test\.go$
        linters: [unparam]

  settings:
    gocritic:
      disabled-checks: [ifElseChain, singleCaseSwitch]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,*testing.B,testing.TB,*rapid.T"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: unreachable-code
        - name: var-declaration
        - name: waitgroup-by-value

    # The layout. A package in a folder whose name ends in "test" is test support, and counts as a test.
    depguard:
      rules:
        analyzer:
          files: ["$all", "!${base-path}/internal/sql/analyze/**"]
          deny:
            - pkg: github.com/goccy/go-googlesql
              desc: only internal/sql/analyze imports the analyzer; use the plain values of internal/sql

        client:
          files: ["${base-path}/client/**", "!$test"]
          deny:
            - pkg: example.com/sluice/internal
              desc: &client the public client stands alone, so that it needs neither cgo nor the analyzer
            - pkg: example.com/sluice/services
              desc: *client

        back-ends:
          files:
            - $all
            - "!$test"
            - "!${base-path}/**test/*.go"
            - "!${base-path}/cmd/sluice/internal/backend/**"
          deny:
            - pkg: example.com/sluice/internal/sql/analyze$
              desc: &back-end only cmd/sluice/internal/backend and tests import a back end or the analyzer; take an interface
            - pkg: example.com/sluice/internal/warehouse/duckdb$
              desc: *back-end
            - pkg: example.com/sluice/internal/warehouse/bigquery$
              desc: *back-end
            - pkg: example.com/sluice/internal/store/cql$
              desc: *back-end
            - pkg: example.com/sluice/internal/store/sqlite$
              desc: *back-end
            - pkg: example.com/sluice/internal/kafka/embedded$
              desc: *back-end
            - pkg: example.com/sluice/services/capture/mysql$
              desc: *back-end
            - pkg: example.com/sluice/services/capture/mongodb$
              desc: *back-end
            - pkg: example.com/sluice/services/capture/postgres$
              desc: *back-end

        # Imports run one way: from cmd to services, and from both to internal and topics.
        below-services:
          files: ["${base-path}/internal/**", "${base-path}/topics/**", "${base-path}/schemas/**"]
          deny:
            - pkg: example.com/sluice/services/
              desc: what stands below the services imports none of them, not even in a test

        # Services never import each other. Each has a rule below that lets it import its own packages; a new
        # service fails the first of them until it gets one.
        unlisted-service:
          files:
            - ${base-path}/services/**
            - "!$test"
            - "!${base-path}/**test/*.go"
            - "!${base-path}/services/{capture,registry,ingest,load,derive,export,sink,features,messages,migrate,console,bqapi}/**"
          deny: &services
            - pkg: example.com/sluice/services/
              desc: services never import each other; they meet in Kafka and the warehouse
        capture:
          files: ["${base-path}/services/capture/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/capture]
          deny: *services
        bqapi:
          files: ["${base-path}/services/bqapi/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/bqapi]
          deny: *services
        registry:
          files: ["${base-path}/services/registry/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/registry]
          deny: *services
        ingest:
          files: ["${base-path}/services/ingest/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/ingest]
          deny: *services
        load:
          files: ["${base-path}/services/load/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/load]
          deny: *services
        derive:
          files: ["${base-path}/services/derive/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/derive]
          deny: *services
        export:
          files: ["${base-path}/services/export/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/export]
          deny: *services
        sink:
          files: ["${base-path}/services/sink/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/sink]
          deny: *services
        features:
          files: ["${base-path}/services/features/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/features]
          deny: *services
        messages:
          files: ["${base-path}/services/messages/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/messages]
          deny: *services
        migrate:
          files: ["${base-path}/services/migrate/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/migrate]
          deny: *services
        console:
          files: ["${base-path}/services/console/**", "!$test", "!${base-path}/**test/*.go"]
          list-mode: lax
          allow: [example.com/sluice/services/console]
          deny: *services
