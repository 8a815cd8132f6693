"""A Numba number that holds several float64 or float32 values: one for each chain, draw or row of a table.

Arithmetic on it is SIMD by construction, on any processor, and its order never depends on the compiler's
choices. Arrays of lanes are bare pointers with no bounds checks.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from widthwise.compiling import inline, inner
from widthwise.samplers.activation_table import PIECES, PIECES_PER_OCTAVE
from widthwise.samplers.simd import LANES

# Callers leave out an intrinsic's first parameter, which its type does not say.
intrinsic: Any = numba.extending.intrinsic

Lanes = Any  # in annotations: the number of this module
Pointer = Any  # in annotations: an array of Lanes

_FLOATS, _INTEGERS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
_INDEX = ir.IntType(32)
_ALIGNMENT = 8 * LANES
# AVX2's registers hold only eight numbers of this type, where those of AVX-512 hold 32.
FEW_REGISTERS = not llvmlite.binding.get_host_cpu_features().get("avx512f")
# A table's rows fill one register with float32. A sum over them therefore rounds differently under AVX-512.
ROW_LANES = 8 if FEW_REGISTERS else 16


class _LanesType(types.Type):
    def __init__(self, scalar: Any, element: Any, count: int) -> None:
        super().__init__(f"{count} lanes of {scalar}")
        self.scalar, self.count, self.vector = scalar, count, ir.VectorType(element, count)


class _MaskType(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(f"mask of {count} lanes")
        self.vector = ir.VectorType(ir.IntType(1), count)


_lanes = _LanesType(types.float64, ir.DoubleType(), LANES)
_singles, _rows = (_LanesType(types.float32, ir.FloatType(), count) for count in (LANES, ROW_LANES))
for _kind in (_LanesType, _MaskType):
    register_model(_kind)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def aligned_zeros(*shape: int, dtype: Any) -> np.ndarray:
    """Returns an array that `pointer` can take."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(shape)


def allocate(*shape: int, dtype: Any = np.float64) -> np.ndarray:
    """Returns zeros with a further, last axis of lanes. Those of float32 are for a table's rows."""
    return aligned_zeros(*shape, ROW_LANES if dtype == np.float32 else LANES, dtype=dtype)


def _widen(context: Any, builder: Any, value: Any, kind: Any, target: _LanesType = _lanes) -> Any:
    if kind == target:
        return value
    blank, scalar = (
        context.get_value_type(target)(ir.Undefined),
        context.cast(builder, value, kind, target.scalar),
    )
    first = builder.insert_element(blank, scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, target.count)(None))


def _integers(value: int, kind: _LanesType = _lanes) -> Any:
    return ir.VectorType(ir.IntType(kind.scalar.bitwidth), kind.count)([value] * kind.count)


def _lanes_among(*kinds: Any) -> Any:
    """Returns None if there are no lanes, or if they are of several kinds."""
    found = {kind for kind in kinds if isinstance(kind, _LanesType)}
    return found.pop() if len(found) == 1 else None


def _binary(operations: list[Any], build: Callable[..., Any], gives_mask: bool = False) -> None:
    def typed(left: Any, right: Any) -> Any:
        lanes = _lanes_among(left, right)
        return _MaskType(lanes.count) if lanes is not None and gives_mask else lanes

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs, lanes = zip(values, signature.args, strict=True), _lanes_among(*signature.args)
        return build(builder, *(_widen(context, builder, value, kind, lanes) for value, kind in pairs))

    for operation in operations:
        type_callable(operation)(lambda _: typed)
        for kinds in [(_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)]:
            lower_builtin(operation, *kinds)(lower)


