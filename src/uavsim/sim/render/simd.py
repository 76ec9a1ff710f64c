"""Eight numbers at a time, for kernels.

LLVM's own vectoriser gives up on the short, ragged loops of a rasteriser, so the vectors are
spelled out. They become NEON on Arm and SSE or AVX on x86-64. Arithmetic, shifts, `&`, `|`,
comparisons, `min` and `max` work as on scalars, and a scalar operand is spread over the lanes.
Loads and stores check no bounds: callers pad their arrays.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _order(numbers: Any) -> Any:
    numbers = list(numbers)
    return ir.Constant(ir.VectorType(_I32, len(numbers)), numbers)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), _I32(0))
    return builder.shuffle_vector(first, empty, _order([0] * LANES))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _operation(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    def lanes_of(*kinds: Any) -> Any:
        return next((kind for kind in kinds if isinstance(kind, Lanes)), None)

    def typer(left: Any, right: Any) -> Any:
        lanes = lanes_of(left, right)
        if lanes is None or any(
            k != lanes and not isinstance(k, types.Number) for k in (left, right)
        ):
            return None
        return Lanes(types.boolean) if compares else lanes

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = lanes_of(*signature.args)
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, lanes.dtype, *(_spread(context, builder, *p, lanes) for p in pairs))

    type_callable(function)(lambda _context: typer)
    for operands in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *operands)(lower)


def _instruction(real: str, signed: str, unsigned: str = "") -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        whole = signed if getattr(dtype, "signed", True) else unsigned or signed
        return getattr(builder, real if isinstance(dtype, types.Float) else whole)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        if isinstance(dtype, types.Float):
            return builder.fcmp_ordered(symbol, left, right)
        return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(symbol, left, right)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        return builder.select(_comparison(symbol)(builder, dtype, left, right), left, right)

    return emit


_operation(operator.add, _instruction("fadd", "add"))
_operation(operator.sub, _instruction("fsub", "sub"))
_operation(operator.mul, _instruction("fmul", "mul"))
_operation(operator.truediv, _instruction("fdiv", ""))
_operation(operator.and_, _instruction("", "and_"))
_operation(operator.or_, _instruction("", "or_"))
_operation(operator.lshift, _instruction("", "shl"))
_operation(operator.rshift, _instruction("", "ashr", "lshr"))
_operation(operator.lt, _comparison("<"), compares=True)
_operation(operator.gt, _comparison(">"), compares=True)
_operation(operator.ne, _comparison("!="), compares=True)
_operation(min, _extreme("<"))
_operation(max, _extreme(">"))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """The place that the first two arguments, a flat array and an index, name."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.bitcast(builder.gep(array.data, [index]), pointee.as_pointer())


@intrinsic
def counting(_typing: Any) -> Any:
    """0.0, 1.0, … 7.0."""

    def generate(context: Any, _builder: Any, signature: Any, _arguments: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), list(range(LANES)))

    return Lanes(types.float32)(), generate


@intrinsic
def spread(_typing: Any, scalar: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], scalar, signature.return_type)

    return Lanes(scalar)(scalar), generate


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, arguments, vector), align=1)

    return Lanes(array.dtype)(array, index), generate


@intrinsic
def look_up(_typing: Any, table: Any, places: Any, index: Any) -> Any:
    """The bytes of `table` at the eight `places` from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        entries, wanted = (
            context.make_array(signature.args[n])(context, builder, arguments[n]).data
            for n in range(2)
        )
        word = _I64(0)
        for lane in range(LANES):
            place = builder.load(builder.gep(wanted, [builder.add(arguments[2], _I64(lane))]))
            entry = builder.load(builder.gep(entries, [builder.zext(place, _I64)]))
            word = builder.or_(word, builder.shl(builder.zext(entry, _I64), _I64(8 * lane)))
        # Left to itself, LLVM fills the vector lane by lane, on the units that are busy already.
        word = builder.asm(ir.FunctionType(_I64, [_I64]), "", "=r,0", [word], False)
        return builder.bitcast(word, ir.VectorType(_I8, LANES))

    return Lanes(types.uint8)(table, places, types.int64), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = _address(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], place, align=1)

    fits = values.dtype.bitwidth == array.dtype.bitwidth
    return (types.void(array, index, values), generate) if fits else None


@intrinsic
def store_rgb(_typing: Any, array: Any, index: Any, red: Any, green: Any, blue: Any) -> Any:
    """Write eight pixels as 24 interleaved bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        r, g, b = (builder.trunc(value, ir.VectorType(_I8, LANES)) for value in arguments[2:])
        both = _order(range(2 * LANES))
        pixels = builder.shuffle_vector(
            builder.shuffle_vector(r, g, both),
            builder.shuffle_vector(b, b, both),
            _order(lane + LANES * channel for lane in range(LANES) for channel in range(3)),
        )
        place = _address(context, builder, signature, arguments, pixels.type)
        builder.store(pixels, place, align=1)

    return types.void(array, index, red, green, blue), generate


@intrinsic
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = _spread(context, builder, arguments[1], chosen, otherwise)
        return builder.select(arguments[0], first, arguments[2])

    return otherwise(mask, chosen, otherwise), generate


@intrinsic
def first_true(_typing: Any, mask: Any) -> Any:
    """The first lane that is set, or 8."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        flags = builder.bitcast(builder.sext(arguments[0], ir.VectorType(_I8, LANES)), _I64)
        return builder.lshr(builder.cttz(flags, ir.IntType(1)(0)), _I64(3))

    return types.int64(mask), generate


@intrinsic
def truncate(_typing: Any, reals: Any) -> Any:
    """Floats to 32-bit integers, towards zero. Values out of range stick at the ends."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = context.get_value_type(signature.return_type)
        return _call(builder, "llvm.fptosi.sat.v8i32.v8f32", result, arguments[0])

    return Lanes(types.int32)(reals), generate


@intrinsic
def to_floats(_typing: Any, integers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(types.float32)(integers), generate


@intrinsic
def to_bytes(_typing: Any, integers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.trunc(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(types.uint8)(integers), generate


@intrinsic
def widen(_typing: Any, small: Any) -> Any:
    """Bytes to 16 bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(types.uint16)(small), generate


@intrinsic
def float_bits(_typing: Any, real: Any) -> Any:
    """The bits of one float32 as an integer: nearly (log2(x) + 127) * 2**23."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], _I32)

    return types.int32(types.float32), generate
