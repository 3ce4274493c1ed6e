"""A 3x3 convolution by Winograd's F(4x4, 3x3), for training in float32 on a CPU (Lavin and Gray 2016).

It needs a quarter of the multiplications of a direct convolution and gives the same result within rounding.
Feature maps are laid out [H, W, N, C], so that every transform is one matrix product.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor

_INPUT = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_KERNEL = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]  # over 24
_OUTPUT = [[1, 0, 0, 0], [1, 1, 1, 1], [1, -1, 1, -1], [1, 2, 4, 8], [1, -2, 4, -8], [0, 0, 0, 1]]


def convolve(maps: Tensor, weight: Tensor) -> Tensor:
    """Square maps [S, S, N, C] and a kernel [C', C, 3, 3] -> [S, S, N, C'], with padding 1."""
    kernel = torch.tensor(_KERNEL) / 24
    spectrum = torch.kron(kernel, kernel) @ weight.permute(3, 2, 1, 0).reshape(9, -1)
    return _Convolution.apply(maps, spectrum.view(36, weight.shape[1], weight.shape[0]))


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, spectrum: Tensor) -> Tensor:
        into, out_of = _transforms(len(maps))
        tiles = _to_tiles(maps, into)
        context.save_for_backward(tiles, spectrum)
        return _from_tiles(torch.bmm(tiles, spectrum), out_of)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        tiles, spectrum = context.saved_tensors
        into, out_of = _transforms(len(gradient))
        gradient = _to_tiles(gradient, out_of)
        return _from_tiles(torch.bmm(gradient, spectrum.mT), into), torch.bmm(tiles.mT, gradient)


@cache
def _transforms(side: int) -> tuple[Tensor, Tensor]:
    """Return the input and output transforms of all tiles along one axis, each [6 * tiles, side]."""
    tiles = -(-side // 4)
    into, out_of = torch.zeros(2, 6, tiles, 4 * tiles + 2)
    for tile in range(tiles):
        into[:, tile, 4 * tile : 4 * tile + 6] = torch.tensor(_INPUT)
        out_of[:, tile, 4 * tile + 1 : 4 * tile + 5] = torch.tensor(_OUTPUT)
    return into.flatten(0, 1)[:, 1 : side + 1].clone(), out_of.flatten(0, 1)[:, 1 : side + 1].clone()


def _to_tiles(maps: Tensor, transform: Tensor) -> Tensor:
    """[S, S, N, C] -> [36, tiles² N, C]"""
    side, channels = len(maps), maps.shape[3]
    half = torch.bmm(transform.expand(side, -1, -1), maps.reshape(side, side, -1))
    return torch.bmm(transform.expand(6, -1, -1), half.view(side, 6, -1).transpose(0, 1)).view(36, -1, channels)


def _from_tiles(tiles: Tensor, transform: Tensor) -> Tensor:
    """The adjoint of `_to_tiles`."""
    count, side = transform.shape
    rows = tiles.view(6, count, -1)
    half = tiles.new_empty(side, 6, rows.shape[2])
    for index in range(6):
        torch.mm(transform.T, rows[index], out=half[:, index])
    maps = torch.bmm(transform.T.expand(side, -1, -1), half.view(side, count, -1))
    return maps.view(side, side, -1, tiles.shape[2])
