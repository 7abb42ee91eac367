"""The base models and field types for what users write in job and config files."""

import ast
import inspect
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import pairwise
from os import PathLike
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    model_validator,
)
from pydantic_core import CoreSchema, PydanticCustomError

from runband.errors import InputError, suggest
from runband.text import excerpt

JobSource = str | PathLike[str] | Mapping[str, Any]

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
"""Of a schedule or a named dataset."""


class Section(BaseModel):
    """A mapping in which an unknown key is an error that suggests the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise key_error(key, f"unknown key. {suggest(key, cls.model_fields)}")
        return given


class Documented(BaseModel):
    """A model whose fields are described by the docstrings under them.

    pydantic's `use_attribute_docstrings` would read their source at every start, for 0.25 s.
    """

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler, /
    ) -> dict[str, Any]:
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for name, description in field_descriptions(cls).items():
            key = cls.model_fields[name].alias or name
            if key in properties:
                properties[key]["description"] = description
        return schema


def field_descriptions(model: type[BaseModel]) -> dict[str, str]:
    """By name, for each field that has a description or a docstring."""
    docstrings: dict[str, str | None] = {}
    for base in reversed(model.__mro__):
        if issubclass(base, Documented):
            docstrings |= _docstrings(base)
    fields = model.model_fields.items()
    return {
        name: text for name, field in fields if (text := field.description or docstrings.get(name))
    }


@cache
def _docstrings(model: type) -> dict[str, str | None]:
    """The docstring, or None, of each field that the class itself declares."""
    try:
        source = inspect.getsource(model)
    except (OSError, TypeError):  # it was made at run time, or installed without its source
        return {}
    tree = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    body = next(node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)).body
    found: dict[str, str | None] = {}
    for pair in pairwise([*body, None]):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = inspect.cleandoc(text)
            case ast.AnnAssign(ast.Name(name)), _:
                found[name] = None
    return found


def key_error(key: object, message: str) -> PydanticCustomError:
    """An error with which a section's validator points at one key. Dots reach nested keys."""
    return PydanticCustomError("key", "{message}", {"key": str(key), "message": message})


def names_a_file(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"file"} and isinstance(value["file"], str)


def refuse_files(given: Any, keys: Iterable[str]) -> Any:
    """Loading a job reads its files in, so one that is still named was sent to a server."""
    for key in keys if isinstance(given, Mapping) else ():
        if names_a_file(given.get(key)):
            raise key_error(key, "a server opens no file. Give its content.")
    return given


def _refuse_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}.")
    return value


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def expand_bare_type(given: Any) -> Any:
    return {"type": given} if isinstance(given, str) else given


Number = Annotated[float, BeforeValidator(_refuse_bool)]
Whole = Annotated[int, Field(ge=0, le=2**53), BeforeValidator(_refuse_bool)]
Count = Annotated[int, Field(ge=1, le=2**53), BeforeValidator(_refuse_bool)]
TextList = Annotated[
    list[Annotated[str, Field(min_length=1)]],
    BeforeValidator(as_list, json_schema_input_type=list[str] | str),
]


def free_name(text: str, taken: Collection[str], fallback: str) -> str:
    """A valid name that is like the text, and not taken."""
    stem = re.sub("[^A-Za-z0-9._-]+", "-", text)[:90].strip("._-") or fallback
    names = stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 2))
    return next(name for name in names if name not in taken)


def check_name(name: str, kind: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError(
            f"{excerpt(name)} cannot name a {kind}. Use up to 100 letters, digits, '.', '_' and "
            "'-', starting with a letter or a digit.",
            "name",
        )
