#!/usr/bin/env bash
# The slow checks that `./run test-full` runs. Arguments name the checks to run; without any, all run.
# To add one, write a function `check_NAME` that installs the tools it needs.
set -euo pipefail
cd "$(dirname "$0")/.."
program=${CARGO_TARGET_DIR:-$PWD/target}/debug/mapsieve
tools=${CARGO_TARGET_DIR:-$PWD/target}/test-full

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

# Installs Python packages into an environment of their own, and prints the path of its interpreter.
python_with() {
  [ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
  "$tools/bin/pip" install -q "$@" >&2
  echo "$tools/bin/python"
}

# Compares the rows that filters choose with those that DuckDB chooses. MAPSIEVE_SEED picks other rows and filters.
check_expressions() {
  cargo build --locked
  "$(python_with 'duckdb==2.0.*' pyarrow)" scripts/compare_duckdb.py "$program" --seed "${MAPSIEVE_SEED:-1}"
}

# Compares cells, joins, computed fields, flows, tracks and distances with those of h3, DuckDB and shapely.
check_analysis() {
  cargo build --locked
  "$(python_with 'duckdb==2.0.*' h3 pyarrow shapely)" scripts/compare_analysis.py "$program"
}

# Runs MapLibre's render tests, of which 80% must agree.
check_maplibre() (
  cases=../shared/cases
  [ -d $cases ] || { echo "test-full: skipped, since $cases is absent" >&2 && exit; }
  cargo build --locked
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  tar -xf $cases/maplibre.tar.xz -C "$folder"
  "$(python_with numpy pillow)" $cases/render_suite.py "$program" "$folder/maplibre" | python3 scripts/check_agreement.py
)

# Reads exports back with pyarrow and GDAL, and reads what those write.
check_exports() {
  cargo build --locked
  "$(python_with pyarrow pyogrio shapely)" scripts/compare_exports.py "$program"
}

# Compares every current EPSG and Esri system, in every notation, with PROJ.
check_crs() {
  local cases=${CARGO_TARGET_DIR:-$PWD/target}/crs.csv.gz
  "$(python_with 'pyproj==3.7.*')" scripts/make_crs_cases.py "$cases"
  MAPSIEVE_CRS_CASES=$cases cargo test --locked --lib -p mapsieve-features -p mapsieve-geo -- \
    --include-ignored --nocapture registered_systems
}

# Counts and draws more rows than 32 bits can number.
check_rows() {
  cargo build --locked --release
  "$(python_with pyarrow numpy)" scripts/check_many_rows.py "${CARGO_TARGET_DIR:-target}/release/mapsieve"
}

# Runs the library's example, whose box holds 101 by 51 points.
check_example() {
  cargo run --locked --example spatial_index | grep '^5151 points'
}

# Runs the kernels' and the passes' tests within the limits of other families of GPU.
check_limits() {
  for family in apple intel webgpu; do
    MAPSIEVE_LIMITS=$family cargo test --locked --lib -p mapsieve-features -p mapsieve-compute -p mapsieve-render
  done
}

# Installs the wheel into a fresh environment, and runs the package's tests on it outside the checkout.
check_wheel() (
  ./run install xvfb xdotool
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  ./run wheel "$folder"
  python3 -m venv "$folder/environment"
  "$folder/environment/bin/pip" install -q "$folder"/*.whl -r python/requirements.txt
  python3 scripts/make_archive.py "$folder"/*.whl "$folder"
  cp -r python/tests examples "$folder"
  cd "$folder"
  mkdir python
  mv tests python
  environment/bin/mapsieve doctor
  environment/bin/python -m pytest -q python/tests
)

# Drives the window under Weston.
check_wayland() {
  ./run install weston xvfb xdotool
  cargo build --locked
  MAPSIEVE_PROGRAM=$program PYTHONPATH=python "$(python_with -r python/requirements.txt)" -B -m pytest -q python/tests/wayland.py
}

# Installs a package of conda-forge, and prints its prefix.
conda_with() {
  local prefix=$tools/${1%%=*}
  if [ ! -d "$prefix/conda-meta" ]; then
    command -v micromamba >/dev/null || { echo "test-full: this check needs micromamba" >&2 && exit 1; }
    micromamba create -q -y -p "$prefix" --no-deps -c conda-forge "$1" >&2
  fi
  echo "$prefix"
}

# Reads from MinIO, and builds indexes on a Spark cluster of two executors.
check_clusters() {
  ./run install default-jre-headless
  cargo build --locked
  MINIO_PROGRAM=$(conda_with minio-server)/bin/minio MAPSIEVE_PROGRAM=$program PYTHONPATH=$PWD/python \
    "$(python_with -r python/requirements.txt boto3 pyspark)" -B -m pytest -q python/tests/clusters.py
}

# Runs a command of cargo for another system. The standard library is built from its source, so rustup is not needed.
cargo_for() {
  local source
  source=$(conda_with "rust-src=$(rustc -V | cut -d ' ' -f 2)")/lib/rustlib/src/rust/library
  RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$source cargo "$2" --locked -Zbuild-std --target "$1" \
    --target-dir "$tools/cross" --config profile.dev.opt-level=0 "${@:3}"
}

# Builds for Windows, and runs the tests of the commands under Wine, which has no ffmpeg. They include renders.
check_windows() {
  ./run install gcc-mingw-w64-x86-64 wine wine64 xvfb xauth
  export WINEPREFIX=$tools/wine WINEPATH=$tools WINEDEBUG=-all
  mkdir -p "$WINEPREFIX"
  x86_64-w64-mingw32-gcc -shared -o "$tools/bcryptprimitives.dll" scripts/bcryptprimitives.c -ladvapi32
  # Wine offers Vulkan only with a display.
  CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER='xvfb-run -a wine' AWS_LC_SYS_PREBUILT_NASM=1 \
    cargo_for x86_64-pc-windows-gnu test -p mapsieve --test program -- --skip ffmpeg
}

# Checks the types for macOS. C code needs Apple's headers, so a compiler that writes nothing stands in for it.
check_macos() {
  CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true cargo_for aarch64-apple-darwin check -p mapsieve
}

# Lints the release workflow.
check_workflow() {
  "$(conda_with actionlint)/bin/actionlint"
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
