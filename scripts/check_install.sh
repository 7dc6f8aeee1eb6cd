#!/usr/bin/env bash
# Installs the committed code from its packaged crates and from git, and has each copy draw its map outside the
# checkout. Further arguments, such as --debug, go to `cargo install`.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The dependencies are built once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}

cargo package --locked --no-verify --workspace --exclude mapsieve-features \
  --manifest-path "$root/Cargo.toml" --target-dir "$scratch/packaged"
cd "$scratch"
for crate in packaged/package/*.crate; do
  # That is the most that a registry takes.
  [ "$(wc -c <"$crate")" -lt 10000000 ]
  tar -xzf "$crate"
done
echo "the crates take $(cat packaged/package/*.crate | wc -c) bytes"

# A registry would serve the inner crates. Here their unpacked copies stand in for it.
echo '[patch.crates-io]' >inner.toml
for folder in mapsieve-[a-z]*; do
  echo "${folder%-*} = { path = \"$scratch/$folder\" }" >>inner.toml
done
(cd mapsieve-[0-9]* && cargo metadata --format-version 1 --config "$scratch/inner.toml" >/dev/null)
cargo install --locked --root crate --config inner.toml --path mapsieve-[0-9]* "$@"
rm -r mapsieve-*
cargo install --locked --root git --git "file://$root" mapsieve "$@"
for way in crate git; do
  "$way/bin/mapsieve" render --zoom 3 -o "$way.png" --report "$way.json"
  grep -Eq '"labels": [1-9]' "$way.json"
done
cmp crate.png git.png
echo "both show the map, with its labels"
