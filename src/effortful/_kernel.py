"""The contract between a model's compiled likelihood, called a kernel, and the code that calls it.

A kernel works in a buffer of rows, with a column for each trial. It reads ``TIME``, ``RESPONSE``
and its inputs. It writes the ``wanted`` probability as FACTOR·exp(EXPONENT), so that far tails do
not underflow, and beside each input the derivative of the log of that probability. Where FACTOR is
zero the derivatives mean nothing.

Callers know a kernel only by its address, so they are compiled once for all models.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from effortful._checks import shape_of
from effortful._elementary import log
from effortful._jit import Floats, callback, jit

#: With constant offsets the compiler can prove that rows do not overlap, which SIMD needs. The
#: length is no power of two, so that rows do not compete for cache sets.
ROW = 520
#: A kernel takes at most this many trials at once, and always a multiple of ``LANES``.
CHUNK, LANES = 512, 8

TIME, RESPONSE, FACTOR, EXPONENT, SCRATCH = (row * ROW for row in range(5))
#: Input j is at ``INPUTS + 2·j·ROW``, and its derivative is one row further.
INPUTS = 24 * ROW

#: What can be wanted: the response's density, or the chance of no response by ``TIME``.
DENSITY, SURVIVAL = 0, 1

#: Holding each keeps its machine code at its address.
_compiled: dict[tuple[str, str], Any] = {}


def address_of(function: Callable[..., None], buffers: int, variant: str) -> int:
    """Compile a function of some buffers and then two integers, for ``call``."""
    key = function.__qualname__, variant
    if key not in _compiled:
        signature = types.void(*[types.CPointer(types.float64)] * buffers, types.int64, types.int64)
        _compiled.setdefault(key, callback(function, signature, variant))
    return int(_compiled[key].address)


@dataclass(frozen=True)
class Kernel:
    address: int

    @classmethod
    def of(cls, function: Callable[[Floats, int, int], None], variant: str) -> "Kernel":
        """Compile ``function(work, length, wanted)``, once for each ``variant`` of its closure."""
        return cls(address_of(function, 1, variant))

    def evaluate(
        self, wanted: int, time: Floats, response: Floats, inputs: Sequence[Floats]
    ) -> tuple[Floats, Floats]:
        """The log probability, and its derivatives stacked along a first axis. All broadcast."""
        return _broadcast(self.address, wanted, [time, response, *inputs], len(inputs))

    def value(
        self, wanted: int, time: Floats, response: Floats, inputs: Sequence[Floats]
    ) -> Floats:
        return _broadcast(self.address, wanted, [time, response, *inputs], 0)[0]


@intrinsic  # type: ignore[untyped-decorator]
def call(_: Any, address: Any, *given: Any) -> Any:
    """In compiled code, run the function at ``address`` on its buffers and its two integers."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        from llvmlite import ir

        values = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.int64)
            for kind, value in zip(given, cgutils.unpack_tuple(builder, arguments[1]), strict=True)
        ]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), values)
        return context.get_dummy_value()

    return types.void(types.int64, types.StarArgTuple.from_types(given)), generate


@jit(inline=True)
def aligned(size: int) -> Floats:
    """An empty buffer that starts on a cache line, so that no SIMD load straddles two."""
    buffer = np.empty(size + LANES)
    first = -(np.int64(buffer.ctypes.data) // 8) % LANES
    return buffer[first : first + size]


@jit(inline=True)
def pad(work: Floats, length: int, inputs: int) -> int:
    """Repeat the last trial up to a multiple of ``LANES``, and return that length."""
    padded = -(-length // LANES) * LANES
    for i in range(length, padded):
        work[TIME + i], work[RESPONSE + i] = work[TIME + i - 1], work[RESPONSE + i - 1]
        for j in range(inputs):
            work[INPUTS + 2 * j * ROW + i] = work[INPUTS + 2 * j * ROW + i - 1]
    return padded


@jit()
def _run(address: int, wanted: int, work: Floats, length: int, inputs: int) -> None:
    call(address, work, pad(work, length, inputs), wanted)
    for i in range(length):
        work[EXPONENT + i] += log(work[FACTOR + i])


def _broadcast(
    address: int, wanted: int, arrays: list[Floats], derivatives: int
) -> tuple[Floats, Floats]:
    shape = shape_of(arrays)
    size, inputs, first = math.prod(shape), len(arrays) - 2, INPUTS // ROW
    work = np.empty((first + 2 * inputs, ROW))
    varying = []
    for row, array in zip([*work[:2], *work[first::2]], arrays, strict=True):
        if np.size(array) == 1:
            row[:] = np.ravel(array)[0]
        else:
            varying.append((row, np.broadcast_to(array, shape).reshape(-1)))

    values, gradient = np.empty(size), np.empty((derivatives, size))
    for start in range(0, size, CHUNK):
        length = min(CHUNK, size - start)
        for row, given in varying:
            row[:length] = given[start : start + length]
        _run(address, wanted, work.reshape(-1), length, inputs)
        values[start : start + length] = work[EXPONENT // ROW, :length]
        if derivatives:
            gradient[:, start : start + length] = work[first + 1 :: 2, :length]
    return values.reshape(shape), gradient.reshape(derivatives, *shape)
