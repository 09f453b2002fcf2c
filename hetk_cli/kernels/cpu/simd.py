"""A vector type for numba, so that a loop can keep `LANES` values in registers from start to end.

numba's own vectoriser works one loop at a time, through memory, and gives up on `exp` and on
arg-max. LLVM splits these vectors into whatever registers the processor has.

Vectors take `+ - * /`, `abs`, `< > ==` and `!=`, with each other or with a scalar. Nothing here
checks bounds. The functions can be called from compiled code only.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from hetk_cli.runtime.compile_cache import cached
from hetk_cli.runtime.lanes import LANES

SHORT_BYTES = 128  # four registers of AVX2
_INT32 = ir.IntType(32)
intrinsic: Any = numba.extending.intrinsic  # its stubs take the typing context for an argument


# Without numba's runtime the loops cannot allocate, and are spared its atomic reference counts.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use."""
    return cached(numba.njit(**_OPTIONS)(function))


def inlined(function: Callable[..., Any]) -> Any:
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    """`value` if it is a vector, else a vector with it in every lane."""
    if isinstance(given, Vector):
        return value
    blank = context.get_value_type(wanted)(ir.Undefined)
    scalar = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(blank, scalar, _INT32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(_INT32, wanted.lanes)(None))


def _address(context: Any, builder: Any, array_type: Any, values: Any, holding: Any) -> Any:
    """A pointer to `array.flat[offset]`. The array and the offset are the first two `values`."""
    array, offset = values[:2]
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), holding.as_pointer())


def _call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    kind = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _suffix(vector: Vector) -> str:
    """The end of the name of an LLVM function on such vectors of floats."""
    return f"v{vector.lanes}f{vector.dtype.bitwidth}"


def _keep_loop_rolled(builder: Any) -> None:
    """Add an empty piece of assembly, as LLVM unrolls no loop that has one.

    Vectors this long are unrolled enough. More would only spill registers.
    """
    builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", args=[], side_effect=True)


def _reduce(builder: Any, operation: str, licence: str, vector: Vector, *values: Any) -> Any:
    name = f"llvm.vector.reduce.{operation}.{_suffix(vector)}"
    result = _call(builder, name, values[-1].type.element, *values)
    result.fastmath.add(licence)
    return result


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    _keep_loop_rolled(builder)
    vector = context.get_value_type(signature.return_type)
    address = _address(context, builder, signature.args[0], values, holding=vector)
    return builder.load(address, align=1, typ=vector)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """`array.flat[offset : offset + LANES]` of a C-ordered array."""
    return Vector(array.dtype)(array, types.intp), _emit_load


@intrinsic
def load_short(_: Any, array: Any, offset: Any) -> Any:
    """Only `SHORT_BYTES`, for a formula that needs several vectors in registers at once."""
    lanes = 8 * SHORT_BYTES // array.dtype.bitwidth
    return Vector(array.dtype, lanes)(array, types.intp), _emit_load


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values, holding=values[2].type)
        builder.store(values[2], address, align=1)

    return types.void(array, types.intp, Vector(array.dtype, vector.lanes)), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Bring what `load` would read into the cache. Past the array's end it is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _address(context, builder, array, values, holding=cgutils.int8_t)
        for line in range(0, LANES * array.dtype.bitwidth // 8, 64):
            address = builder.gep(start, [_INT32(line)])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *map(_INT32, (0, 2, 1)))

    return types.void(array, types.intp), emit


