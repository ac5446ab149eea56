#!/bin/sh
# Runs the tests and the benchmarks that gpu-bundle.sh has put beside it.
set -u
cd "$(dirname "$0")" || exit
failures=0

# A test with texts in its file of aborts must fail, and print each of them.
passes() {
    aborts=${1%-O?}.aborts
    output=$(timeout 300 "$1" 2>&1)
    status=$?
    if [ -s "$aborts" ]; then
        [ $status -ne 0 ] || return 1
        while read -r text; do
            printf '%s\n' "$output" | grep -qF "$text" || return 1
        done <"$aborts"
    else
        return $status
    fi
}

for test in tests/*-O?; do
    if passes "$test"; then
        echo "ok     $test"
    else
        printf 'FAILED %s\n%s\n' "$test" "$output" | head -n 6
        failures=$((failures + 1))
    fi
done
for benchmark in benchmarks/*; do
    printf '%-22s' "$benchmark"
    "$benchmark" time || failures=$((failures + 1))
done
echo "$failures failed"
[ $failures -eq 0 ]
