"""One primitive of JAX's stands for all kernels. Its derivatives are the same primitive, on derived kernels."""

import ctypes
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from . import driver
from .functions import Function, single
from .kernels import Kernel

# It gives the kernel's outputs from number `first` on.
call = Primitive("enzyme_cc")
call.multiple_results = True


@cache
def target() -> str:
    flags = ["-std=c++17", "-O1", "-w", "--enzyme-no-embed", f"-I{jax.ffi.include_dir()}"]
    handler = ctypes.CDLL(str(driver.build([Path(__file__).with_name("xla.cpp")], flags))).handler
    jax.ffi.register_ffi_target("enzyme_cc", jax.ffi.pycapsule(handler), platform="cpu")
    return "enzyme_cc"


def shapes(*inputs: Any, kernel: Kernel, first: int) -> list[Any]:
    ports = kernel.outputs[first:]
    return [jax.core.ShapedArray(() if it.like is None else inputs[it.like].shape, it.dtype) for it in ports]


def run(*inputs: Any, kernel: Kernel, first: int) -> list[Any]:
    outputs = [jax.ShapeDtypeStruct(it.shape, it.dtype) for it in shapes(*inputs, kernel=kernel, first=0)]
    entry = np.int64(ctypes.cast(kernel.library.enter, ctypes.c_void_p).value or 0)
    return list(jax.ffi.ffi_call(target(), outputs)(*inputs, entry=entry))[first:]


def bind(kernel: Kernel, inputs: Sequence[Any], first: int = 0) -> list[Any]:
    return list(call.bind(*inputs, kernel=kernel, first=first))


def zero_like(value: Any) -> Any:
    return ad.Zero(jax.typeof(value).to_tangent_aval())


def push_forward(
    inputs: Sequence[Any], tangents: Sequence[Any], kernel: Kernel, first: int
) -> tuple[list[Any], list[Any]]:
    active = tuple(index for index, it in enumerate(tangents) if not isinstance(it, ad.Zero))
    moving, count = [tangents[index] for index in active], len(kernel.outputs)
    varying = [shapes(*inputs, kernel=kernel, first=0)[index] for index in kernel.varying]
    if [(it.size, it.dtype.kind) for it in varying] == [(1, "f")]:
        # One number's gradient comes with its value, so the function runs once.
        outputs = bind(kernel.adjoint(active, kernel.varying[0]), inputs)
        terms = (jnp.sum(jnp.real(jnp.conj(slope) * it)) for slope, it in zip(outputs[count:], moving, strict=True))
        found = [jnp.reshape(jnp.asarray(sum(terms), varying[0].dtype), varying[0].shape)]
    else:
        outputs, found = bind(kernel, inputs), bind(kernel.tangent(active), [*inputs, *moving], count)
    of_outputs = dict(zip(kernel.varying, found, strict=True))
    return outputs[first:count], [
        of_outputs[it] if it in of_outputs else zero_like(outputs[it]) for it in range(first, count)
    ]


def pull_back(cotangents: Sequence[Any], *inputs: Any, kernel: Kernel, first: int) -> list[Any]:
    assert kernel.origin, "only a tangent is linear"
    origin, active = kernel.origin
    seeds = [jnp.conj(ad.instantiate_zeros(it)) for it in cotangents]
    count = len(origin.inputs)
    gradients = bind(origin.adjoint(active), [*inputs[:count], *seeds], first)
    pairs = zip(gradients, inputs[count:], strict=True)
    return [*[None] * count, *(jnp.conj(gradient) if ad.is_undefined_primal(it) else None for gradient, it in pairs)]


def map_over(
    inputs: Sequence[Any], axes: Sequence[int | None], kernel: Kernel, first: int
) -> tuple[list[Any], list[int]]:
    mapped = {index: jnp.moveaxis(inputs[index], axis, 0) for index, axis in enumerate(axes) if axis is not None}
    outputs = jax.lax.map(
        lambda one: bind(kernel, [one.get(index, it) for index, it in enumerate(inputs)], first), mapped
    )
    return outputs, [0] * len(outputs)


@cache
def compiled(kernel: Kernel, first: int) -> Any:
    return jax.jit(partial(run, kernel=kernel, first=first))


call.def_impl(lambda *inputs, kernel, first: compiled(kernel, first)(*inputs))
call.def_abstract_eval(shapes)
mlir.register_lowering(call, mlir.lower_fun(run, multiple_results=True))
ad.primitive_jvps[call] = push_forward
ad.primitive_transposes[call] = pull_back
batching.primitive_batchers[call] = map_over


def operation(function: Function) -> Callable[..., Any]:
    def laid_out(array: Any) -> Any:
        return array.T if function.order == "F" else array

    def apply(*arguments: Any) -> Any:
        for port in function.kernel.inputs + function.kernel.outputs:
            if jax.dtypes.canonicalize_dtype(port.dtype) != port.dtype:
                raise TypeError(f'{function!r} uses {port.dtype}; first call jax.config.update("jax_enable_x64", True)')
        inputs = []
        for parameter, value in zip(function.parameters, function.completed(arguments, jnp.zeros), strict=True):
            array = jnp.asarray(value)
            function.check(parameter, array.dtype.kind, array.shape)
            inputs.append(laid_out(array.astype(parameter.dtype)))
        return single([laid_out(output) for output in bind(function.kernel, inputs)])

    return apply
