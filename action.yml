name: prunelint
description: Catches SQL that fails to prune partitions. Builds prunelint with the runner's cargo.

inputs:
  paths:
    description: The files and folders to check, one on each line.
    default: .
  engine:
    description: The SQL engine. By default, the one that the project's config names.
    default: ""
  fail-on:
    description: The lowest severity that fails the step, error or warning.
    default: error
  format:
    description: The report's format. With github, findings appear as annotations.
    default: github

runs:
  using: composite
  steps:
    - name: Build prunelint
      shell: bash
      # From the action's own folder, so that a rust-toolchain.toml in the checked project has no say.
      working-directory: ${{ github.action_path }}
      run: cargo install --locked --path . --root "$RUNNER_TEMP/prunelint"

    - name: Run prunelint
      shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ENGINE: ${{ inputs.engine }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FORMAT: ${{ inputs.format }}
      run: |
        args=("--format=$INPUT_FORMAT" "--fail-on=$INPUT_FAIL_ON")
        if [[ -n $INPUT_ENGINE ]]; then args+=("--engine=$INPUT_ENGINE"); fi
        args+=(--)
        while read -r path; do
          if [[ -n $path ]]; then args+=("$path"); fi
        done <<<"$INPUT_PATHS"
        "$RUNNER_TEMP/prunelint/bin/prunelint" check "${args[@]}"
