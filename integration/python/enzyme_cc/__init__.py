"""Derivatives of C, C++ and Fortran functions, made by the compiler enzyme-cc."""

from collections.abc import Callable
from typing import Any

from .driver import CompileError
from .functions import Function, Library, compile
from .kernels import DerivativeError
from .transforms import grad, hessian, jacobian, jvp, value_and_grad, vjp

__all__ = [
    "CompileError",
    "DerivativeError",
    "Function",
    "Library",
    "compile",
    "grad",
    "hessian",
    "jacobian",
    "jvp",
    "to_jax",
    "to_torch",
    "value_and_grad",
    "vjp",
]


def to_jax(function: Function) -> Callable[..., Any]:
    """The function as an operation of JAX's, which returns its outputs."""
    from .for_jax import operation

    return operation(function)


def to_torch(function: Function) -> Callable[..., Any]:
    """The function as an operation of PyTorch's, which returns its outputs."""
    from .for_torch import operation

    return operation(function)
