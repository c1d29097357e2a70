"""For small matrices: eight numbers in a register, where LLVM's own loop tricks do not pay."""

from functools import cache as _cache
from typing import Any

import numba
from llvmlite import ir as _ir
from numba import extending as _extending
from numba.core import cgutils as _cgutils


@_cache
def _eight_type() -> Any:
    class Eight(numba.types.Type):
        pass

    vector = _ir.VectorType(_ir.DoubleType(), 8)
    _extending.register_model(Eight)(
        lambda manager, kind: _extending.models.PrimitiveModel(manager, kind, vector)
    )
    return Eight("eight")


def _repeated(builder: Any, value: Any) -> Any:
    empty = _ir.VectorType(value.type, 8)(_ir.Undefined)
    first = builder.insert_element(empty, value, _ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, _ir.VectorType(_ir.IntType(32), 8)([0] * 8))


def _call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = _ir.FunctionType(result, [value.type for value in values])
    return builder.call(_cgutils.get_or_insert_function(builder.module, kind, name), values)


def _masked(context: Any, builder: Any, kind: Any, work: Any, start: Any, count: Any) -> list[Any]:
    """The address, its alignment, and which of the eight exist."""
    first = builder.gep(context.make_array(kind)(context, builder, work).data, [start])
    places = _ir.VectorType(count.type, 8)(list(range(8)))
    address = builder.bitcast(first, context.get_value_type(_eight_type()).as_pointer())
    return [
        address,
        _ir.IntType(32)(8),
        builder.icmp_signed("<", places, _repeated(builder, count)),
    ]


@_extending.intrinsic
def _eight_zeros(typing: Any) -> Any:
    return _eight_type()(), lambda context, *_: context.get_value_type(_eight_type())(None)


@_extending.intrinsic
def _load_eight(typing: Any, work: Any, start: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        zeros, place = (
            context.get_value_type(_eight_type())(None),
            _masked(context, builder, work, *values),
        )
        return _call_llvm(builder, "llvm.masked.load.v8f64.p0v8f64", zeros.type, *place, zeros)

    return _eight_type()(work, numba.intp, numba.intp), emit


@_extending.intrinsic
def _store_eight(typing: Any, eight: Any, work: Any, start: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        place = _masked(context, builder, work, *values[1:])
        _call_llvm(builder, "llvm.masked.store.v8f64.p0v8f64", _ir.VoidType(), values[0], *place)
        return context.get_dummy_value()

    return numba.void(eight, work, numba.intp, numba.intp), emit


@_extending.intrinsic
def _eight_added(typing: Any, totals: Any, factor: Any, eight: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        terms = _repeated(builder, values[1]), values[2], values[0]
        return _call_llvm(builder, "llvm.fmuladd.v8f64", values[0].type, *terms)

    return _eight_type()(totals, numba.float64, eight), emit


@_extending.intrinsic
def _keep_loops_plain(typing: Any) -> Any:
    """For the function that calls it. Unrolling a loop of a few turns costs more than it saves."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return numba.void(), emit
