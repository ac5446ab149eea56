"""One function of autograd's stands for all kernels. Its backward pass is the same function, on an adjoint kernel."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .functions import Function, single
from .kernels import Kernel


def run(kernel: Kernel, tensors: Sequence[Any]) -> tuple[Any, ...]:
    arrays = [it.detach().resolve_conj().resolve_neg().contiguous().numpy() for it in tensors]
    return tuple(
        torch.from_numpy(it) for it in kernel.run([it if it.flags.c_contiguous else it.copy() for it in arrays])
    )


class Call(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    @staticmethod
    def forward(context: Any, kernel: Kernel, active: tuple[int, ...], *inputs: Any) -> tuple[Any, ...]:
        context.kernel, context.active, count = kernel, active, len(kernel.outputs)
        context.save_for_backward(*inputs)
        varying = [kernel.outputs[index] for index in kernel.varying]
        # One number's gradient comes with its value, so the function runs once.
        is_number = [(it.like is None or inputs[it.like].numel() == 1, it.dtype.kind) for it in varying] == [
            (True, "f")
        ]
        outputs = run(kernel.adjoint(active, kernel.varying[0]) if active and is_number else kernel, inputs)
        context.gradients = outputs[count:]
        context.mark_non_differentiable(*(outputs[index] for index in range(count) if index not in kernel.varying))
        return outputs[:count]

    @staticmethod
    def backward(context: Any, *seeds: Any) -> tuple[Any, ...]:
        kernel, active = context.kernel, context.active
        seeds = tuple(seeds[index] for index in kernel.varying)
        if context.gradients and not torch.is_grad_enabled():
            gradients = [seeds[0].reshape(()) * gradient for gradient in context.gradients]
        else:
            gradients = list(apply(kernel.adjoint(active), [*context.saved_tensors, *seeds])[len(kernel.outputs) :])
        found = dict(zip(active, gradients, strict=True))
        return None, None, *(found.get(index) for index in range(len(kernel.inputs)))


def apply(kernel: Kernel, inputs: Sequence[Any]) -> tuple[Any, ...]:
    active = tuple(index for index, it in enumerate(inputs) if it.requires_grad and torch.is_grad_enabled())
    return tuple(Call.apply(kernel, active, *inputs))  # type: ignore[no-untyped-call, unused-ignore]


def operation(function: Function) -> Callable[..., Any]:
    def laid_out(tensor: Any) -> Any:
        return tensor.permute(tuple(reversed(range(tensor.ndim)))) if function.order == "F" else tensor

    def evaluate(*arguments: Any) -> Any:
        inputs = []
        for parameter, value in zip(function.parameters, function.completed(arguments, np.zeros), strict=True):
            if isinstance(value, torch.Tensor):
                function.check(parameter, torch.empty(0, dtype=value.dtype).numpy().dtype.kind, value.shape)
                tensor = value.to(getattr(torch, parameter.dtype.name))
            else:
                tensor = torch.tensor(function.converted(parameter, value))
            inputs.append(laid_out(tensor))
        return single([laid_out(output) for output in apply(function.kernel, inputs)])

    return evaluate
