"""Compiled functions, and the checks of their arguments."""

import copy
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from . import driver
from .kernels import Array, Home, Kernel, Parameter

Shape = int | str | Sequence[int | str]
Source = str | os.PathLike[str]

# The kinds of NumPy's types that convert to each kind without a loss of meaning.
ACCEPTED = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


class Function:
    """A function of C, C++ or Fortran. A call gives its result, and writes to the arrays that it writes to."""

    def __init__(self, home: Home, signature: Mapping[str, Any]) -> None:
        self.__name__: str = signature["name"]
        self.order: Literal["C", "F"] = "F" if signature["is_fortran"] else "C"
        self.parameters = tuple(
            Parameter(it["name"] or f"argument {number}", np.dtype(it["element"]), it["passing"], it["is_written"])
            for number, it in enumerate(signature["parameters"], 1)
        )
        result = signature["result"] and np.dtype(signature["result"])
        self.in_place, self.kernel = (
            Kernel.around(home, signature["symbol"], result, self.parameters, it) for it in (False, True)
        )
        self.shapes: dict[int, list[Any]] = {}
        # The parameters for which the caller gives arguments.
        self.given = tuple(range(len(self.parameters)))

    def __repr__(self) -> str:
        return f"{self.__name__}({', '.join(self.parameters[index].name for index in self.given)})"

    def declare(
        self, shapes: Mapping[str, Shape] | None = None, outputs: Mapping[str, Shape] | None = None
    ) -> "Function":
        """The same function, with the shapes of some arrays. An extent may be a formula of the integer arguments.

        An array with less than its shape is refused. The `outputs` are no longer passed: they start as zeros, and are
        returned.
        """
        declared = copy.copy(self)
        declared.shapes = dict(self.shapes)
        names = [parameter.name for parameter in self.parameters]
        for name, shape in {**(shapes or {}), **(outputs or {})}.items():
            if name not in names:
                raise ValueError(f"{self!r} has no parameter `{name}`")
            index = names.index(name)
            extents = [shape] if isinstance(shape, int | str) else shape
            declared.shapes[index] = [eval(f"lambda {', '.join(self.integers.values())}: {it}") for it in extents]
            if name in (outputs or {}):
                if not self.parameters[index].is_written:
                    raise ValueError(f"{self!r} does not write to `{name}`")
                declared.given = tuple(other for other in declared.given if other != index)
        return declared

    @property
    def integers(self) -> dict[int, str]:
        """The names that a shape may use."""
        named = ((index, it) for index, it in enumerate(self.parameters) if it.name.isidentifier())
        return {index: it.name for index, it in named if it.is_scalar and it.dtype.kind in "iu" and not it.is_written}

    def completed(self, arguments: Sequence[Any], zeros: Any) -> list[Any]:
        """Checks the declared shapes, and adds the outputs, which `zeros` makes of a shape and a type."""
        if len(arguments) != len(self.given):
            raise TypeError(f"{self!r} takes {len(self.given)} arguments, not {len(arguments)}")
        if not self.shapes:
            return list(arguments)
        found = dict(zip(self.given, arguments, strict=True))
        integers = [found[index] for index in self.integers]
        for index, extents in self.shapes.items():
            shape, parameter = tuple(int(extent(*integers)) for extent in extents), self.parameters[index]
            if index not in found:
                found[index] = zeros(shape, parameter.dtype)
            elif np.prod(given := np.shape(found[index])) < np.prod(shape) or 1 < len(given) != len(shape) > 1:
                raise ValueError(f"`{parameter.name}` of {self!r} needs the shape {shape}, and has {tuple(given)}")
        return [found[index] for index in range(len(self.parameters))]

    def check(self, parameter: Parameter, kind: str, shape: Sequence[int]) -> None:
        if kind not in ACCEPTED[parameter.dtype.kind]:
            raise TypeError(
                f"`{parameter.name}` of {self!r} takes {parameter.dtype}, and is given another kind of value"
            )
        if parameter.is_scalar and shape and tuple(shape) != (1,):
            raise ValueError(f"`{parameter.name}` of {self!r} is one number, and is given the shape {tuple(shape)}")

    def converted(self, parameter: Parameter, value: Any) -> Array:
        """The value itself, if it is an array that fits."""
        array = np.asarray(value)
        if array.dtype is not parameter.dtype or (array.ndim and parameter.is_scalar):
            self.check(parameter, array.dtype.kind if array.size else "b", array.shape)
            narrow = array.astype(parameter.dtype, copy=False)
            if parameter.dtype.kind in "iu" and (narrow != array).any():
                raise ValueError(f"`{parameter.name}` of {self!r} does not fit {parameter.dtype}")
            array = narrow
        flags = array.flags
        fits = flags.aligned and (flags.c_contiguous if self.order == "C" else flags.f_contiguous)
        return array if fits else array.copy(self.order)

    def arrays(self, arguments: Sequence[Any]) -> list[Array]:
        values = self.completed(arguments, lambda shape, dtype: np.zeros(shape, dtype, self.order))
        return [
            # Python's own numbers are common, and need fewer checks.
            np.array(value, it.dtype)
            if (type(value) is int and 0 <= value < 1 << 31 and it.dtype.itemsize >= 4)
            or (type(value) is float and it.dtype.kind == "f")
            else self.converted(it, value)
            for it, value in zip(self.parameters, values, strict=True)
        ]

    def __call__(self, *arguments: Any) -> Any:
        arrays = self.arrays(arguments)
        copied = []
        for index, value in zip(self.given, arguments, strict=True):
            parameter = self.parameters[index]
            if not parameter.is_written or (parameter.is_scalar and np.isscalar(value)):
                continue
            if not isinstance(value, np.ndarray) or value.dtype != parameter.dtype:
                raise TypeError(f"{self!r} writes to `{parameter.name}`, so that must be an array of {parameter.dtype}")
            if not value.flags.writeable:
                raise ValueError(f"{self!r} writes to `{parameter.name}`, which is read-only")
            if arrays[index] is not value:
                copied.append((value, arrays[index]))
        results = self.in_place.run(arrays)
        for value, array in copied:
            value[...] = array
        if len(self.given) < len(arrays):
            results += [array for index, array in enumerate(arrays) if index not in self.given]
        return single([result[()] for result in results]) if results else None


