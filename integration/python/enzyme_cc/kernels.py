"""A kernel is a C function without side effects on its arguments: it reads some arrays, and fills others.

The first kernel wraps the user's function. A derivative of a kernel is a kernel too, with one request in it, so
derivatives of any order are made alike. Each is built when it is first run.
"""

import ctypes
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import driver

Array = NDArray[Any]

C_TYPES = {
    "bool": "_Bool",
    "float32": "float",
    "float64": "double",
    np.dtype(np.longdouble).name: "long double",
    "complex64": "_Complex float",
    "complex128": "_Complex double",
} | {f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)}

# As ISO_Fortran_binding.h numbers them.
FORTRAN_TYPES = {"int8": 7, "int16": 8, "int32": 9, "int64": 10, "float32": 27, "float64": 28}
FORTRAN_TYPES |= {"complex64": 34, "complex128": 35}


class DerivativeError(RuntimeError):
    """A derivative has stopped, since it could not have been right. The message names the line."""


@dataclass(frozen=True)
class Port:
    """An array that a kernel reads or fills."""

    dtype: np.dtype[Any]
    # It has the shape of this argument of the user's function, or else is one number.
    like: int | None

    @property
    def is_float(self) -> bool:
        return self.dtype.kind in "fc"

    @property
    def c_type(self) -> str:
        return C_TYPES[self.dtype.name]

    @property
    def count(self) -> str:
        return "1" if self.like is None else f"counts[{self.like}]"

    def fill(self, name: str, value: str) -> str:
        return f"for (int64_t i = 0; i < {self.count}; i++) {name}[i] = {value};"


@dataclass(frozen=True)
class Parameter:
    name: str
    dtype: np.dtype[Any]
    passing: Literal["value", "reference", "array", "descriptor"]
    is_written: bool

    @property
    def is_scalar(self) -> bool:
        return self.passing in ("value", "reference")

    def passed(self, pointer: str, index: int) -> str:
        size = self.dtype.itemsize
        if self.passing == "descriptor":
            kind = FORTRAN_TYPES[self.dtype.name]
            return f"&(Descriptor){{{pointer}, {size}, 20240719, 1, {kind}, 0, 0, 1, counts[{index}], {size}}}"
        return f"*{pointer}" if self.passing == "value" else pointer


@dataclass(frozen=True)
class Home:
    """Where the user's function is, and how it was built."""

    libraries: tuple[Path, ...]
    flags: tuple[str, ...]


