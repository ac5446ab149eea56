#!/bin/sh
# Runs the halo exchange on four ranks of this machine, and counts its bytes. Usage: bench-mpi.sh COMPILER
set -eu
source=$(dirname "$0")/..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Without bitcode, the counter is a part of the library to the derivative.
OMPI_CC=$1 mpicc.openmpi -O2 --enzyme-no-embed -c "$source/bench/mpi/count_bytes.c" -o "$work/counter.o"
OMPI_CC=$1 mpicc.openmpi -O2 "$source/integration/examples/halo_exchange.c" "$work/counter.o" -lm -o "$work/halo"
mpirun.openmpi --allow-run-as-root --oversubscribe -H localhost:4 -np 4 \
    --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo "$work/halo"
