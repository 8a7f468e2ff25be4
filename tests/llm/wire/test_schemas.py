"""Every tool's schema, as Gemini must be given it."""

import json

import pytest

from apps.agents.roles import ROLES
from apps.agents.tools.interface import spec_of
from apps.insights.anamnesis import RecordProfile
from apps.llm.messages import Request, UserMessage
from apps.llm.models import Model, Provider
from apps.llm.wire import schemas
from apps.llm.wire.exchange import Exchange

# The fields of `Schema` in Google's SDK that every Gemini model reads.
KNOWN = {"type", "description", "default", "enum", "anyOf", "items", "properties", "required"} | {
    *("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")
}


def check(schema, where):
    assert schema.keys() <= KNOWN, where
    assert "anyOf" in schema or schema["type"] in ("string", "integer", "number", "boolean", "array", "object"), where
    assert all(isinstance(choice, str) for choice in schema.get("enum", ())), where
    if schema.get("type") == "object":
        assert schema["properties"].keys() >= set(schema.get("required", ())), where
    for name, inner in schema.get("properties", {}).items():
        check(inner, f"{where}.{name}")
    for inner in [schema["items"]] if schema.get("type") == "array" else schema.get("anyOf", ()):
        check(inner, where)


@pytest.mark.parametrize(("kind", "name"), [("gemini", "any"), ("openrouter", "google/gemini-any")])
def test_gemini_can_read_every_tool_of_every_role(kind, name):
    specs = [spec_of(tool) for tool in {RecordProfile, *(tool for role in ROLES.values() for tool in role.tools)}]
    model = Model(provider=Provider(name=kind, kind=kind), name=name)
    sent = json.loads(Exchange(model, Request("", [UserMessage(text="Go.")], specs), "").content)["tools"]
    assert len(sent) > 20
    for spec, tool in zip(specs, sent, strict=True):
        parameters = tool["function"].get("parameters")
        assert list(parameters["properties"] if parameters else ()) == list(spec.parameters["properties"])
        if parameters:
            check(parameters, spec.name)


def test_what_gemini_has_no_word_for_is_said_in_words_that_it_has():
    count = {"anyOf": [{"type": "integer", "exclusiveMinimum": 0}, {"type": "null"}], "default": None}
    given = {"type": "object", "additionalProperties": False, "properties": {"const": count, "kind": {"const": "a"}}}
    expected = {"const": {"type": "integer", "minimum": 1}, "kind": {"type": "string", "enum": ["a"]}}
    assert schemas.for_gemini(given) == {"type": "object", "properties": expected}
