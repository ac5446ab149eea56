#!/bin/sh
# Fuzzes one parser with libFuzzer. Usage: fuzz.sh command-line|response-file|section|ir-text [SECONDS]
set -eu
cd "$(dirname "$0")/.."

seeds=$PWD/tests/fuzz/seeds/${1:?name a folder of tests/fuzz/seeds}
[ -d "$seeds" ] || { echo "fuzz: there is no target $1" >&2 && exit 1; }
build=$(realpath -m "${CARGO_TARGET_DIR:-target}/fuzz")
host=$(rustc --print host-tuple)

# With --target, the flags spare build scripts and macros.
flags="-Cpasses=sancov-module -Cdebug-assertions -Copt-level=1"
for option in level=4 inline-8bit-counters pc-table trace-compares; do
    flags="$flags -Cllvm-args=-sanitizer-coverage-$option"
done
RUSTFLAGS=$flags CUSTOM_LIBFUZZER_PATH=$(clang-22 -print-file-name="libclang_rt.fuzzer-$(uname -m).a") \
    cargo build --package enzyme-cc-fuzz --features libfuzzer --release --target "$host" --target-dir "$build"

# An input that fails is left in this folder.
mkdir -p "$build/$1/corpus" "$build/$1/files"
cd "$build/$1/files"
FUZZ_TARGET=$1 exec "$build/$host/release/fuzz" ../corpus "$seeds" -artifact_prefix="$build/$1/" \
    -max_total_time="${2:-600}" -timeout=10 -print_final_stats=1
