version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - lll
    - misspell
    - unconvert
    - unparam
  settings:
    lll:
      line-length: 120
      tab-width: 4
    # The floors. cmd may import anything, and so may a test.
    depguard:
      rules:
        label:
          list-mode: lax
          files: ["${base-path}/label/**", "!$test"]
          allow: [gavel/label, gavel/target, gavel/serve, gavel/dataset, gavel/model, gavel/weights, gavel/tokenize, gavel/internal]
          deny: &higher
            - pkg: gavel/
              desc: a folder imports only from the floors below its own (docs/architecture.md)
        train:
          list-mode: lax
          files: ["${base-path}/train/**", "!$test"]
          allow: [gavel/train, gavel/target, gavel/serve, gavel/dataset, gavel/model, gavel/weights, gavel/tokenize, gavel/internal]
          deny: *higher
        bench:
          list-mode: lax
          files: ["${base-path}/bench/**", "!$test"]
          allow: [gavel/bench, gavel/target, gavel/serve, gavel/dataset, gavel/model, gavel/weights, gavel/tokenize, gavel/internal]
          deny: *higher
        calibrate:
          list-mode: lax
          files: ["${base-path}/calibrate/**", "!$test"]
          allow: [gavel/calibrate, gavel/target, gavel/serve, gavel/dataset, gavel/model, gavel/weights, gavel/tokenize, gavel/internal]
          deny: *higher
        doctor:
          list-mode: lax
          files: ["${base-path}/doctor/**", "!$test"]
          allow: [gavel/doctor, gavel/target, gavel/serve, gavel/dataset, gavel/model, gavel/weights, gavel/tokenize, gavel/internal]
          deny: *higher
        target:
          list-mode: lax
          files: ["${base-path}/target/**", "!$test"]
          allow: [gavel/target, gavel/serve, gavel/dataset, gavel/model, gavel/weights, gavel/tokenize, gavel/internal]
          deny: *higher
        serve:
          list-mode: lax
          files: ["${base-path}/serve/**", "!$test"]
          allow: [gavel/serve, gavel/model, gavel/weights, gavel/tokenize, gavel/internal]
          deny: *higher
        dataset:
          list-mode: lax
          files: ["${base-path}/dataset/**", "!$test"]
          allow: [gavel/dataset, gavel/model, gavel/weights, gavel/tokenize, gavel/internal]
          deny: *higher
        model:
          list-mode: lax
          files: ["${base-path}/model/**", "!$test"]
          allow: [gavel/model, gavel/weights, gavel/tokenize, gavel/internal]
          deny: *higher
        weights:
          list-mode: lax
          files: ["${base-path}/weights/**", "!$test"]
          allow: [gavel/weights, gavel/internal]
          deny: *higher
        tokenize:
          list-mode: lax
          files: ["${base-path}/tokenize/**", "!$test"]
          allow: [gavel/tokenize, gavel/internal]
          deny: *higher
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**", "!$test"]
          allow: [gavel/internal]
          deny: *higher
  exclusions:
    rules:
      - path: _test\.go
        linters: [lll]
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
