"""A graph's linear layers, in float32 or in 8-bit integers."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import Linear

from fsqs_text.encoders.graph.writer import GraphWriter

_WEIGHT_LEVELS = 63  # without VNNI, a pair of products is summed in 16 bits, which weights of 8 bits would overflow
_LEAST_GELU = -0.17


class FloatLayers:
    """Linear layers as they are."""

    def __init__(self, graph: GraphWriter) -> None:
        self.graph = graph

    def apply(self, states: str, layers: list[Linear], after_gelu: bool = False) -> list[str]:
        """Add layers that all take `states` [tokens, width], and return their outputs."""
        return [self.graph.node("Gemm", states, layer.weight, layer.bias, transB=1) for layer in layers]


class Int8Layers:
    """Linear layers whose products are taken in integers.

    Each token is rounded on a scale of its own, so a text's vector doesn't depend on its batch. A few dimensions
    of a transformer's states are huge, and would leave no levels for the rest. So states are first centred, and
    part of each dimension's spread is moved into the weights, as in SmoothQuant (Xiao et al. 2023).
    """

    def __init__(self, graph: GraphWriter, inputs: Mapping[Linear, Tensor]) -> None:
        self.graph, self.inputs = graph, inputs

    def apply(self, states: str, layers: list[Linear], after_gelu: bool = False) -> list[str]:
        """Add layers that all take `states` [tokens, width], and return their outputs."""
        node, last = self.graph.node, np.array([1])
        spread, mean = torch.std_mean(self.inputs[layers[0]], 0)
        if after_gelu:  # hardly ever negative, and four times as wide, so a pass over them costs more than it gains
            centre, divisor, zero = torch.zeros_like(mean), torch.ones_like(mean), np.uint8(16)
            largest, least_step = node("ReduceMax", states, last), -_LEAST_GELU / 16
        else:
            sizes = torch.cat([layer.weight.detach() for layer in layers]).square().mean(0).sqrt()
            centre, divisor, zero = mean, (_floored(spread, 0.5) / _floored(sizes, 0.1)).sqrt(), np.uint8(128)
            states = node("Mul", node("Sub", states, centre), 1 / divisor)
            largest, least_step = node("ReduceMax", node("Abs", states), last), 1e-12
        steps = node("Max", node("Div", largest, np.float32(255 - zero)), np.float32(least_step))
        flat_steps = node("Squeeze", steps, last)
        rounded = node("QuantizeLinear", states, flat_steps, node("Expand", zero, node("Shape", flat_steps)), axis=0)
        outputs = []
        for layer in layers:
            exact = layer.weight.detach()
            weight_steps = (exact * divisor).abs().amax(1).clamp_min(1e-12) / _WEIGHT_LEVELS
            weights = (exact * divisor / weight_steps[:, None]).round()
            # The bias makes up for the centring, and for the rounded weights' error at the mean input.
            bias = layer.bias + exact @ mean - weight_steps * (weights @ ((mean - centre) / divisor))
            products = node(
                "MatMulIntegerToFloat", rounded, weights.T.to(torch.int8), np.float32(1), weight_steps, zero
            )
            outputs.append(node("Add", node("Mul", products, steps), bias))
        return outputs


def record_inputs(layers: Iterable[Linear], run: Callable[[], object]) -> dict[Linear, Tensor]:
    """Return what each layer is given, as [tokens, width], while `run` runs."""
    seen: dict[Linear, list[Tensor]] = {layer: [] for layer in layers}
    hooks = [
        layer.register_forward_pre_hook(lambda called, inputs: seen[called].append(inputs[0].flatten(0, -2)))
        for layer in seen
    ]
    run()
    for hook in hooks:
        hook.remove()
    return {layer: torch.cat(seen.pop(layer)) for layer in list(seen)}


def _floored(values: Tensor, share_of_median: float) -> Tensor:
    return values.clamp_min(share_of_median * values.median() + 1e-12)
