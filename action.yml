name: tfsnag
description: Report what will hang terraform destroy on AWS, as annotations and a step summary
branding:
  icon: anchor
  color: orange

inputs:
  paths:
    description: Directories or files to check, one per line. With plans, the source directory of each.
    default: ""
  plans:
    description: Files written by `terraform show -json PLANFILE`, one per line.
    default: ""
  base:
    description: The branch of origin to compare with. In a pull request it is the target. Empty turns this off.
    default: ${{ github.base_ref }}
  log:
    description: The output of a failed apply or destroy, to explain in place of a check.
    default: ""
  args:
    description: >-
      More options for `tfsnag check`, or with a log for `tfsnag why`, split at white space. Quotes
      and globs have no effect.
    default: ""

outputs:
  exit-code:
    description: 0 if clean, 1 for findings, 2 if the check could not be done in full.
    value: ${{ steps.check.outputs.exit-code || steps.why.outputs.exit-code }}

runs:
  using: composite
  steps:
    - name: Look for tfsnag
      id: find
      shell: bash
      run: |
        if command -v tfsnag; then exit 0; fi
        # hashFiles() sees only the workspace, and the action is checked out elsewhere.
        cd "$GITHUB_ACTION_PATH"
        files=$(find Cargo.toml Cargo.lock build.rs src rules -type f | LC_ALL=C sort)
        hash=$({ echo "$files"; tr '\n' '\0' <<<"$files" | xargs -0 cat; } | git hash-object --stdin)
        echo "key=tfsnag-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$hash" >>"$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/tfsnag/bin" >>"$GITHUB_PATH"

    - name: Restore tfsnag
      id: restore
      if: steps.find.outputs.key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/tfsnag
        key: ${{ steps.find.outputs.key }}

    - name: Build tfsnag
      id: build
      if: steps.find.outputs.key != '' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        needed=$(sed -n 's/^rust-version = "\([0-9.]*\)".*/\1/p' Cargo.toml)
        present=$(rustc --version 2>/dev/null | cut -d ' ' -f 2) || true
        if ! printf '%s\n' "$needed" "${present:-0}" | sort -V -C; then
          if ! command -v rustup >/dev/null; then
            echo "::error::Building tfsnag needs Rust $needed or rustup. Install one, or put tfsnag on PATH."
            exit 2
          fi
          rustup toolchain install "$needed" --profile minimal --no-self-update
          export RUSTUP_TOOLCHAIN=$needed
        fi
        cargo install --locked --path . --root "$RUNNER_TEMP/tfsnag"

    # Saved now, because actions/cache saves nothing when the job fails, as it does on a finding.
    - name: Save tfsnag
      if: steps.build.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/tfsnag
        key: ${{ steps.find.outputs.key }}

    # A workflow that passed without a base must not fail for want of one, so this only warns.
    - name: Fetch the base
      id: base
      if: inputs.log == '' && inputs.base != '' && !contains(inputs.args, '--base')
      shell: bash
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_PATHS: ${{ inputs.paths }}
      run: |
        # The repository may be checked out below the workspace.
        read -r path <<<"$INPUT_PATHS" || true
        if [[ -d $path ]]; then cd -- "$path"; fi
        base=refs/remotes/origin/$INPUT_BASE
        is_there() { git merge-base "$base" HEAD >/dev/null 2>&1; }
        fetch() { git fetch --quiet --no-tags "$@" origin "+refs/heads/$INPUT_BASE:$base" "$(git rev-parse HEAD)"; }
        for depth in --depth=50 --depth=1000 --unshallow; do
          if is_there || [[ $(git rev-parse --is-shallow-repository) != true ]]; then break; fi
          fetch "$depth" || break
        done
        if is_there || { fetch && is_there; }; then
          echo "revision=$base" >>"$GITHUB_OUTPUT"
        else
          echo "::warning::The base could not be fetched, so the edit is not judged. Check out with fetch-depth: 0."
        fi

    - name: Check
      id: check
      if: inputs.log == ''
      shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_PLANS: ${{ inputs.plans }}
        INPUT_ARGS: ${{ inputs.args }}
        BASE: ${{ steps.base.outputs.revision }}
      run: |
        summary=$(mktemp "$RUNNER_TEMP/tfsnag-summary.XXXXXX")
        command=(tfsnag check --format github --output "markdown=$summary")
        if [[ -n $BASE ]]; then command+=("--base=$BASE"); fi
        read -r -a words <<<"${INPUT_ARGS//$'\n'/ }"
        command+=("${words[@]}")
        while read -r plan; do
          if [[ -n $plan ]]; then command+=("--plan=$plan"); fi
        done <<<"$INPUT_PLANS"
        command+=(--)
        while read -r path; do
          if [[ -n $path ]]; then command+=("$path"); fi
        done <<<"$INPUT_PATHS"

        code=0
        "${command[@]}" || code=$?
        cat "$summary" >>"$GITHUB_STEP_SUMMARY"
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        exit "$code"

    - name: Explain the log
      id: why
      if: inputs.log != ''
      shell: bash
      env:
        INPUT_LOG: ${{ inputs.log }}
        INPUT_PLANS: ${{ inputs.plans }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        summary=$(mktemp "$RUNNER_TEMP/tfsnag-summary.XXXXXX")
        command=(tfsnag why --format markdown)
        read -r -a words <<<"${INPUT_ARGS//$'\n'/ }"
        command+=("${words[@]}")
        while read -r plan; do
          if [[ -n $plan ]]; then command+=("--plan=$plan"); fi
        done <<<"$INPUT_PLANS"

        code=0
        "${command[@]}" -- "$INPUT_LOG" >"$summary" || code=$?
        tee -a "$GITHUB_STEP_SUMMARY" <"$summary"
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        # The job has failed already. This step fails only if it has nothing to show.
        if [[ ! -s $summary ]]; then exit "$code"; fi