@dataclass(eq=False)
class Kernel:
    home: Home
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    body: str
    # The C text that the body needs before it, and the number of kernels in that.
    prelude: str
    depth: int = 0
    # If it is a tangent: of which kernel, and by which of its inputs.
    origin: "tuple[Kernel, tuple[int, ...]] | None" = None
    derived: "dict[object, Kernel]" = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @staticmethod
    def around(
        home: Home, symbol: str, result: np.dtype[Any] | None, parameters: Sequence[Parameter], copies: bool
    ) -> "Kernel":
        """The outputs are the result, and with `copies` what the function writes. Else it writes to its inputs."""
        inputs = tuple(Port(it.dtype, index) for index, it in enumerate(parameters))
        outputs = [] if result is None else [Port(result, None)]
        lines, arguments = [], []
        for index, parameter in enumerate(parameters):
            pointer = f"in{index}"
            if copies and parameter.is_written:
                pointer = f"out{len(outputs)}"
                outputs.append(inputs[index])
                lines.append(inputs[index].fill(pointer, f"in{index}[i]"))
            arguments.append(parameter.passed(pointer, index))
        lines.append(f"{'' if result is None else '*out0 = '}function({', '.join(arguments)});")
        types = [C_TYPES[it.dtype.name] if it.passing == "value" else "const void *" for it in parameters]
        returned = "void" if result is None else C_TYPES[result.name]
        prelude = f'{returned} function({", ".join(types) or "void"}) __asm__("{symbol}");\n'
        return Kernel(home, inputs, tuple(outputs), "\n  ".join(lines), prelude)

    @property
    def text(self) -> str:
        ports = [f", const {port.c_type} *in{index}" for index, port in enumerate(self.inputs)]
        ports += [f", {port.c_type} *out{index}" for index, port in enumerate(self.outputs)]
        head = f"static void kernel{self.depth}(const int64_t *counts{''.join(ports)})"
        return f"{self.prelude}{head} {{\n  {self.body}\n}}\n"

    @cached_property
    def varying(self) -> tuple[int, ...]:
        """The outputs that have derivatives."""
        return tuple(index for index, port in enumerate(self.outputs) if port.is_float)

    def request(self, entry: str, shadows: dict[str, str]) -> str:
        names = [f"in{index}" for index in range(len(self.inputs))] + [
            f"out{index}" for index in range(len(self.outputs))
        ]
        arguments = [f"enzyme_dup, {it}, {shadows[it]}" if it in shadows else f"enzyme_const, {it}" for it in names]
        return f"{entry}(kernel{self.depth}, enzyme_const, counts, {', '.join(arguments)});"

    def extended(self, key: object, inputs: Sequence[Port], outputs: Sequence[Port], lines: Sequence[str]) -> "Kernel":
        ports = (self.inputs + tuple(inputs), self.outputs + tuple(outputs))
        return self.derived.setdefault(key, Kernel(self.home, *ports, "\n  ".join(lines), self.text, self.depth + 1))

    def tangent(self, active: tuple[int, ...]) -> "Kernel":
        """Also reads a tangent for each active input, and fills one for each varying output."""
        if (key := ("tangent", active)) in self.derived:
            return self.derived[key]
        shadows = {f"in{index}": f"in{place}" for place, index in enumerate(active, len(self.inputs))}
        shadows |= {f"out{index}": f"out{place}" for place, index in enumerate(self.varying, len(self.outputs))}
        lines = [self.outputs[index].fill(shadows[f"out{index}"], "0") for index in self.varying]
        lines.append(self.request("__enzyme_fwddiff", shadows))
        kernel = self.extended(
            key, [self.inputs[it] for it in active], [self.outputs[it] for it in self.varying], lines
        )
        kernel.origin = (self, active)
        return kernel

    def adjoint(self, active: tuple[int, ...], only: int | None = None) -> "Kernel":
        """Also reads a seed for each varying output, and fills a gradient for each active input.

        With `only`, it reads no seeds: that output has the seed one, and the others zero.
        """
        if (key := ("adjoint", active, only)) in self.derived:
            return self.derived[key]
        shadows = {f"in{index}": f"out{place}" for place, index in enumerate(active, len(self.outputs))}
        lines = [self.inputs[index].fill(shadows[f"in{index}"], "0") for index in active]
        for place, index in enumerate(self.varying, len(self.inputs)):
            port = self.outputs[index]
            seed = shadows[f"out{index}"] = f"seed{index}"
            lines.append(f"{port.c_type} *{seed} = malloc({port.count} * sizeof *{seed});")
            lines.append(port.fill(seed, f"in{place}[i]" if only is None else str(int(index == only))))
        lines.append(self.request("__enzyme_autodiff", shadows))
        lines += [f"free(seed{index});" for index in self.varying]
        seeds = [self.outputs[index] for index in self.varying if only is None]
        return self.extended(key, seeds, [self.inputs[index] for index in active], lines)

    def build(self, path: Path) -> None:
        source = driver.stored(self.source, ".c")
        rpaths = [f"-Wl,-rpath,{library.parent}" for library in self.home.libraries]
        driver.run(
            "-O3",
            "-fPIC",
            "-shared",
            "-fno-math-errno",
            source,
            *self.home.flags,
            *self.home.libraries,
            *rpaths,
            "-lm",
            "-o",
            path,
        )

    @cached_property
    def source(self) -> str:
        count = len(self.inputs) + len(self.outputs)
        sizes = {"PORTS": count, "OBJECT_HEAD": object.__basicsize__, "TUPLE_HEAD": tuple.__basicsize__}
        head = "".join(f"#define {name} {size}\n" for name, size in sizes.items())
        call = f"kernel{self.depth}(counts{''.join(f', ports[{port}]' for port in range(count))});"
        entry = Path(__file__).with_name("entry.h").read_text()
        return f"{head}{entry}{self.text}static void run(void *const *ports, const int64_t *counts) {{ {call} }}\n"

    @cached_property
    def library(self) -> ctypes.CDLL:
        with self.lock:
            stamps = [f"{it} {it.stat().st_mtime_ns}" for it in self.home.libraries]
            name = driver.digest(self.source, driver.circumstances(self.home.flags, []), *stamps)
            # A function of the user's may share its name with one that the process has.
            return ctypes.CDLL(str(driver.cached(f"{name}.so", self.build)), os.RTLD_DEEPBIND)

    @cached_property
    def enter(self) -> Any:
        """Takes a tuple of all the ports, as contiguous arrays. It releases the GIL."""
        return ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("enter_with_arrays", self.library))

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        outputs = [np.empty((), it.dtype) if it.like is None else np.empty_like(inputs[it.like]) for it in self.outputs]
        if (reason := self.enter((*inputs, *outputs))) is not None:
            raise DerivativeError(reason.decode(errors="replace"))
        return outputs
