"""Checks JSON against the TypedDict that describes it. Anyone may have written the store."""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, cast, get_args, get_origin, is_typeddict

Check = Callable[[Any], bool]
# Each field, the types that fit it with no more checking, and the whole check.
Fields = list[tuple[str, frozenset[Any], Check]]


def conform[T](value: object, shape: type[T]) -> T:
    """Returns `value` with missing optional fields set to None, or raises ValueError."""
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    if (key := _misfit(value, _fields(cast(Any, shape)))) is not None:
        raise ValueError(f"bad or missing field {key!r}")
    return cast(T, value)


def _misfit(value: dict[str, Any], fields: Fields) -> str | None:
    for key, plain_types, fits in fields:
        found = value.setdefault(key, None)
        if type(found) not in plain_types and not fits(found):
            return key
    return None


@cache
def _fields(shape: Any) -> Fields:
    def plain_types(annotation: Any) -> frozenset[Any]:
        is_union = get_origin(annotation) is UnionType
        return frozenset(get_args(annotation) if is_union else [annotation])

    return [(key, plain_types(kind), _check(kind)) for key, kind in shape.__annotations__.items()]


@cache
def _check(shape: Any) -> Check:
    origin, arguments = get_origin(shape), get_args(shape)
    if shape is Any:
        return lambda value: True
    if is_typeddict(shape):
        fields = _fields(shape)
        return lambda value: type(value) is dict and _misfit(value, fields) is None
    if origin is Annotated:
        return lambda value: type(value) is arguments[0] and arguments[1](value)
    if origin is Literal:
        return arguments.__contains__
    if origin is UnionType:
        (present,) = (_check(argument) for argument in arguments if argument is not NoneType)
        return lambda value: value is None or present(value)
    if origin is list:
        item = _check(arguments[0])
        return lambda value: type(value) is list and all(map(item, value))
    if origin is dict:
        item = _check(arguments[1])
        return lambda value: type(value) is dict and all(map(item, value.values()))
    if shape is float:
        return lambda value: type(value) in (int, float)
    return lambda value: type(value) is shape
