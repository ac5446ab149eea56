#!/bin/sh
# Copies the manual, and all that it links to, into a folder. Each file keeps its path in the repository, so the links work.
# Usage: install-docs.sh FOLDER
set -eu

[ $# -eq 1 ] || {
    echo "usage: $0 FOLDER" >&2
    exit 2
}
source=$(cd "$(dirname "$0")/.." && pwd)

install -d "$1/docs" "$1/integration/python"
install -m 644 "$source/README.md" "$source/CHANGELOG.md" "$source"/LICENSE-* "$source/toolchain.toml" "$1"
install -m 644 "$source"/docs/* "$1/docs"
cp -R "$source/integration/examples" "$1/integration"
cp -R "$source/integration/python/examples" "$1/integration/python"
# Where Debian's users look for examples.
ln -sfn integration/examples "$1/examples"
