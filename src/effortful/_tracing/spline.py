"""Reading between a grid's values with a continuous gradient, for traced values and arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from effortful._jit import Floats
from effortful._tracing.graph import Table


class Splines:
    """For each of several grids of values, the quadratic B-spline that has them as coefficients.

    It never overshoots, even beside a jump, and misses a smooth function by an eighth of its second
    difference. It is exact along the grid's edges, and keeps their values beyond them.
    """

    def __init__(self, grids: Floats) -> None:
        self._sizes = grids.shape[1:]
        margins = [(0, 0), *[(1, 1)] * len(self._sizes)]
        padded = np.pad(grids, margins, "reflect", reflect_type="odd")
        self._strides = [int(np.prod(padded.shape[axis + 1 :])) for axis in range(padded.ndim)]
        self._coefficients = Table(padded)

    def __call__(self, grid: Any, *positions: Any) -> Any:
        """Positions are counted in steps from the grid's first value."""
        corner, weights = grid * self._strides[0], []
        for position, size, stride in zip(positions, self._sizes, self._strides[1:], strict=True):
            inside = np.clip(position, 0, size - 1)
            node = np.floor(inside + 0.5)
            x = inside - node
            corner = corner + stride * node
            weights.append((0.5 * (0.5 - x) ** 2, 0.75 - x * x, 0.5 * (0.5 + x) ** 2))
        return self._sum(corner, 0, weights)

    def _sum(self, corner: Any, offset: int, weights: Sequence[tuple[Any, ...]]) -> Any:
        """Over the three nearest coefficients along each axis that remains."""
        if not weights:
            return self._coefficients[corner + offset]
        stride = self._strides[-len(weights)]
        return sum(
            weight * self._sum(corner, offset + k * stride, weights[1:])
            for k, weight in enumerate(weights[0])
        )
