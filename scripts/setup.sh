#!/bin/sh
# Installs the system packages that are missing for a job. Usage: setup.sh [build|test|real|bench|cuda|package|lint]
set -eu

fail() {
    printf 'setup: %s\n' "$@" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

# Whether what the Debian package provides is here, however it was installed.
is_present() {
    case $1 in
    g++) has cc && has c++ ;;
    lld-22) has ld.lld-22 || [ -x "$(llvm --bindir)/ld.lld" ] ;;
    clang-22) [ -x "$(llvm --bindir)/clang" ] ;;
    llvm-22-dev) [ -f "$(llvm --includedir)/llvm/IR/Module.h" ] ;;
    libclang-22-dev) [ -f "$(llvm --includedir)/clang/Sema/Sema.h" ] ;;
    libeigen3-dev) [ -d /usr/include/eigen3/Eigen ] ;;
    libclang-rt-22-dev) find "$(llvm --prefix)"/lib*/clang/22/ -name 'libclang_rt.asan*' 2>/dev/null | grep -q . ;;
    libboost-dev) [ -f /usr/include/boost/version.hpp ] ;;
    libc++-22-dev) [ -f "$(llvm --includedir)/c++/v1/vector" ] ;;
    libc++abi-22-dev) find "$(llvm --libdir)/" -maxdepth 2 -name 'libc++abi.a' 2>/dev/null | grep -q . ;;
    libomp-22-dev) find "$(llvm --libdir)/" -maxdepth 2 -name 'libomp.so' 2>/dev/null | grep -q . ;;
    libopenblas-dev | liblapacke-dev | libgsl-dev | libfftw3-dev | libmpfr-dev) [ -f "$(cc -print-file-name="${1%-dev}.so" 2>/dev/null)" ] ;;
    libopenmpi-dev) [ -f "$(mpicc.openmpi --showme:incdirs 2>/dev/null | cut -d' ' -f1)/mpi.h" ] ;;
    openmpi-bin) has mpirun.openmpi ;;
    libmpich-dev) [ -f "$(cc -print-file-name=libmpich.so 2>/dev/null)" ] ;;
    mpich) has mpirun.mpich ;;
    libccd-dev | libpnetcdf-dev | liblodepng-dev | libtinyobjloader-dev | libtinyxml2-dev) [ -f "$(cc -print-file-name="${1%-dev}.so" 2>/dev/null)" ] ;;
    libamdhip64-dev) [ -f "${ROCM_PATH:-/usr}/include/hip/hip_runtime.h" ] ;;
    clang-tools-22) [ -x "$(llvm --bindir)/clang-offload-bundler" ] ;;
    libqhull-dev) [ -d /usr/include/libqhull_r ] ;;
    python3-venv) python3 -c 'import ensurepip' 2>/dev/null ;;
    time) env time --version >/dev/null 2>&1 ;;
    libtool) has libtoolize ;;
    ninja-build) has ninja ;;
    ca-certificates) [ -d /etc/ssl/certs ] ;;
    dpkg-dev) has dpkg-shlibdeps ;;
    *) has "$1" ;;
    esac
}

# Asks the llvm-config that the build will use. Without one, the answer is a path that does not exist.
llvm() {
    for config in "${LLVM_SYS_221_PREFIX:-/nonexistent}/bin/llvm-config" llvm-config-22 llvm-config; do
        case $("$config" --version 2>/dev/null) in
        22.*) "$config" "$1" && return ;;
        esac
    done
    echo /nonexistent
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
    has apt-get || fail "install these, which have their Debian names here, and try again: $*" \
        "if LLVM 22's llvm-config is not on PATH, set LLVM_SYS_221_PREFIX to the folder above its bin"
    [ "$(id -u)" -eq 0 ] || has sudo || fail "there is no sudo, so run this as root: apt-get install $*"
    echo "setup: installing with apt-get, as root: $*"
    as_root apt-get update -qq || echo "setup: not every package list could be updated; trying with those at hand"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" ||
        fail "apt-get could not install: $*" "if this release has no LLVM 22, https://apt.llvm.org has packages for it"
}

has cargo || fail "cargo is not on PATH: install Rust from https://rustup.rs"

# apt brings in the rest: binutils, the C library's headers, and the libraries that LLVM links.
packages="g++ clang-22 llvm-22-dev libclang-22-dev lld-22"
parallel="flang-22 libomp-22-dev libopenblas-dev libopenmpi-dev openmpi-bin"
job=${1:-build}
cuda=${CARGO_TARGET_DIR:-target}/cuda
# Without a toolkit of the user's, the tests get one in the build folder.
lacks_cuda() {
    { [ "$job" = test ] || [ "$job" = cuda ]; } && [ -z "${CUDA_HOME:-}${CUDA_PATH:-}" ] && ! has nvcc && [ ! -d "$cuda" ]
}

rocm=${CARGO_TARGET_DIR:-target}/rocm
lacks_rocm() {
    [ "$job" = test ] && [ -z "${HIP_DEVICE_LIB_PATH:-}" ] && [ ! -d "$rocm" ]
}

python=${CARGO_TARGET_DIR:-target}/python
lacks_python() {
    { [ "$job" = test ] || [ "$job" = bench ] || [ "$job" = lint ]; } && ! "$python/bin/python" -c 'import enzyme_cc, jax' 2>/dev/null
}

! lacks_python || packages="$packages python3-venv"
! { lacks_cuda || lacks_rocm; } || packages="$packages ca-certificates curl unzip zstd"
case $job in
build | cuda) ;;
test)
    packages="$packages libeigen3-dev libclang-rt-22-dev libboost-dev libc++-22-dev libc++abi-22-dev"
    packages="$packages $parallel libgsl-dev libfftw3-dev libmpfr-dev liblapacke-dev libmpich-dev mpich"
    packages="$packages make autoconf automake libtool cmake ninja-build meson ccache gdb libamdhip64-dev clang-tools-22"
    ;;
real)
    packages="$packages make autoconf automake libtool cmake dpkg-dev time libeigen3-dev"
    packages="$packages libccd-dev liblodepng-dev libqhull-dev libtinyobjloader-dev libtinyxml2-dev"
    packages="$packages libomp-22-dev libopenmpi-dev libpnetcdf-dev pkg-config"
    ;;
bench) packages="$packages $parallel" ;;
package) packages="$packages dpkg-dev" ;;
lint)
    packages="$packages shellcheck clang-format-22"
    if ! { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1; then
        has rustup || fail "install rustfmt and clippy for this Rust toolchain"
        echo "setup: installing with rustup: rustfmt clippy"
        rustup component add rustfmt clippy
    fi
    ;;
*) fail "usage: $0 [build|test|real|bench|cuda|package|lint]" ;;
esac

set --
for package in $packages; do
    is_present "$package" || set -- "$@" "$package"
done
[ $# -eq 0 ] || install_packages "$@"
if lacks_python; then
    echo "setup: installing the Python package and its tools into $python"
    python3 -m venv "$python"
    "$python/bin/pip" install -q -e "$(dirname "$0")/../integration/python[test]"
fi
if lacks_cuda; then
    echo "setup: unpacking CUDA 12.8 into $cuda"
    "$(dirname "$0")/install-toolkit.sh" cuda "$cuda"
fi
if lacks_rocm; then
    echo "setup: unpacking ROCm's device libraries into $rocm"
    "$(dirname "$0")/install-toolkit.sh" rocm "$rocm"
fi
