#!/bin/sh
# Differentiates outside libraries, most of which their own build systems make from Debian's source packages.
# Usage: real.sh COMPILER FOLDER [PACKAGE...]
set -eu

fail() {
    printf 'real: %s\n' "$@" >&2
    exit 1
}

[ $# -ge 2 ] || fail "usage: $0 COMPILER FOLDER [PACKAGE...]"
compiler=$(command -v "$1") || fail "there is no compiler $1"
compiler=$(realpath --no-symlinks "$compiler")
drivers=$(realpath "$(dirname "$0")/../tests/real")
mkdir -p "$2"
folder=$(realpath "$2")
log=$folder/log
installed=$folder/installed
mpirun="mpirun.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
shift 2
[ $# -gt 0 ] || set -- kissfft sundials chipmunk lua5.4 mujoco gsl eigen mfem llm.c lulesh kokkos miniweather \
    quadpack dop853 bspline-fortran dvode odepack rklib roots-fortran finterp crates

# Shows a command's output only if it fails.
quietly() {
    "$@" >"$log" 2>&1 || {
        cat "$log" >&2
        fail "this failed: $*"
    }
}

# apt-get with lists of its own, so that the system's stay as they are.
private_apt() {
    apt-get -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$folder/apt/sources" \
        -o Dir::State::Lists="$folder/apt/lists" -o Dir::Cache="$folder/apt/cache" "$@"
}

# Asks the system's archives for their source packages.
list_sources() {
    command -v apt-get >/dev/null || fail "there is no apt-get: unpack the sources under their packages' names in $folder"
    rm -rf "$folder/apt"
    mkdir -p "$folder/apt/sources" "$folder/apt/lists/partial" "$folder/apt/cache"
    for list in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
        [ -f "$list" ] || continue
        sed -E 's/^deb[[:space:]]/deb-src /; s/^Types:.*/Types: deb-src/' "$list" \
            >"$(mktemp --suffix=".${list##*.}" "$folder/apt/sources/XXXXXX")"
    done
    private_apt update >"$log" 2>&1 || echo "real: not every list of sources could be fetched; trying with the others"
}

# Usage: fetch PACKAGE DPKG_SOURCE_OPTIONS...
fetch() {
    package=$1
    shift
    [ ! -d "$folder/$package" ] || return 0
    list_sources
    (cd "$folder/apt" && quietly private_apt source --download-only --only-source "$package")
    quietly dpkg-source --no-copy "$@" -x "$folder/apt/$package"_*.dsc "$folder/apt/$package"
    mv "$folder/apt/$package" "$folder/$package"
    rm -rf "$folder/apt"
}

# Runs a command, and sets `seconds` to the processor time of all its processes, and `megabytes` to the largest's size.
measured() {
    quietly env time -o "$folder/usage" -f '%U %S %M' "$@"
    seconds=$(awk '{ printf "%.1f", $1 + $2 }' "$folder/usage")
    megabytes=$(awk '{ printf "%d", $3 / 1024 }' "$folder/usage")
}

# Usage: by_cmake PACKAGE CMAKE_OPTIONS...
by_cmake() {
    package=$1
    shift
    fetch "$package"
    quietly env CC="$compiler" CXX="$compiler" cmake -S "$folder/$package" -B "$folder/build/$package" \
        -DCMAKE_INSTALL_PREFIX="$installed" -DCMAKE_INSTALL_LIBDIR=lib "$@"
    measured cmake --build "$folder/build/$package" --parallel "$(nproc)" --target install
}

# Usage: check TITLE DRIVER FLAGS...
check() {
    title=$1 driver=$2 name=${2%.*} library_seconds=$seconds
    shift 2
    [ "$driver" = "$name.c" ] || set -- --driver-mode=g++ "$@"
    measured "$compiler" -O2 --enzyme-no-cache -I"$installed/include" "$drivers/$driver" -L"$installed/lib" \
        -Wl,-rpath,"$installed/lib" "$@" -lm -o "$folder/$name"
    run_driver
}

run_driver() {
    # shellcheck disable=SC2086
    $launcher "$folder/$name" >"$log" || failed="$failed $name"
    sed '$d' "$log"
    echo "| $title | $library_seconds | $seconds | $megabytes | $(tail -n 1 "$log") |" >>"$folder/table.md"
}

# Usage: check_fortran SOURCES...   They are those of the wanted library, each after the modules that it uses.
# shellcheck disable=SC2086
check_fortran() {
    is_unpacked "$wanted" || return 0
    title=$wanted name=build/$wanted/driver
    mkdir "$folder/build/$wanted"
    for source; do
        shift
        set -- "$@" "$folder/$wanted/$source"
    done
    measured env -C "$folder/build/$wanted" "$compiler" -O2 -w $flags -c "$@"
    library_seconds=$seconds
    measured env -C "$folder/build/$wanted" "$compiler" -O2 --enzyme-no-cache "$folder/build/$wanted"/*.o \
        "$drivers/fortran/$wanted.f90" "$drivers/fortran/check.f90" $flags -o driver
    run_driver
}

# For the programs that no package holds.
is_unpacked() {
    [ -d "$folder/$1" ] || echo "real: skipped, since its source is not in $folder/$1"
    [ -d "$folder/$1" ]
}

# CMake would not notice that the compiler has changed.
rm -rf "$folder/build" "$installed"
mkdir -p "$folder/build"
cat >"$folder/table.md" <<END
| Library | Its build, s | Differentiating, s | Peak MB | Gradient / primal | Error |
|---|--:|--:|--:|--:|--:|
END
failed=
for wanted; do
    echo "real: $wanted"
    launcher='' flags=''
    case $wanted in
    kissfft)
        by_cmake kissfft -DCMAKE_BUILD_TYPE=Release -DKISSFFT_TEST=OFF -DKISSFFT_TOOLS=OFF
        check KissFFT spectrum.c -lkissfft-float
        ;;
    sundials)
        by_cmake sundials -DCMAKE_BUILD_TYPE=Release -DBUILD_STATIC_LIBS=OFF -DEXAMPLES_ENABLE_C=OFF \
            -DEXAMPLES_INSTALL=OFF -DBUILD_ARKODE=OFF -DBUILD_CVODES=OFF -DBUILD_IDA=OFF -DBUILD_IDAS=OFF \
            -DBUILD_KINSOL=OFF -DBUILD_NVECTOR_MANYVECTOR=OFF
        # SUNDIALS 7 has moved what its solvers share into a library of its own.
        core=
        [ ! -f "$installed/lib/libsundials_core.so" ] || core=-lsundials_core
        check "SUNDIALS CVODE" robertson.c -lsundials_cvode $core
        ;;
    chipmunk)
        # Its Release adds -ffast-math, yet it marks static bodies with infinity: so built by clang, a step never ends.
        by_cmake chipmunk -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O3 -DNDEBUG" -DBUILD_STATIC=OFF \
            -DINSTALL_STATIC=OFF -DBUILD_DEMOS=OFF
        check Chipmunk2D bodies.c -lchipmunk
        ;;
    lua5.4)
        # Debian's patches replace Lua's own Makefile.
        fetch lua5.4 --skip-patches
        cp -R "$folder/lua5.4" "$folder/build/"
        measured make -C "$folder/build/lua5.4" -j "$(nproc)" CC="$compiler" linux
        quietly make -C "$folder/build/lua5.4" INSTALL_TOP="$installed" install
        check Lua script.c -llua
        ;;
    mujoco)
        # Its own -Werror is for older compilers.
        by_cmake mujoco -DCMAKE_C_FLAGS=-w -DCMAKE_CXX_FLAGS=-w -DMUJOCO_BUILD_EXAMPLES=OFF \
            -DMUJOCO_BUILD_SIMULATE=OFF -DMUJOCO_BUILD_TESTS=OFF -DMUJOCO_TEST_PYTHON_UTIL=OFF -DBUILD_TESTING=OFF
        check MuJoCo pendulum.c -lmujoco
        ;;
    gsl)
        fetch gsl
        mkdir "$folder/build/gsl"
        quietly env -C "$folder/gsl" autoreconf --install
        quietly env -C "$folder/build/gsl" "$folder/gsl/configure" CC="$compiler" --prefix="$installed" --disable-static
        measured make -C "$folder/build/gsl" -j "$(nproc)" install
        check GSL integration.c -lgsl -lgslcblas
        ;;
    eigen)
        seconds=
        check Eigen regression.cpp -isystem /usr/include/eigen3 -march=native -DNDEBUG
        ;;
    mfem)
        # Debian has no package of it.
        command -v micromamba >/dev/null || fail "install micromamba, which fetches MFEM from conda-forge"
        [ -d "$folder/mfem" ] || quietly micromamba create -y -p "$folder/mfem" -c conda-forge mfem
        seconds=
        check MFEM elements.cpp -isystem "$folder/mfem/include" -L"$folder/mfem/lib" -Wl,-rpath,"$folder/mfem/lib" -lmfem
        ;;
    llm.c)
        seconds=
        is_unpacked llm.c || continue
        check llm.c transformer.c -O3 -march=native -fno-math-errno -w -I"$folder/llm.c"
        ;;
    lulesh)
        seconds=
        is_unpacked lulesh || continue
        check LULESH blast.cpp -O3 -march=native -fno-math-errno -w -DUSE_MPI=0 -I"$folder/lulesh" \
            "$folder"/lulesh/lulesh-*.cc
        seconds=
        # Its own run takes 231 steps at this size.
        check "LULESH, 2,310 steps in 20 MB" blast.cpp -O3 -march=native -fno-math-errno -w -DUSE_MPI=0 \
            -I"$folder/lulesh" "$folder"/lulesh/lulesh-*.cc -DSTEPS=2310 -DRUNS=1 --enzyme-tape-budget=20MB
        seconds=
        launcher="env OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive $mpirun -H localhost:8 -np 8"
        # shellcheck disable=SC2046
        check "LULESH, 8 ranks of 2 threads" blast.cpp -O3 -march=native -fno-math-errno -w -DUSE_MPI=1 -fopenmp \
            -I"$folder/lulesh" "$folder"/lulesh/lulesh-*.cc -DRUNS=2 $(pkg-config --cflags --libs ompi-cxx)
        ;;
    kokkos)
        is_unpacked kokkos || continue
        by_cmake kokkos -DCMAKE_BUILD_TYPE=Release -DKokkos_ENABLE_OPENMP=ON -DCMAKE_POSITION_INDEPENDENT_CODE=ON
        check "Kokkos, with OpenMP" diffusion.cpp -fopenmp -lkokkoscore
        ;;
    miniweather)
        seconds=
        is_unpacked miniweather || continue
        # shellcheck disable=SC2046
        check "miniWeather, 6,000 steps in 50 MB" weather.cpp -O3 -march=native -fno-math-errno -fopenmp -w \
            -I"$folder/miniweather/c" -D_NX=100 -D_NZ=50 -D_SIM_TIME=4000 -D_OUT_FREQ=-1 -D_DATA_SPEC=DATA_SPEC_THERMAL \
            $(pkg-config --cflags --libs ompi-cxx pnetcdf) --enzyme-tape-budget=50MB
        # Its Fortran is one program. Without the main part and the output, that is a module.
        sed -e 's/program miniweather/module miniweather/' -e '/^  call init(dt)/,/^  call finalize/d' \
            -e '/^  subroutine output/,/^  end subroutine ncwrap/d' "$folder/miniweather/fortran/miniWeather_serial.F90" \
            >"$folder/build/weather.F90"
        flags="-march=native -D_NX=100 -D_NZ=50 -D_SIM_TIME=1 -D_OUT_FREQ=1 -D_DATA_SPEC=DATA_SPEC_THERMAL $(pkg-config --cflags --libs ompi-fort)"
        check_fortran ../build/weather.F90
        ;;
    quadpack) check_fortran src/quadpack_double.F90 ;;
    dop853) check_fortran src/dop853_module.F90 ;;
    roots-fortran) check_fortran src/root_module.F90 ;;
    odepack) check_fortran src/M_odepack.f90 ;;
    finterp) check_fortran src/linear_interpolation_module.F90 ;;
    bspline-fortran)
        check_fortran src/bspline_kinds_module.F90 src/bspline_blas_module.F90 src/bspline_sub_module.f90 \
            src/bspline_oo_module.f90 src/bspline_defc_module.F90 src/bspline_module.f90
        ;;
    dvode)
        check_fortran src/dvode_kinds_module.F90 src/dvode_blas_module.F90 src/dvode_linpack_module.F90 \
            src/dvode_module.F90
        ;;
    rklib)
        check_fortran ../roots-fortran/src/root_module.F90 src/rklib_module.F90 src/rklib_fixed_properties.f90 \
            src/rklib_fixed_steps.f90 src/rklib_variable_properties.f90 src/rklib_variable_steps.f90
        ;;
    crates)
        printf '\n| Crate | Gradient / primal | Error |\n|---|--:|--:|\n' >"$folder/crates.md"
        for program in "$drivers"/crates/src/bin/*.rs; do
            "$(dirname "$compiler")/cargo-enzyme" enzyme run --quiet --release --locked --bin "$(basename "$program" .rs)" \
                --manifest-path "$drivers/crates/Cargo.toml" --target-dir "$folder/crates" >>"$folder/crates.md" ||
                failed="$failed $program"
        done
        cat "$folder/crates.md" >>"$folder/table.md"
        ;;
    *) fail "there is no driver for $wanted" ;;
    esac
done
cat "$folder/table.md"
[ -z "$failed" ] || fail "failed:$failed"
