"""Docstrings under fields describe them, as with pydantic's `use_attribute_docstrings`."""

import pytest
from pydantic import BaseModel, ConfigDict, Field, create_model

from runband.schema import Documented, field_descriptions


class Eager(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


def child_of(base):
    class Parent(base):
        inherited: int
        """From the parent."""
        redeclared: int
        """Lost when it is declared again."""

    class Child(Parent):
        redeclared: int = 1
        parent: Parent
        """Two
        lines."""
        given: int = Field(description="This wins.")
        """This does not."""
        renamed: str = Field(alias="other")
        """Under its alias."""
        bare: str = """
at the margin"""

    return Child


@pytest.mark.parametrize("mode", ["validation", "serialization"])
def test_the_schema_is_the_one_that_pydantic_would_give(mode):
    ours, theirs = (child_of(base).model_json_schema(mode=mode) for base in (Documented, Eager))
    assert ours == theirs
    assert ours["properties"]["parent"]["description"] == "Two\nlines."


def test_a_model_without_source_keeps_what_it_inherits():
    made = create_model("Made", __base__=child_of(Documented), added=(int, 0))
    assert field_descriptions(made).keys() == {"inherited", "parent", "given", "renamed"}
