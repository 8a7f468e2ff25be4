"""The shapes in which agents and people write the backlog and the architecture."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints
from pydantic_core import PydanticCustomError

from apps.core.text import is_blank, storable


def _not_blank(text: str) -> str:
    if is_blank(text):
        raise PydanticCustomError("blank", "It is blank. Type a few words")
    return text


Reference = int | str
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000), AfterValidator(storable)]
Sentence = Annotated[Text, Field(min_length=1), AfterValidator(_not_blank)]
Title = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(lambda title: " ".join(storable(title).split())),
    AfterValidator(_not_blank),
]
ModuleName = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")
]


class Draft(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class RuleDraft(Draft):
    revises: Reference | None = None
    """The number of an existing rule that this replaces. Leave it out for a new rule."""
    title: Title
    text: Text = ""
    """The rule in full, so that it can be tested."""


class Requirement(Draft):
    kind: Literal["performance", "security", "other"]
    """Performance and security requirements each get a reviewer of their own."""
    text: Sentence


class TaskDraft(Draft):
    title: Title
    description: Text = ""
    criteria: list[int] = []
    """Which of the story's criteria it delivers, counted from 1. Empty means all."""
    after: list[Reference] = []
    """Tasks of any story that must be merged first, by title or number."""


class StoryText(Draft):
    epic: Title
    """Its epic's title. A new title makes a new epic."""
    title: Title
    description: Text = ""
    functional: list[Sentence] = []
    non_functional: list[Requirement] = []
    criteria: list[Sentence] = Field(min_length=1)
    """Acceptance criteria, each one provable by a test."""
    rules: list[Reference] = []
    """The business rules that it covers, by number."""


class StoryDraft(StoryText):
    revises: Reference | None = None
    """The number of an unpromoted story that this replaces, tasks and all. Leave it out for a new story."""
    tasks: list[TaskDraft] = Field(min_length=1)


class ModuleDraft(Draft):
    name: ModuleName
    """Short, in ASCII, such as `api`. An existing name revises that module."""
    description: Sentence
    path: Text = ""
    """Its folder in the repository."""
    technology: Text = ""
    container: Text = ""
    """The deployed process or store that it is part of. Empty if it is one of its own."""
    depends_on: list[str] = []


class Outsider(Draft):
    name: Title
    kind: Literal["person", "system"]
    description: Text = ""
    modules: list[str] = []
    """The modules that this person uses, or that use this system."""


class TaskPlace(Draft):
    task: Reference
    module: str


class Assignment(Draft):
    story: Reference
    modules: list[str] = Field(min_length=1)
    tasks: list[TaskPlace] = []
    """Each task's module, when the story has more than one."""


class AdrDraft(Draft):
    revises: Reference | None = None
    """The number of an ADR that this replaces, before it goes to the repository. Leave it out for a new ADR."""
    title: Title
    context: Sentence
    decision: Sentence
    consequences: Sentence
    modules: list[str] = []
    """The modules whose developers must know it. Empty means all."""


class Staffing(Draft):
    module: str
    agents: int = Field(1, ge=1, le=20)
