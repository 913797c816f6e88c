# require_serial: prunelint already uses every core, and each run reads the whole project's catalog.

- id: prunelint
  name: prunelint
  description: Catches SQL that fails to prune partitions. Builds prunelint from source.
  entry: prunelint check
  language: rust
  files: '(?i)\.(sql|hql|osql|ms|ddl|cql|sh|bash|ksh|zsh|json|ya?ml)$|(^|/)[^./]+$'
  require_serial: true

- id: prunelint-system
  name: prunelint
  description: Catches SQL that fails to prune partitions. Runs the prunelint on your PATH.
  entry: prunelint check
  language: system
  files: '(?i)\.(sql|hql|osql|ms|ddl|cql|sh|bash|ksh|zsh|json|ya?ml)$|(^|/)[^./]+$'
  require_serial: true
