#!/bin/sh
# Builds the CUDA tests and benchmarks for a machine with only an NVIDIA driver (550 or later) and a GPU of generation 8 or 9.
# Usage: gpu-bundle.sh COMPILER FOLDER
set -eu
compiler=$1 bundle=$2 source=$(dirname "$0")/..

build() {
    "$compiler" --cuda -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -Xcompiler -no-pie \
        -Xfatbin -compress-all,-compress-mode=size -s -static-libstdc++ -static-libgcc \
        -Xlinker --gc-sections -Xlinker -z -Xlinker noseparate-code "$@"
}

rm -rf "$bundle/tests" "$bundle/benchmarks"
mkdir -p "$bundle/tests" "$bundle/benchmarks"
for program in "$source"/tests/cuda/programs/*.cu; do
    # The bundle needs nothing of NVIDIA's but the driver.
    ! grep -q '^// needs-\(cublas\|amd\)' "$program" || continue
    name=$bundle/tests/$(basename "$program" .cu)
    build -O0 "$program" -o "$name-O0" &
    build -O3 "$program" -o "$name-O3"
    wait $!
    sed -n 's,^// expect-abort: ,,p' "$program" >"$name.aborts"
done
for program in "$source"/bench/cuda/*.cu; do
    build -O3 "$program" -o "$bundle/benchmarks/$(basename "$program" .cu)"
done
cp "$source/scripts/run-gpu-bundle.sh" "$bundle/run"
tar -czf "$bundle.tar.gz" -C "$(dirname "$bundle")" "$(basename "$bundle")"
du --si "$bundle.tar.gz"
