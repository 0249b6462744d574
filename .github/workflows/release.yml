# A tag such as v0.2.0 publishes the npm packages, the packed presets and the demo. Started by hand on a branch,
# it builds all of them and publishes nothing. docs/releasing.md says what the repository needs first.
name: release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: '1.95'

jobs:
  test:
    runs-on: ubuntu-24.04
    # The tests install Debian's browsers. Ubuntu has them only as snaps.
    container:
      image: rust:1.95-bookworm
      # The container's first process must reap what the browsers leave.
      options: --init --shm-size 2g
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends python3-venv procps
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/run
      - run: node --test tests/install/release.test.mjs

  command:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      # The command embeds the files of data/, which must be the same bytes everywhere.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - if: runner.os != 'Linux'
        run: cargo build --locked --release
      # A Linux program needs the glibc that it was built on. This image has 2.28, the oldest that Node 20 runs on.
      - if: runner.os == 'Linux'
        run: |
          docker run --rm --volume "$PWD:/source" --volume "$(rustc --print sysroot):/rust:ro" --workdir /source \
            --env RUSTC=/rust/bin/rustc "quay.io/pypa/manylinux_2_28_$(uname -m)" \
            sh -c '/rust/bin/cargo build --locked --release && target/release/emochat --version'
      - run: node scripts/build-release.mjs command
      - uses: actions/upload-artifact@v4
        with:
          name: npm-${{ matrix.os }}
          path: release/*.tgz

  package:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Check that the tag, the package and the crate have one version
        if: github.ref_type == 'tag'
        run: |
          test "v$(npm pkg get version | tr -d '"')" = "$GITHUB_REF_NAME"
          grep -x "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      # With the release build in place, the site is packed by the command that users get.
      - run: ./build.sh && ./build.sh site
      - run: node scripts/build-release.mjs package
      - name: Pack the presets
        run: |
          mkdir presets
          cp -r site/model presets/granite-4.0-350m
          for preset in emo-mini emo-small; do
            target/release/emochat pack "$preset" --out "presets/$preset"
          done
          for preset in granite-4.0-350m emo-mini emo-small; do
            tar -cf "release/$preset.tar" -C presets "$preset"
          done
      - uses: actions/upload-artifact@v4
        with:
          name: npm-package
          path: release/*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: presets
          path: release/*.tar
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site

  # A user who names no model gets one of these from the hub, so each runs on its published weights.
  default-models:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: ./build.sh check-preset

  # Each platform installs the tarballs as a user would, before anything is published.
  try:
    needs: [command, package]
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: actions/download-artifact@v5
        with:
          pattern: '{npm-package,npm-${{ matrix.os }},presets}'
          merge-multiple: true
      - run: |
          tar -xf emo-mini.tar
          tar -xf granite-4.0-350m.tar
          npm init --yes
          npm install --offline ./*.tgz
          npx emochat emo 'The battery died after two days' --model ./emo-mini | grep negative
          npx emochat chat 'What is the capital of France?' --temperature 0 --model ./granite-4.0-350m | grep Paris
          node --input-type=module --eval "
            const ai = await (await import('emochat')).load({ model: './emo-mini' });
            console.log((await ai.emo('The battery died after two days')).label);" | grep negative

  publish:
    if: github.ref_type == 'tag'
    needs: [test, try, default-models]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      # npm trusts this workflow by its identity, so there is no token to store.
      id-token: write
    steps:
      - uses: actions/setup-node@v5
        with:
          # Trusted publishing needs npm 11.5.1, and Node 22 comes with npm 10.
          node-version: 24
      - uses: actions/download-artifact@v5
        with:
          pattern: '{npm-*,presets}'
          merge-multiple: true
      - name: Publish the commands, and then the package that depends on them
        run: |
          for tarball in ./emochat-[a-z]*.tgz ./emochat-[0-9]*.tgz; do
            # A version is there already after the first release, which is by hand, or after a run that failed halfway.
            package=$(tar -xOf "$tarball" package/package.json | jq --raw-output '.name + "@" + .version')
            [[ -n $(npm view "$package" version 2>/dev/null) ]] || npm publish --access public "$tarball"
          done
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*.tgz ./*.tar

  demo:
    needs: publish
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
