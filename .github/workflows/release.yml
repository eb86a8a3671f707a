name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: The tag names the version of the crate and of the extension
        run: |
          crate=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
          extension=$(jq -r .version editors/vscode/package.json)
          if [[ $GITHUB_REF_NAME != "v$crate" || $crate != "$extension" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, the crate $crate and the extension $extension."
            exit 1
          fi

  binary:
    needs: version
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, manylinux: "2_28" }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, manylinux: "2_28" }
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04, manylinux: musllinux_1_2 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm, manylinux: musllinux_1_2 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: ${{ matrix.manylinux }}
          rust-toolchain: stable
          args: --profile dist --out wheels
      - name: Archive the wheel's binary
        env:
          NAME: tfsnag-${{ github.ref_name }}-${{ matrix.target }}
        run: |
          mkdir dist
          cp wheels/*.whl dist
          unzip -q dist/*.whl -d unpacked
          mkdir "$NAME"
          cp unpacked/*.data/scripts/tfsnag* LICENSE README.md "$NAME"
          chmod +x "$NAME"/tfsnag*
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "dist/$NAME.zip" "$NAME"
          else
            tar -czf "dist/$NAME.tar.gz" "$NAME"
          fi
          echo "$GITHUB_WORKSPACE/$NAME" >>"$GITHUB_PATH"
      - name: Check the demo through the action
        id: demo
        uses: ./
        continue-on-error: true
        with:
          paths: fixtures/demo
      - name: The demo has findings
        env:
          CODE: ${{ steps.demo.outputs.exit-code }}
        run: test "$CODE" = 1
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  extension:
    needs: version
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: npm ci --ignore-scripts && npm run lint && npm run typecheck && npm run package
        working-directory: editors/vscode
      - uses: actions/upload-artifact@v5
        with:
          name: extension
          path: editors/vscode/*.vsix
          if-no-files-found: error

  publish:
    needs: [binary, extension]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - name: Publish with checksums
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- tfsnag-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *
