#!/bin/sh
# Tables what each kernel of the CUDA benchmarks takes on sm_90. It needs no GPU. Usage: kernel-resources.sh COMPILER
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

echo '| program | kernel | registers | spilled bytes | frame bytes | atomics | allocations |'
echo '|---|---|--:|--:|--:|--:|--:|'
for program in "$(dirname "$0")"/../bench/cuda/*.cu; do
    grep -q '^DIFFERENTIATE' "$program" || continue
    "$1" --cuda -arch=sm_90 --ptx "$program" -o "$work/ptx"
    "$1" --cuda -arch=sm_90 --cubin -Xptxas -v "$program" -o "$work/cubin" 2>"$work/report"
    for kernel in primal by_hand gradient; do
        awk -v program="$(basename "$program" .cu)" -v kernel="$kernel" '
            /Function properties for|\.entry|\.func/ { is_ours = $0 ~ " " kernel "($|\\()" }
            !is_ours { next }
            /stack frame/ { frame = $1; spilled = $5 }
            /Used .* registers/ { registers = $5 }
            $1 ~ /^(atom|red)\./ { atomics++ }
            /call.* malloc/ { allocations++ }
            END { printf "| %s | %s | %d | %d | %d | %d | %d |\n", program, kernel, registers, spilled, frame, atomics, allocations }
        ' "$work/report" "$work/ptx"
    done
done