@intrinsic
def like(_: Any, model: Any, value: Any) -> Any:
    """A scalar, a mask or a vector, as a vector of the element type of `model`."""
    wanted = Vector(model.dtype, model.lanes if isinstance(model, Vector) else LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(value, Vector) or value == wanted:
            return _spread(context, builder, values[1], value, wanted)
        if isinstance(value.dtype, types.Float):
            convert = builder.fpext if wanted.dtype == types.float64 else builder.fptrunc
        else:
            convert = builder.sitofp if isinstance(wanted.dtype, types.Float) else builder.zext
        return convert(values[1], context.get_value_type(wanted))

    return wanted(model, value), emit


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    result = yes if isinstance(yes, Vector) else no

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(
            values[0],
            _spread(context, builder, values[1], yes, result),
            _spread(context, builder, values[2], no, result),
        )

    return result(mask, yes, no), emit


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """The largest lane of a vector of floats that holds no NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _reduce(builder, "fmax", "nnan", vector, values[0])

    return vector.dtype(vector), emit


@intrinsic
def summed(_: Any, vector: Any) -> Any:
    """The sum of the lanes of a vector of floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _reduce(builder, "fadd", "reassoc", vector, values[0].type.element(-0.0), values[0])

    return vector.dtype(vector), emit


@intrinsic
def first(_: Any, mask: Any) -> Any:
    """The first true lane, or `LANES` if there is none."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(LANES))
        return builder.cttz(bits, cgutils.false_bit)

    return types.intp(mask), emit


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.sqrt.{_suffix(vector)}"
        return _call(builder, name, values[0].type, values[0])

    return vector(vector), emit


@type_callable(abs)
def _type_abs(_: Any) -> Any:
    return lambda vector: vector if isinstance(vector, Vector) else None


@lower_builtin(abs, Vector)
def _emit_abs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    name = f"llvm.fabs.{_suffix(signature.return_type)}"
    return _call(builder, name, values[0].type, values[0])


def _define(operation: Any, symbol: str) -> None:
    compares = not symbol.isalpha()

    def result(left: Any, right: Any) -> Vector | None:
        kinds = {side for side in (left, right) if isinstance(side, Vector)}
        if len(kinds) != 1:
            return None
        kind = kinds.pop()
        return Vector(types.boolean, kind.lanes) if compares else kind

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = signature.args
        kind = left if isinstance(left, Vector) else right
        floats = isinstance(kind.dtype, types.Float)
        a = _spread(context, builder, values[0], left, kind)
        b = _spread(context, builder, values[1], right, kind)
        if compares:
            return (builder.fcmp_ordered if floats else builder.icmp_unsigned)(symbol, a, b)
        if floats:  # "contract" lets a product and a sum fuse, and permits nothing else
            return getattr(builder, "f" + symbol)(a, b, flags=["contract"])
        return getattr(builder, symbol)(a, b)

    type_callable(operation)(lambda _: result)
    for sides in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(operation, *sides)(emit)


for _name, _symbol in {"lt": "<", "gt": ">", "eq": "==", "ne": "!=", "truediv": "div"}.items():
    _define(getattr(operator, _name), _symbol)
for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), _name)


@intrinsic
def decay(_: Any, vector: Any, rate: Any) -> Any:
    """exp(−rate·x) for x ≥ 0, as 2ⁿ·2ʳ with |r| ≤ ½: within 5e-14, or 3e-7 in float32.

    Results so small that later products would be subnormal, and so very slow, become zero.
    """
    width = vector.dtype.bitwidth
    mantissa, degree, lowest_power = (52, 9, -995) if width == 64 else (23, 5, -99)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, integers = values[0], ir.VectorType(ir.IntType(width), vector.lanes)
        slope = builder.fmul(values[1], values[1].type(-1 / math.log(2)))
        slope = _spread(context, builder, slope, types.float64, vector)

        def constant(value: float) -> Any:
            return x.type([value] * vector.lanes)

        def fused(a: Any, b: Any, c: Any) -> Any:
            return _call(builder, f"llvm.fmuladd.{_suffix(vector)}", x.type, a, b, c)

        rounder = 1.5 * 2**mantissa  # adding it leaves round(·) in the lowest bits
        shifted = fused(x, slope, constant(rounder))
        r = fused(x, slope, builder.fsub(constant(rounder), shifted))
        series, *terms = map(constant, _power_of_two(degree))
        for term in terms:
            series = fused(series, r, term)
        exponent = builder.shl(
            builder.bitcast(shifted, integers), integers([mantissa] * vector.lanes)
        )
        result = builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), x.type)
        is_normal = builder.fcmp_ordered(">", shifted, constant(rounder + lowest_power))
        return builder.select(is_normal, result, constant(0.0))

    return vector(vector, types.float64), emit


def _power_of_two(degree: int) -> list[float]:
    """A polynomial, highest power first, that is near 2ʳ for |r| ≤ ½ and exactly 1 at 0."""
    nodes = np.cos(np.pi * (np.arange(200) + 0.5) / 200) / 2
    powers = np.vander(nodes, degree + 1)[:, :-1] / np.exp2(nodes)[:, None]
    return [*np.linalg.lstsq(powers, -np.expm1(-nodes * math.log(2)))[0].tolist(), 1.0]
