"""What a check is: what it needs, what it is given, and the result that it returns.

To add one, put a subclass of `Check` in a file of its own in `catalogue/`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self, Unpack

from pydantic import BaseModel, BeforeValidator, Field

from apps.analysis import globs
from apps.analysis.syntax.changes import Change
from apps.core.leases import Lease
from apps.core.text import storable
from apps.delivery.checks import rows, suites, tree_runs
from apps.delivery.checks.rows import Row
from apps.delivery.models import Round, Suite, Task
from apps.repos.changes import FileDiff
from apps.repos.hosts.interface import State
from apps.repos.mirror import Mirror

Text = Annotated[str, BeforeValidator(storable)]


class Stage(IntEnum):
    """When a check runs. A failure stops only the checks that need it, so that all findings go back in one message."""

    BEFORE_TESTS = 1
    WITH_TESTS = 2


@dataclass(frozen=True)
class Objection:
    """Why work goes back: a line for people, and the whole account for the agent."""

    line: str
    feedback: str
    about_red_base: bool = False


class Item(BaseModel):
    text: Text
    path: Text = ""
    line: int | None = None
    detail: Text = ""
    """More, in lines that keep their layout, such as a failing test's message."""
    mark: Literal["", "not_run", "unnoticed"] = ""
    """How the diff marks its line: no test ran it, or none noticed a break there."""
    kind: Literal["", "failure", "doubt", "note"] = ""
    """Blank: whatever its result's outcome is. A note is only listed."""
    key: Text = ""
    """What makes it the same item in a later round, if its text may vary."""

    @property
    def identity(self) -> tuple[str, str]:
        return self.path, self.key or self.text

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.text}" if place else self.text


class Result(BaseModel):
    outcome: Literal["passed", "doubt", "failed", "not_run"]
    summary: Text
    """One sentence."""
    headline: Text = ""
    """Its clause in the card's leading sentence, such as "every added line ran"."""
    items: list[Item] = []
    warnings: list[Text] = []
    """A sentence for each thing that a person should weigh. A doubt that gives none has its summary here."""
    advice: Text = ""
    """What would settle its doubts. The agent hears of them only with this, so give none where it can do nothing."""
    off: bool = False
    """It did not run, because a maintainer switched it off."""
    objection: Objection | None = Field(None, exclude=True)
    """For a failure whose summary and items are not all that the agent needs."""

    def model_post_init(self, context: Any) -> None:
        if self.outcome == "doubt" and not self.warnings:
            self.warnings = [self.summary]

    @property
    def failures(self) -> list[Item]:
        return [one for one in self.items if self.outcome == "failed" and one.kind in ("", "failure")]

    @property
    def doubts(self) -> list[Item]:
        return [one for one in self.items if (one.kind or self.outcome) == "doubt"]

    @property
    def for_the_agent(self) -> list[Item]:
        """The doubts that the agent is told of."""
        if not self.advice:
            return []
        return self.doubts if self.items else [Item(text=warning) for warning in self.warnings]

    @classmethod
    def of_warnings(cls, warnings: list[str], otherwise: str) -> Self:
        """A doubt if there are warnings, and else a pass."""
        return cls(
            outcome="doubt" if warnings else "passed", summary=" ".join(warnings) or otherwise, warnings=warnings
        )


@dataclass
class Subject:
    """The commit that is checked. For a bare commit there is no task, and `round` is never saved."""

    mirror: Mirror
    round: Round
    files: list[FileDiff]
    """The diff from `round.base` to `round.commit`, without the paths for which the check is switched off."""
    test_command: str
    lease: Lease
    began: datetime
    """A run that it has begun since then is not repeated, however it ended."""
    task: Task | None = None
    results: dict[str, Result] = field(default_factory=dict)
    """Of the checks that have run, by name."""
    off: Sequence[str] = ()
    """Globs of the paths for which the check is switched off."""
    all_files: list[FileDiff] = field(default_factory=list)
    """The whole diff."""

    def __post_init__(self) -> None:
        self.all_files = self.all_files or self.files

    def is_off(self, path: str) -> bool:
        return bool(self.off and path and globs.matching(self.off, [path]))

    def read(self, path: str) -> bytes | None:
        return self.mirror.read(self.round.commit, path)

    @cached_property
    def syntax(self) -> Change:
        """The change as syntax trees, which several checks read."""
        return Change(self.files, self.read, self.mirror.paths(self.round.commit))

    @cached_property
    def judged_before(self) -> set[str]:
        """The checks that gave the round a verdict in an earlier call of `evidence.run`."""
        return set(self.round.verdicts.values_list("gate", flat=True)) if self.task else set()

    def request(self, command: str, on: str = "", **options: Unpack[suites.Options]) -> Suite:
        """Asks for a run on the commit, or `on` another. Give several to `tree_runs.wait` to run side by side."""
        asker = tree_runs.asker(self.lease, self.began)
        return suites.request(self.mirror.project_id, on or self.round.commit, command, asker=asker, **options)

    def run(self, command: str, on: str = "") -> Suite:
        """Runs a command in a fresh sandbox, once for each tree."""
        suite = self.request(command, on)
        tree_runs.wait(self.lease, [suite], "a check, which is running")
        return suite

    def save(self) -> None:
        if self.round.pk:
            with self.lease.atomic():
                self.round.save()


class Check(ABC):
    """One question about a commit. Only `name`, `title` and `run` must be given."""

    name: ClassVar[str]
    """As it is stored, and as the API and the git host show it."""
    title: ClassVar[str]
    stage: ClassVar[Stage] = Stage.WITH_TESTS
    position: ClassVar[int] = 100
    """Within its stage, the lowest goes first."""
    needs: ClassVar[tuple[str, ...]] = ()
    """The checks that go before it. If one of them fails, this one is not run."""
    needs_task: ClassVar[bool] = False
    has_row: ClassVar[bool] = True
    """False if the card and the pull request show only its warnings."""
    has_status: ClassVar[bool] = True
    """Whether it has a status on the git host."""
    has_switch: ClassVar[bool] = True
    """False if a setting of its own says what it runs."""
    gives_verdict: ClassVar[bool] = False
    """It stores its own findings, with `verdicts.give`. Any other check's failures are stored for it."""

    @abstractmethod
    def run(self, subject: Subject) -> Result:
        """Checks the commit. After each wait for a run, it is called again from its start."""

    def forget(self, round: Round) -> None:  # noqa: B027
        """Stops reusing the runs that went badly, when a person has the round tried again."""

    def rows(self, round: Round, result: Result | None) -> list[Row]:
        """Its rows on the card. `result` is None until it has run."""
        if not result:
            return [rows.not_run(self.title, round)]
        return [Row(self.title, *rows.OUTCOMES[result.outcome], why=result.summary)]

    def host_status(self, round: Round, result: Result) -> tuple[State, str]:
        """Its status on a published commit. A doubt holds up no merge."""
        return "success", "See the warnings in the pull request." if result.warnings else "Passed."
