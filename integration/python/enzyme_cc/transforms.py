"""Derivatives on NumPy's arrays, with the names and the conventions of JAX's.

They never change their arguments. A function's outputs are its result, and then the arrays that it writes, as far
as they hold floats.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .functions import Function, single
from .kernels import Array, Kernel

Argnums = int | Sequence[int]


def chosen(function: Function, argnums: Argnums) -> tuple[int, ...]:
    """The parameters that the numbers stand for."""
    if not isinstance(function, Function):
        raise TypeError(f"{function!r} does not come from `enzyme_cc.compile`")
    numbers = (argnums,) if isinstance(argnums, int) else argnums
    if any(not -len(function.given) <= number < len(function.given) for number in numbers):
        raise ValueError(f"{function!r} has no argument for argnums={argnums}")
    active = tuple(function.given[number] for number in numbers)
    if len(set(active)) < len(active):
        raise ValueError(f"argnums={argnums} names an argument twice")
    for index in active:
        if not function.kernel.inputs[index].is_float:
            raise TypeError(
                f"`{function.parameters[index].name}` of {function!r} holds integers, which have no derivative"
            )
    return active


def as_asked(values: Sequence[Any], argnums: Argnums) -> Any:
    return values[0] if isinstance(argnums, int) else tuple(values)


def with_floats(function: Function) -> tuple[int, ...]:
    return tuple(index for index in function.given if function.kernel.inputs[index].is_float)


def like(model: Array, value: Any) -> Array:
    """A tangent or a seed, laid out as its primal is."""
    if np.shape(value) != model.shape:
        raise ValueError(f"a derivative has the shape {np.shape(value)}, and its primal {model.shape}")
    array = np.empty_like(model)
    np.copyto(array, value)
    return array


def conjugate(array: Array) -> Array:
    """The compiler takes a complex number for two real ones. JAX's cotangents are the conjugates of such adjoints."""
    return np.conjugate(array, out=array) if array.dtype.kind == "c" else array


def gradient_kernel(function: Function, active: tuple[int, ...]) -> tuple[Kernel, int]:
    """Also returns which output it differentiates: the result, or else the only one."""
    kernel = function.kernel
    outputs = (
        kernel.varying[:1] if kernel.varying and kernel.outputs[kernel.varying[0]].like is None else kernel.varying
    )
    if len(outputs) != 1 or kernel.outputs[outputs[0]].dtype.kind != "f":
        raise TypeError(f"{function!r} has not one real output; use `jacobian` or `vjp`")
    return kernel.adjoint(active, outputs[0]), outputs[0]


def expect_number(function: Function, value: Array) -> None:
    if value.size != 1:
        raise TypeError(f"the output of {function!r} has the shape {value.shape}; use `jacobian` or `vjp`")


def value_and_grad(function: Function, argnums: Argnums = 0) -> Callable[..., tuple[Any, Any]]:
    """Gives the one real output, and its gradient."""
    kernel, output = gradient_kernel(function, chosen(function, argnums))
    first = len(function.kernel.outputs)

    def evaluate(*arguments: Any) -> tuple[Any, Any]:
        outputs = kernel.run(function.arrays(arguments))
        if (value := outputs[output]).ndim:
            expect_number(function, value)
            value = value.reshape(())
        if isinstance(argnums, int):
            return value[()], conjugate(outputs[first])[()]
        return value[()], tuple(conjugate(it)[()] for it in outputs[first:])

    return evaluate


def grad(function: Function, argnums: Argnums = 0) -> Callable[..., Any]:
    """Gives the gradient of the one real output."""
    evaluate = value_and_grad(function, argnums)
    return lambda *arguments: evaluate(*arguments)[1]