_FUSE = ("contract",)
_binary([operator.add, operator.iadd], lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_binary([operator.sub, operator.isub], lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_binary([operator.mul, operator.imul], lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_binary([operator.truediv, operator.itruediv], lambda builder, a, b: builder.fdiv(a, b))
# False for NaN, so a proposal that overflows is rejected.
_binary([operator.lt], lambda builder, a, b: builder.fcmp_ordered("<", a, b), gives_mask=True)


@intrinsic
def single(_: Any, value: Any) -> Any:
    """Rounds to float32, for bounds that may be rough. The two precisions never mix by themselves."""
    return _singles(_lanes), lambda context, builder, signature, values: builder.fptrunc(
        values[0], _singles.vector
    )


@intrinsic
def as_singles(_: Any, start: Any) -> Any:
    """Takes the same memory for an array of float32 lanes, of which it holds twice as many."""
    kind = types.CPointer(_singles)
    return kind(start), lambda context, builder, signature, values: builder.bitcast(
        values[0], context.get_value_type(kind)
    )


@intrinsic
def single_bits(_: Any, value: Any) -> Any:
    """Returns the whole number that a float32's bits spell."""
    return _singles(_singles), lambda context, builder, signature, values: builder.sitofp(
        builder.bitcast(values[0], ir.VectorType(_INDEX, LANES)), _singles.vector
    )


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """Points to the start of an array from `aligned_zeros`. The lanes are float32 if the array is."""
    kind = types.CPointer(_rows if array.dtype == types.float32 else _lanes)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.bitcast(data, context.get_value_type(kind))

    return kind(array), build


@intrinsic
def shift(_: Any, start: Any, count: Any) -> Any:
    return start(start, types.intp), lambda context, builder, signature, values: builder.gep(
        values[0], [values[1]]
    )


def _splat(kind: _LanesType) -> Any:
    def typed(_: Any, value: Any) -> Any:
        return kind(value), lambda context, builder, _, values: _widen(
            context, builder, values[0], value, kind
        )

    return intrinsic(typed)


splat, splat_single = _splat(_lanes), _splat(_rows)  # these put one number in every lane


@intrinsic
def total(_: Any, value: Any) -> Any:
    """Sums the lanes, by halves."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, count = values[0], value.count
        while count := count // 2:
            low, high = (
                builder.shuffle_vector(lanes, lanes, ir.VectorType(_INDEX, count)([*range(at, at + count)]))
                for at in (0, count)
            )
            lanes = builder.fadd(low, high)
        return builder.extract_element(lanes, _INDEX(0))

    return value.scalar(value), build


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    kind = _lanes_among(yes, no) or _lanes

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = (
            _widen(context, builder, values[1], yes, kind),
            _widen(context, builder, values[2], no, kind),
        )
        return builder.select(values[0], *choices)

    return kind(mask, yes, no), build


@intrinsic
def every_lane(_: Any, mask: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.icmp_unsigned(
            "==", builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(LANES)(2**LANES - 1)
        )

    return types.boolean(mask), build


def _llvm_function(operation: str) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = signature.args[0]
        name, vector = f"llvm.{operation}.v{kind.count}f{kind.scalar.bitwidth}", kind.vector
        declared = builder.module.globals.get(name)
        return builder.call(
            declared or ir.Function(builder.module, ir.FunctionType(vector, [vector]), name), values
        )

    return intrinsic(lambda _, value: (value(value), build))


sqrt, absolute = _llvm_function("sqrt"), _llvm_function("fabs")


@intrinsic
def with_sign_of(_: Any, size: Any, sign: Any) -> Any:
    """Negates `size` where `sign` is negative."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        top = _integers(1 << (size.scalar.bitwidth - 1), size)
        size_bits, sign_bits = (builder.bitcast(value, top.type) for value in values)
        return builder.bitcast(builder.xor(size_bits, builder.and_(sign_bits, top)), values[0].type)

    return size(size, sign), build


@intrinsic
def look_up(_: Any, table: Any, z: Any, u: Any) -> Any:
    """Gives the inner edge and the four coefficients of the piece of an activation's table that holds each u.

    A float's exponent and the top bits of its mantissa number the piece, and z's sign picks the half.
    """
    result, floats = types.UniTuple(u, 5), np.finfo(u.scalar.name)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def each(value: int) -> Any:
            return _integers(value, u)

        vector, data = values[2].type, context.make_array(table)(context, builder, values[0]).data
        pieces = builder.bitcast(data, ir.VectorType(vector.element, 4).as_pointer())
        low_bits = each(floats.nmant - int(math.log2(PIECES_PER_OCTAVE)))
        top = builder.lshr(builder.bitcast(values[2], low_bits.type), low_bits)
        at_one, negative = (
            (floats.maxexp - 1) * PIECES_PER_OCTAVE,
            builder.fcmp_ordered("<", values[1], vector(None)),
        )
        index = builder.add(top, builder.select(negative, each(PIECES - at_one), each(-at_one)))
        columns = [vector(ir.Undefined)] * 4
        for lane in map(_INDEX, range(u.count)):
            piece = builder.load(builder.gep(pieces, [builder.extract_element(index, lane)]), align=4)
            columns = [
                builder.insert_element(column, builder.extract_element(piece, _INDEX(power)), lane)
                for power, column in enumerate(columns)
            ]
        edge = builder.bitcast(builder.shl(top, low_bits), vector)
        return context.make_tuple(builder, result, [edge, *columns])

    # The table is read with no check, so one of another precision must not compile.
    return (result(table, z, u), build) if table.dtype == u.scalar else None


def _in_one_to_two(builder: Any, fraction_bits: Any) -> Any:
    return builder.bitcast(builder.or_(fraction_bits, _integers(1023 << 52)), _FLOATS)


@intrinsic
def split_float(_: Any, value: Any) -> Any:
    """Returns a positive number's mantissa in [1, 2), and its power of two."""
    pair = types.UniTuple(_lanes, 2)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], _INTEGERS)
        mantissa = _in_one_to_two(builder, builder.and_(bits, _integers(2**52 - 1)))
        power = builder.sitofp(builder.sub(builder.lshr(bits, _integers(52)), _integers(1023)), _FLOATS)
        return context.make_tuple(builder, pair, [mantissa, power])

    return pair(value), build


@intrinsic
def _advance(_: Any, words: Any) -> Any:
    """Steps Blackman and Vigna's xoshiro256+. Returns its four new words, and a draw from (0, 1)."""
    result = types.Tuple([words, _lanes])

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, c, d = (builder.bitcast(builder.extract_value(values[0], k), _INTEGERS) for k in range(4))
        ca, db = builder.xor(c, a), builder.xor(d, b)
        rotated = builder.or_(builder.shl(db, _integers(45)), builder.lshr(db, _integers(19)))
        new = builder.xor(a, db), builder.xor(b, ca), builder.xor(ca, builder.shl(b, _integers(17))), rotated
        above_one = _in_one_to_two(builder, builder.lshr(builder.add(a, d), _integers(12)))
        drawn = builder.fsub(above_one, _FLOATS([1 - 2**-53] * LANES))
        new_words = context.make_tuple(builder, words, [builder.bitcast(word, _FLOATS) for word in new])
        return context.make_tuple(builder, result, [new_words, drawn])

    return result(words), build


@inline
def uniform(generator: Pointer) -> Lanes:
    """Draws from (0, 1). `generator` points to four words."""
    words, drawn = _advance((generator[0], generator[1], generator[2], generator[3]))
    generator[0], generator[1], generator[2], generator[3] = words
    return drawn


@inner
def fill_uniform(generator: Pointer, out: Pointer, count: int) -> None:
    """Gives what as many calls of `uniform` would, but keeps the words in registers."""
    words = generator[0], generator[1], generator[2], generator[3]
    for i in range(count):
        words, out[i] = _advance(words)
    generator[0], generator[1], generator[2], generator[3] = words
