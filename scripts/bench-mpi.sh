#!/bin/sh
# Runs the halo exchange on four ranks of this machine, and counts its bytes. Then counts a rank's tape and messages on
# up to 32, and times a long wave on two.
# Usage: bench-mpi.sh COMPILER
set -eu
source=$(dirname "$0")/..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Without bitcode, the counter is a part of the library to the derivative.
OMPI_CC=$1 mpicc.openmpi -O2 --enzyme-no-embed -c "$source/bench/mpi/count_bytes.c" -o "$work/counter.o"
OMPI_CC=$1 mpicc.openmpi -O2 "$source/integration/examples/halo_exchange.c" "$work/counter.o" -lm -o "$work/halo"
OMPI_CC=$1 mpicc.openmpi -O2 "$source/bench/mpi/scaling.c" "$work/counter.o" -lm -o "$work/scaling"
OMPI_CC=$1 mpicc.openmpi -O3 -march=native -fopenmp "$source/bench/mpi/long_wave.c" -lm -o "$work/wave"

# Usage: launch RANKS PROGRAM
launch() {
    mpirun.openmpi --allow-run-as-root --oversubscribe -H "localhost:$1" -np "$1" \
        --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo "$2"
}
launch 4 "$work/halo"
for ranks in 2 8 32; do
    launch "$ranks" "$work/scaling"
done
OMP_NUM_THREADS=$((($(nproc) + 1) / 2)) launch 2 "$work/wave"