def jvp(function: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    """The outputs and their tangents. The tangent of an integer is ignored, and `None` stands for zero."""
    chosen(function, ())
    if len(tangents) != len(primals):
        raise TypeError(f"there are {len(primals)} primals and {len(tangents)} tangents")
    arrays, kernel, given = function.arrays(primals), function.kernel, dict(zip(function.given, tangents, strict=False))
    active = tuple(index for index in with_floats(function) if given[index] is not None)
    outputs = kernel.tangent(active).run(arrays + [like(arrays[index], given[index]) for index in active])
    return single([outputs[it][()] for it in kernel.varying]), single([it[()] for it in outputs[len(kernel.outputs) :]])


def vjp(function: Function, *primals: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """The outputs, and a function from their cotangents to those of the arguments. An integer's is `None`."""
    chosen(function, ())
    arrays, kernel, active = [it.copy("K") for it in function.arrays(primals)], function.kernel, with_floats(function)
    outputs = kernel.run(arrays)

    def pull_back(cotangents: Any) -> tuple[Any, ...]:
        pairs = zip(kernel.varying, [cotangents] if len(kernel.varying) == 1 else cotangents, strict=True)
        seeds = [conjugate(like(outputs[index], cotangent)) for index, cotangent in pairs]
        found = dict(zip(active, kernel.adjoint(active).run(arrays + seeds)[len(outputs) :], strict=True))
        return tuple(conjugate(found[index])[()] if index in found else None for index in function.given)

    return single([outputs[index][()] for index in kernel.varying]), pull_back


def blocks(
    kernel: Kernel, arrays: list[Array], outputs: Sequence[int], active: tuple[int, ...], is_forward: bool
) -> list[list[Array]]:
    """The Jacobian of each of these outputs by each active input, from one sweep for each column or for each row."""
    ports = kernel.outputs
    values = {
        it: np.zeros((), ports[it].dtype) if (place := ports[it].like) is None else np.zeros_like(arrays[place])
        for it in kernel.varying
    }
    inputs = {index: np.zeros_like(arrays[index]) for index in active}
    if any(it.dtype.kind == "c" for it in (*values.values(), *inputs.values())):
        raise TypeError("a Jacobian needs real inputs and outputs; use `jvp` or `vjp`")
    found = {
        (it, by): np.empty(values[it].shape + inputs[by].shape, values[it].dtype) for it in outputs for by in active
    }
    sweep, units = (kernel.tangent(active), inputs) if is_forward else (kernel.adjoint(active), values)
    for source in active if is_forward else outputs:
        for at in np.ndindex(units[source].shape):
            units[source][at] = 1
            results = sweep.run(arrays + list(units.values()))[len(ports) :]
            units[source][at] = 0
            for target, result in zip(kernel.varying if is_forward else active, results, strict=True):
                if not is_forward:
                    found[source, target][at] = result
                elif target in outputs:
                    found[target, source][(..., *at)] = result
    return [[found[it, by][()] for by in active] for it in outputs]


def jacobian(function: Function, argnums: Argnums = 0) -> Callable[..., Any]:
    """Gives the Jacobian of each output, with the output's axes and then the input's. It chooses its mode."""
    active, kernel = chosen(function, argnums), function.kernel

    def evaluate(*arguments: Any) -> Any:
        arrays = function.arrays(arguments)
        rows = sum(1 if (place := kernel.outputs[it].like) is None else arrays[place].size for it in kernel.varying)
        is_forward = sum(arrays[index].size for index in active) <= 2 * rows
        return single([as_asked(row, argnums) for row in blocks(kernel, arrays, kernel.varying, active, is_forward)])

    return evaluate


def hessian(function: Function, argnums: Argnums = 0) -> Callable[..., Any]:
    """Gives the Hessian of the one real output, by forward mode over its gradient."""
    active = chosen(function, argnums)
    kernel, output = gradient_kernel(function, active)
    gradients = range(len(function.kernel.outputs), len(kernel.outputs))

    def evaluate(*arguments: Any) -> Any:
        arrays = function.arrays(arguments)
        if (place := kernel.outputs[output].like) is not None:
            expect_number(function, arrays[place])
        return as_asked([as_asked(row, argnums) for row in blocks(kernel, arrays, gradients, active, True)], argnums)

    return evaluate
