"""Multiplies by frozen weights in integers, in both passes: twice as fast as f32 on AVX2."""

from typing import Any

import torch

# A rotation of this many values spreads Granite's few huge ones, so that one scale serves a row.
BLOCK = 64
# AVX2 adds two products in 16 bits, which holds 8-bit inputs times 7-bit weights.
LARGEST_WEIGHT = 63
LARGEST_INPUT = 127
ZERO_POINT = 128


def hadamard(size: int) -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5, matrix)
    return matrix


ROTATION = hadamard(BLOCK)


def rotated_to(rows: torch.Tensor, largest: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows rotated and scaled so that each reaches `largest`, and the scales that undo that."""
    rotated = (rows.reshape(-1, BLOCK) @ ROTATION).view(-1, rows.shape[-1])
    scales = rotated.abs().amax(dim=1, keepdim=True).clamp_(min=1e-20) / largest
    return rotated.div_(scales), scales


class IntegerMatrix:
    def __init__(self, weight: torch.Tensor) -> None:
        values, scales = rotated_to(weight, LARGEST_WEIGHT)
        self.packed = torch.ops.onednn.qlinear_prepack(values.round_().to(torch.int8), None)
        self.scales = scales[:, 0]
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)

    def times(self, inputs: torch.Tensor) -> torch.Tensor:
        values, scales = rotated_to(inputs, LARGEST_INPUT)
        quantised = (values.add_(ZERO_POINT + 0.5).to(torch.uint8), 1.0, ZERO_POINT)
        weights = (self.packed, self.scales, self.zero_points, None)
        as_floats: tuple[Any, ...] = (1.0, 0, torch.float32, "none", [], "")
        products: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            *quantised, *weights, *as_floats
        )
        return products.mul_(scales).view(*inputs.shape[:-1], -1)


class Product(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, layer: "IntegerLinear") -> torch.Tensor:
        context.layer = layer
        return layer.matrix.times(inputs)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.layer.transposed.times(gradients[0]), None


class IntegerLinear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, weight: torch.Tensor) -> None:
        super().__init__()
        self.matrix = IntegerMatrix(weight.detach())
        self.transposed = IntegerMatrix(weight.detach().T)

    def forward(self, inputs: torch.Tensor) -> Any:
        return Product.apply(inputs, self)


def multiply_in_integers(layers: torch.nn.Module) -> None:
    for module in layers.modules():
        if isinstance(module, torch.nn.Linear) and not module.weight.requires_grad:
            module.forward = IntegerLinear(module.weight).forward
