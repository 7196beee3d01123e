"""SIMD vectors for the kernels that a compiler cannot vectorise well: the networks' layers, the FFT and DTW's costs.

A `Lanes` value is `LANES` float32 numbers in one register, with `+`, `-` and `*`. It exists only inside a kernel. The
code is plain LLVM IR, so it compiles for any processor. Arrays are contiguous float32, and places count their elements
whatever their shape. Nothing is checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from earmark.arrays import Floats

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_LANES = Lanes()


def aligned(*shape: int) -> Floats:
    """Zeros that begin on a cache line. A vector that straddles two lines takes twice as long to move."""
    count = math.prod(shape)
    room = np.zeros(count + LANES, np.float32)
    first = -room.__array_interface__["data"][0] // room.itemsize % LANES
    return room[first : first + count].reshape(shape)


def _address(context: Any, builder: Any, kind: Any, array: Any, place: Any, *, to: Any = _VECTOR) -> Any:
    if not (kind.dtype == types.float32 and kind.is_c_contig):
        raise TypeError(f"lanes need a contiguous float32 array, not {kind}")
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [place]), to.as_pointer())


def _shuffled(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), LANES)(picks))


@intrinsic
def load(typing: Any, array: Any, place: Any) -> Any:
    """`load(array, place)`: the numbers from that place on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), typ=_VECTOR, align=4)

    return _LANES(array, types.intp), generate


@intrinsic
def broadcast(typing: Any, array: Any, place: Any) -> Any:
    """`broadcast(array, place)`: the number at that place, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = builder.load(_address(context, builder, array, *values, to=_VECTOR.element), typ=_VECTOR.element)
        first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
        return _shuffled(builder, first, first, [0] * LANES)

    return _LANES(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, place: Any, lanes: Any) -> Any:
    """`store(array, place, lanes)`: the opposite of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, _LANES), generate


@intrinsic
def rectified(typing: Any, lanes: Any) -> Any:
    """`rectified(lanes)`: with 0 for each negative number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", values[0], _VECTOR(None)), values[0], _VECTOR(None))

    return _LANES(_LANES), generate


@intrinsic
def transpose(typing: Any, source: Any, source_place: Any, target: Any, target_place: Any) -> Any:
    """`transpose(source, place, target, place)`: copy a square of `LANES` rows and columns between 2-D arrays."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def row_addresses(kind: Any, array: Any, place: Any) -> list[Any]:
            width = builder.extract_value(context.make_array(kind)(context, builder, array).shape, 1)
            places = (builder.add(place, builder.mul(width, place.type(row))) for row in range(LANES))
            return [_address(context, builder, kind, array, one) for one in places]

        rows = [builder.load(address, typ=_VECTOR, align=4) for address in row_addresses(source, *values[:2])]
        half = LANES // 2
        zips = [[lane // 2 + start + lane % 2 * LANES for lane in range(LANES)] for start in (0, half)]
        for _ in range(half.bit_length()):  # so many perfect shuffles are a transposition
            rows = [_shuffled(builder, rows[i], rows[i + half], picks) for i in range(half) for picks in zips]
        for row, address in zip(rows, row_addresses(target, *values[2:]), strict=True):
            builder.store(row, address, align=4)

    return types.void(source, types.intp, target, types.intp), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values, flags=["contract"])  # a product and a sum may be fused

        return _LANES(_LANES, _LANES), generate

    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == right == _LANES else None

    overload(operation, strict=False)(choose)


for _operation, _instruction in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _define(_operation, _instruction)