def single(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)


class Library:
    """Its attributes are the external functions of some sources. A qualified name or a symbol goes in brackets."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._signatures = [signature for library in home.libraries for signature in driver.signatures(library)]
        self._functions: dict[str, Function] = {}

    def __dir__(self) -> list[str]:
        return sorted({it["name"].rpartition("::")[2] for it in self._signatures})

    def __getitem__(self, name: str) -> Function:
        exact = [it for it in self._signatures if name in (it["name"], it["symbol"])]
        found = exact or [it for it in self._signatures if it["name"].endswith(f"::{name}")]
        if len(found) != 1:
            choices = ", ".join(it["symbol"] for it in found) or ", ".join(dir(self))
            raise KeyError(
                f"there {'are several functions' if found else 'is no function'} `{name}`; choose from: {choices}"
            )
        (signature,) = found
        if signature["obstacle"]:
            raise TypeError(f"cannot call `{name}` from Python: {signature['obstacle']}")
        return self._functions.setdefault(signature["symbol"], Function(self._home, signature))

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            self.__dict__[name] = function = self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None
        return function


def language_of(text: str) -> str:
    if re.search(r"^\s*end\s*(module|subroutine|function)?\s*\w*\s*$", text, re.I | re.M):
        return "f90"
    return (
        "cpp"
        if re.search(
            r'::|extern\s*"C"|\b(template|namespace|class)\b|#\s*include\s*<\w+>|&\s*\w+\s*[,)].*\)?\s*\{', text
        )
        else "c"
    )


def compile(sources: Source | Iterable[Source], flags: Iterable[str] = (), language: str | None = None) -> Library:
    """Builds sources, objects and libraries, or source text, into a library.

    Objects and libraries must come from enzyme-cc, with `-g -fPIC`. `language` is the suffix that a file of the text
    would have, such as `c`, `cpp` or `f90`.
    """
    flags = tuple(flags.split() if isinstance(flags, str) else flags)
    paths = []
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        if isinstance(source, str) and not os.path.isfile(source) and re.search(r"[\n{;]", source):
            source = driver.stored(source, f".{language or language_of(source)}")
        paths.append(Path(source).resolve(strict=True))
    shared = [path for path in paths if ".so" in path.suffixes]
    others = [path for path in paths if path not in shared]
    linked = (*flags, *(word for path in shared for word in (str(path), f"-Wl,-rpath,{path.parent}")))
    libraries = [driver.build(others, linked)] if others else []
    # What only one language's front end takes must not reach the kernels, which are in C.
    common = [
        flag for flag in flags if re.match(r"-(O|g|m|l|L|W[lp],|-enzyme|fopenmp|fsanitize|ffast-math|pthread)", flag)
    ]
    return Library(Home((*libraries, *shared), tuple(common)))
