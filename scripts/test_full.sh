#!/usr/bin/env bash
# The slow checks that `./run test-full` runs. Arguments name the checks to run; without any, all run.
# To add one, write a function `check_NAME` that installs the tools it needs.
set -euo pipefail
cd "$(dirname "$0")/.."

# Installs from the packaged crates and from git.
check_install() {
  scripts/check_install.sh --debug
}

# Damages small files of every format, many times each. MAPSIEVE_SEED picks other damage.
check_mutations() {
  local real_data=
  [ ! -d ../shared/data ] || real_data=--include-ignored
  MAPSIEVE_MUTATIONS=${MAPSIEVE_MUTATIONS:-300} cargo test --locked --test program mutated -- ${real_data:+"$real_data"}
}

# Compares the rows that filters choose with those that DuckDB chooses. MAPSIEVE_SEED picks other rows and filters.
check_expressions() {
  local target=${CARGO_TARGET_DIR:-target}
  [ -x "$target/duckdb/bin/pip" ] || python3 -m venv "$target/duckdb"
  "$target/duckdb/bin/pip" install -q 'duckdb==2.0.*' pyarrow
  cargo build --locked
  "$target/duckdb/bin/python" scripts/compare_duckdb.py "$target/debug/mapsieve" --seed "${MAPSIEVE_SEED:-1}"
}

# Runs the library's example, whose box holds 101 by 51 points.
check_example() {
  cargo run --locked --example spatial_index | grep '^5151 points'
}

names=$*
all=$(declare -F | sed -n 's/^declare -f check_//p')
for name in ${names:-$all}; do
  if ! declare -F "check_$name" >/dev/null; then
    echo "test-full: there is no check '$name'; choose from: ${all//$'\n'/, }" >&2
    exit 2
  fi
  echo "test-full: $name" >&2
  "check_$name"
done
echo "test-full: all passed" >&2
