"""JSON Schema from type annotations, so that a result's type is its only description."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints, is_typeddict

from dia.commands.engine.model import Handler

Schema = dict[str, Any]

DIALECT = "https://json-schema.org/draft/2020-12/schema"

_SIMPLE = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null", None: "null"}


def of(shape: Any) -> Schema:
    origin, arguments = get_origin(shape), get_args(shape)
    if shape is Any:
        return {}
    if is_typeddict(shape):
        fields = {key: of(annotation) for key, annotation in get_type_hints(shape).items()}
        required = [key for key in fields if key in shape.__required_keys__]
        # Other keys are allowed: fields that a newer dia stored survive.
        return {"title": shape.__name__, "type": "object", "properties": fields, "required": required}
    if origin is Annotated:
        return of(arguments[0])
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is UnionType:
        return {"anyOf": [of(argument) for argument in arguments]}
    if origin is list or (origin is tuple and arguments[1:] == (...,)):
        return {"type": "array", "items": of(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": of(arguments[1])}
    return {"type": _SIMPLE[shape]}


def document(shape: Any) -> Schema:
    return {"$schema": DIALECT, **of(shape)}


def of_result(handlers: Iterable[Handler]) -> Schema:
    """A handler returns `Output[T]`, and `--json` prints the `T`."""
    return document(reduce(or_, (get_args(get_type_hints(handler)["return"])[0] for handler in handlers)))
