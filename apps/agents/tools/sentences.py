"""Lets a tool take plain sentences where it asks for a list of objects, as models often send them."""

from typing import Any

from pydantic import BeforeValidator


def or_sentences(field: str) -> BeforeValidator:
    """Reads a sentence, alone or in the list, as an object that has only this field."""

    def as_objects(value: Any) -> list[Any]:
        items = value if isinstance(value, list) else [value]
        return [{field: item} if isinstance(item, str) else item for item in items if item]

    return BeforeValidator(as_objects)
