#!/bin/sh
# Differentiates two outside libraries, built unchanged from Debian's source packages. Usage: real.sh COMPILER FOLDER
set -eu

fail() {
    printf 'real: %s\n' "$@" >&2
    exit 1
}

[ $# -eq 2 ] || fail "usage: $0 COMPILER FOLDER"
compiler=$(command -v "$1") || fail "there is no compiler $1"
compiler=$(realpath --no-symlinks "$compiler")
drivers=$(dirname "$0")/../tests/real
mkdir -p "$2"
folder=$(realpath "$2")
log=$folder/log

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
    command -v apt-get >/dev/null || fail "there is no apt-get: unpack the sources as sundials and chipmunk in $folder"
    rm -rf "$folder/apt"
    mkdir -p "$folder/apt/sources" "$folder/apt/lists/partial" "$folder/apt/cache"
    for list in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
        [ -f "$list" ] || continue
        sed -E 's/^deb[[:space:]]/deb-src /; s/^Types:.*/Types: deb-src/' "$list" \
            >"$(mktemp --suffix=".${list##*.}" "$folder/apt/sources/XXXXXX")"
    done
    private_apt update >"$log" 2>&1 || echo "real: not every list of sources could be fetched; trying with the others"
}

fetch() {
    [ ! -d "$folder/$1" ] || return 0
    list_sources
    (cd "$folder/apt" && quietly private_apt source --download-only --only-source "$1")
    quietly dpkg-source --no-copy -x "$folder/apt/$1"_*.dsc "$folder/apt/$1"
    mv "$folder/apt/$1" "$folder/$1"
    rm -rf "$folder/apt"
}

# Usage: build PACKAGE CMAKE_OPTIONS...
build() {
    package=$1
    shift
    fetch "$package"
    echo "real: building $package"
    quietly env CC="$compiler" cmake -S "$folder/$package" -B "$folder/build/$package" \
        -DCMAKE_INSTALL_PREFIX="$folder/installed" -DCMAKE_INSTALL_LIBDIR=lib "$@"
    quietly cmake --build "$folder/build/$package" --target install
}

# Usage: check DRIVER LIBRARIES...
check() {
    name=$1
    shift
    "$compiler" -O2 -I"$folder/installed/include" -c "$drivers/$name.c" -o "$folder/build/$name.o" || return
    start=$(date +%s%N)
    "$compiler" -O2 "$folder/build/$name.o" "$@" -lm -o "$folder/$name" || return
    tenths=$((($(date +%s%N) - start) / 100000000))
    echo "$name: linked in $((tenths / 10)).$((tenths % 10)) s"
    "$folder/$name"
}

# CMake would not notice that the compiler has changed.
rm -rf "$folder/build" "$folder/installed"
build sundials -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF -DEXAMPLES_ENABLE_C=OFF -DEXAMPLES_INSTALL=OFF \
    -DBUILD_ARKODE=OFF -DBUILD_CVODES=OFF -DBUILD_IDA=OFF -DBUILD_IDAS=OFF -DBUILD_KINSOL=OFF \
    -DBUILD_NVECTOR_MANYVECTOR=OFF
# Chipmunk's Release adds -ffast-math, yet it marks static bodies with infinity: so built by clang, a step never ends.
build chipmunk -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O3 -DNDEBUG" -DBUILD_SHARED=OFF -DBUILD_DEMOS=OFF

lib=$folder/installed/lib
# SUNDIALS 7 has moved what its solvers share into a library of its own.
set -- "$lib/libsundials_cvode.a"
[ ! -f "$lib/libsundials_core.a" ] || set -- "$@" "$lib/libsundials_core.a"
failed=
check robertson "$@" || failed="$failed robertson"
check bodies "$lib/libchipmunk.a" || failed="$failed bodies"
[ -z "$failed" ] || fail "failed:$failed"
