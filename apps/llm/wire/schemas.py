"""Tools' schemas as servers can take them. Brabo checks arguments itself, so leaving a rule out lets nothing by."""

from typing import Any

LONGEST_REPETITION = 1000
_GEMINI_KEYWORDS = frozenset(
    [
        "type",
        "description",
        "default",
        "required",
        "minimum",
        "maximum",
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
    ]
)


def portable(schema: Any) -> Any:
    """A schema that llama.cpp can compile. A long repetition voids its grammar, and a pattern can match a quote."""
    if isinstance(schema, list):
        return [portable(item) for item in schema]
    if isinstance(schema, dict):
        return {key: portable(value) for key, value in schema.items() if not _troubles(key, value)}
    return schema


def _troubles(key: str, value: Any) -> bool:
    """Whether a keyword must go. The value's type tells a keyword from an argument of the same name."""
    if key == "pattern":
        return isinstance(value, str)
    return key in ("maxLength", "maxItems") and isinstance(value, int) and value > LONGEST_REPETITION


def for_gemini(schema: dict[str, Any]) -> dict[str, Any]:
    """Rewrites a schema in the part of OpenAPI that Gemini reads. It rejects a request with any other keyword."""
    options = [one for one in schema.get("anyOf") or schema.get("oneOf") or () if one.get("type") != "null"]
    kept = {key: value for key, value in schema.items() if key in _GEMINI_KEYWORDS and value is not None}
    if len(options) == 1:
        return for_gemini(options[0]) | kept
    if options:
        kept["anyOf"] = [for_gemini(option) for option in options]
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if choices and all(isinstance(choice, str) for choice in choices):
        kept |= {"type": "string", "enum": choices}
    step = 1 if schema.get("type") == "integer" else 0
    if "exclusiveMinimum" in schema:
        kept["minimum"] = schema["exclusiveMinimum"] + step
    if "exclusiveMaximum" in schema:
        kept["maximum"] = schema["exclusiveMaximum"] - step
    if schema.get("type") == "array":
        kept["items"] = for_gemini(schema.get("items") or {"type": "string"})
    if schema.get("properties"):
        kept["properties"] = {name: for_gemini(one) for name, one in schema["properties"].items()}
    return kept
