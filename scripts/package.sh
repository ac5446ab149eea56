#!/bin/sh
# Makes a Debian package of built executables. The same executables and commit give the same bytes.
# Usage: package.sh FOLDER-OF-EXECUTABLES OUTPUT-FOLDER
set -eu
umask 022
export LC_ALL=C

[ $# -eq 2 ] || {
    echo "usage: $0 FOLDER-OF-EXECUTABLES OUTPUT-FOLDER" >&2
    exit 2
}
source=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$2"
# Beside the result, so that the last step is a rename.
work=$(mktemp -d "$(cd "$2" && pwd)/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

root=$work/root
bin=$root/usr/bin
doc=$root/usr/share/doc/enzyme-cc
install -d "$root/DEBIAN" "$bin" "$work/debian"
install -s "$1/enzyme-cc" "$1/enzyme-cc-engine" "$1/cargo-enzyme" "$bin"
for alias in c++ fc llvm-ar llvm-ranlib clang-scan-deps; do
    ln -s enzyme-cc "$bin/enzyme-$alias"
done
# The driver unpacks its headers, the attribute plugin and the Rust crate beside the CMake package.
cmake=$(XDG_CACHE_HOME=$work/cache "$bin/enzyme-cc" --enzyme-print-cmake-dir)
cp -R "${cmake%/cmake/Enzyme}" "$root/usr/lib"
"$source/scripts/install-docs.sh" "$doc"
install -m 644 "$source/LICENSE-MIT" "$doc/copyright"
# Where the example in Rust looks for the crate.
ln -s ../../../../lib/enzyme-cc/rust "$doc/integration/rust"

version=$("$bin/enzyme-cc" --enzyme-no-config --version | sed -n 's/^enzyme-cc //p')
llvm=$(sed -n 's/^version = //p' "$source/toolchain.toml")
architecture=$(dpkg --print-architecture)
# dpkg-shlibdeps insists on a source package's control file.
: >"$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps --warnings=0 -O "$bin/enzyme-cc" "$bin/enzyme-cc-engine")

cat >"$root/DEBIAN/control" <<END
Package: enzyme-cc
Version: ${version:?the driver did not give its version}
Architecture: $architecture
Maintainer: ${MAINTAINER:-The enzyme-cc authors <enzyme-cc@localhost>}
Installed-Size: $(($(find "$root/usr" -type f -exec cat {} + | wc -c) / 1024))
Depends: ${libraries#shlibs:Depends=}, clang-$llvm, lld-$llvm, llvm-$llvm
Suggests: flang-$llvm
Section: devel
Priority: optional
Description: C, C++, CUDA, Fortran and Rust compiler with automatic differentiation
 A drop-in for clang and clang++ that turns calls of __enzyme_autodiff and
 __enzyme_fwddiff into exact derivatives, across files and libraries.
 cargo enzyme does the same for stable Rust.
END
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$root/DEBIAN/md5sums"

SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$source" log -1 --format=%ct 2>/dev/null || echo 0)}
export SOURCE_DATE_EPOCH
find "$root" -exec touch -h -d "@$SOURCE_DATE_EPOCH" {} +
dpkg-deb --root-owner-group -Zxz --build "$root" "$work/package.deb" >/dev/null
package=$2/enzyme-cc_${version}_$architecture.deb
mv "$work/package.deb" "$package"
echo "$package"
