"""Runs enzyme-cc, and keeps what it builds in a cache whose names come from contents."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

FORTRAN = {".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08"}
BINARIES = {".o", ".a"}


class CompileError(Exception):
    """The compiler has failed. The message is all that it has printed."""


def find() -> Path:
    found = shutil.which("enzyme-cc")
    if found is None:
        raise FileNotFoundError(
            "enzyme-cc is not on PATH; run `make` in its checkout and add target/release to PATH, "
            "or install it as docs/install.md says"
        )
    return Path(found)


def run(*arguments: str | Path) -> str:
    done = subprocess.run([find(), *arguments], capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise CompileError(done.stderr.strip())
    return done.stdout


def digest(*parts: str | bytes) -> str:
    hashes = (hashlib.sha256(os.fsencode(part)).digest() for part in parts)
    return hashlib.sha256(b"".join(hashes)).hexdigest()[:32]


def cache() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "enzyme-cc" / "python-1"
    folder.mkdir(parents=True, exist_ok=True)
    return folder.absolute()


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The file of this name, which `make` writes unless it exists. It appears whole, or not at all."""
    path = cache() / name
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=cache()) as folder:
            make(Path(folder) / name)
            os.replace(Path(folder) / name, path)
    return path


def stored(text: str, suffix: str) -> Path:
    return cached(digest(text) + suffix, lambda path: path.write_text(text, encoding="utf-8"))


def circumstances(flags: Sequence[str], sources: Iterable[Path]) -> str:
    """All but the files that decides what a build gives."""
    tools = (find(), find().resolve().with_name("enzyme-cc-engine"))
    stamps = [f"{tool.stat().st_size} {tool.stat().st_mtime_ns}" for tool in tools]
    return digest(*stamps, *flags, run("--enzyme-print-config", *flags, *sources))


def prerequisites(rule: str) -> list[str]:
    """The files in one of make's rules."""
    words = re.findall(r"(?:\\.|\S)+", rule.replace("\\\n", " ").partition(": ")[2])
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


def contents(paths: Iterable[str]) -> str:
    return digest(*(Path(path).read_bytes() if Path(path).exists() else "" for path in paths))


def link(sources: Sequence[Path], flags: Sequence[str], folder: Path) -> list[str]:
    """Builds `library.so` in the folder, and returns the files that it depends on."""
    inputs: list[str | Path] = []
    read = [str(source) for source in sources]
    for number, source in enumerate(sources):
        if source.suffix in BINARIES:
            inputs += ["-Wl,--whole-archive", source, "-Wl,--no-whole-archive"]
            continue
        output = folder / f"{number}.o"
        own = ["-J", folder] if source.suffix.lower() in FORTRAN else ["-fno-math-errno"]
        compiling = [flag for flag in flags if not re.search(r"^-(l|L|Wl,)|\.so(\.|$)", flag)]
        run("-O3", "-g", "-fPIC", *own, *compiling, "-MD", "-c", source, "-o", output)
        rule = os.fsdecode(output.with_suffix(".d").read_bytes())
        read += [os.path.abspath(path) for path in prerequisites(rule) if not path.startswith(str(folder))]
        inputs.append(output)
    run("-shared", "-Wl,-z,defs", *inputs, *flags, "-lm", "-o", folder / "library.so")
    return read


def build(sources: Sequence[Path], flags: Sequence[str]) -> Path:
    """A shared library of the sources. A manifest lists the files that the latest such build has read."""
    key = digest(circumstances(flags, [it for it in sources if it.suffix not in BINARIES]), *map(str, sources))
    manifest = cache() / f"{key}.json"
    if manifest.exists():
        library = cache() / f"{digest(key, contents(json.loads(manifest.read_bytes())))}.so"
        if library.exists():
            return library
    with tempfile.TemporaryDirectory(dir=cache()) as name:
        folder = Path(name)
        read = link(sources, flags, folder)
        library = cached(f"{digest(key, contents(read))}.so", (folder / "library.so").rename)
        (folder / "manifest").write_text(json.dumps(read))
        os.replace(folder / "manifest", manifest)
    return library


def signatures(library: Path) -> list[dict[str, Any]]:
    described = json.loads(run("--enzyme-print-signatures", library))
    if described["format"] != 1:
        raise CompileError("this package is older than enzyme-cc; install both from one checkout")
    return list(described["functions"])
