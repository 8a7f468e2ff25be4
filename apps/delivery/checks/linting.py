"""Runs a project's formatters, linters and hooks in the agent's checkout, as the work is handed in."""

import re
import shlex
from typing import Literal

from pydantic import BaseModel

from apps.agents.tools.interface import ToolContext, ToolError
from apps.analysis import globs
from apps.analysis.globs import PathCommand
from apps.analysis.inspection import linter_detection
from apps.core.leases import Wait
from apps.core.text import head_and_tail
from apps.delivery.checks import suites, tree_runs
from apps.delivery.checks.catalogue import rules
from apps.delivery.checks.tests_by_path import changed_paths
from apps.delivery.events import Linted
from apps.delivery.models import DeliverySettings, Task
from apps.delivery.models.checks import CheckSettings
from apps.delivery.state import feedback
from apps.repos import checkouts, commit_files, names
from apps.repos.mirror import Mirror
from apps.repos.models import Checkout
from apps.sandbox.egress import trusted_commands
from apps.timeline.record import record

FILES = "{files}"
NOT_FOUND = 127
OUTPUT_BYTES = 6000
_VARYING = re.compile(r"\b[0-9a-f]{7,}\b|\d+| +")
# Hooks look at what is staged. On the base, the files are staged as if they were new.
_STAGE = "git reset -q --soft {base}; git add -A"
_STAGE_ON_BASE = (
    'git --literal-pathspecs rm -q --cached -- "$@"; git -c user.name=brabo -c user.email=brabo@brabo.invalid '
    'commit -q --no-verify -m Base; git --literal-pathspecs add -f -- "$@"'
)
# A hook fails when it has fixed something, so only a second failure counts. The agent's HEAD and index are put back,
# since they say what it added by force and what it stopped tracking.
_SCRIPT = """set -- {paths}
export PATH="node_modules/.bin:$PWD/node_modules/.bin:$PATH" npm_config_yes=false NO_COLOR=1
{{ was=$(git rev-parse HEAD); cp -p .git/index .git/index.kept; {stage}; }} >/dev/null 2>&1
trap '{{ git reset -q --soft "$was"; mv -f .git/index.kept .git/index; }} >/dev/null 2>&1' EXIT
lint() (
{command}
)
lint "$@" >/dev/null 2>&1 || {{ git add -u >/dev/null 2>&1; lint "$@"; }}
"""


class Result(BaseModel):
    command: str
    outcome: Literal["passed", "not_installed", "failed_before", "failed"]
    """`failed_before`: it fails on the base too."""
    output: str = ""
    base_output: str = ""

    @property
    def says_more_than_before(self) -> bool:
        """Whether it complains of more than on the base, apart from line numbers and hashes."""
        now, before = (_VARYING.sub("", text).splitlines() for text in (self.output, self.base_output))
        return len(now) > len(before) or not set(now) <= set(before)


def linters_at(mirror: Mirror, base: str) -> list[PathCommand]:
    """The project's linters, detected on the base, so that a change cannot take away one that it would fail."""
    given = CheckSettings.of(mirror.project_id).linters
    return detected_at(mirror, base) if given is None else PathCommand.each(given)


def detected_at(mirror: Mirror, base: str) -> list[PathCommand]:
    with commit_files.files_at(mirror, base) as read:
        return linter_detection.linters(mirror.paths(base), read)


class Pass:
    """One pass of the linters over the tree that the agent hands in."""

    def __init__(self, context: ToolContext, task: Task, tree: str) -> None:
        self.context, self.lease, self.task, self.tree = context, context.lease, task, tree
        self.mirror, self.base = Mirror.of(task.project_id), task.change.base

    def run(self) -> tuple[str, list[Result]]:
        """The tree with their fixes, and how each fared. Raises `ToolError` with what the agent must put right."""
        linters = linters_at(self.mirror, self.base)
        changed = self._regular(self.tree, changed_paths(self.mirror, self.base, self.tree)) if linters else []
        due = [(linter, files) for linter in linters if (files := globs.matching(linter.paths, changed))]
        if not due:
            return self.tree, []
        ran = [linter for linter, _ in due]
        try:
            results = [self._lint(linter, files) for linter, files in due]
        except Wait:
            # The next pass would take what they have done so far for the agent's own work.
            self._fixed_tree(ran, changed)
            raise
        tree = self._fixed_tree(ran, changed)
        for result, (linter, files) in zip(results, due, strict=True):
            if result.outcome == "failed":
                self._compare_with_base(result, linter, files)
        self._conclude(results, changed_paths(self.mirror, self.tree, tree))
        return tree, results

    def _regular(self, tree: str, paths: list[str]) -> list[str]:
        """Those that are files in the tree, under names that a command can hold."""
        entries = self.mirror.entries(tree)
        return [path for path in paths if (entry := entries.get(path.encode())) and entry.mode.startswith("100")]

    def _lint(self, linter: PathCommand, files: list[str]) -> Result:
        seconds = DeliverySettings.of(self.task.project_id).test_seconds
        script = _script(linter, files, _STAGE.format(base=self.base))
        done = trusted_commands.run(self.context.sandbox(), script, self.lease, seconds=seconds)
        if done.exit_code == 0:
            return Result(command=linter.command, outcome="passed")
        outcome: Literal["not_installed", "failed"] = "not_installed" if done.exit_code == NOT_FOUND else "failed"
        return Result(command=linter.command, outcome=outcome, output=head_and_tail(done.output, OUTPUT_BYTES))

    def _fixed_tree(self, linters: list[PathCommand], changed: list[str]) -> str:
        """Undoes fixes that would break a rule, and those that a whole-project tool made outside the change."""
        assert self.task.checkout_id
        self.context.close()
        tree = checkouts.snapshot(self.task.checkout_id, self.lease)
        fixed = changed_paths(self.mirror, self.tree, tree)
        sweeping = [glob for linter in linters if FILES not in linter.command for glob in linter.paths]
        ruled = [*rules.protected_globs(self.task), *CheckSettings.of(self.task.project_id).append_only]
        if not (unwanted := {*globs.matching(sweeping, set(fixed) - set(changed)), *globs.matching(ruled, fixed)}):
            return tree
        tree, row = self.mirror.graft(tree, self.tree, unwanted), Checkout.objects.get(pk=self.task.checkout_id)
        self.mirror.keep(tree, [row.commit])
        with self.lease.atomic():
            checkouts.rebuild(row.pk, row.commit, tree)
        return tree

    def _compare_with_base(self, result: Result, linter: PathCommand, files: list[str]) -> None:
        """Runs a failed linter on the base. If every file is new, an old one shows whether the tool works at all."""
        known = self._regular(self.base, files)
        known = known or self._regular(self.base, globs.matching(linter.paths, self.mirror.paths(self.base)))[:1]
        if not known:
            return
        script = _script(linter, known, _STAGE_ON_BASE)
        asker = tree_runs.asker(self.lease, self.task.moved_at)
        suite = suites.request(self.task.project_id, self.base, script, asker=asker)
        tree_runs.wait(self.lease, [suite], "a linter that failed, which is running on the base")
        if suite.red:
            result.outcome, result.base_output = "failed_before", head_and_tail(suite.output, OUTPUT_BYTES)

    def _conclude(self, results: list[Result], fixed: list[str]) -> None:
        """Records the pass and raises its failures. One that the base has is told once, if the change adds to it."""
        earlier = self.task.session.events.filter(type=Linted.type)
        told = {command for event in earlier for command in event.data["told"]}
        worse = [one for one in results if one.outcome == "failed_before" and one.says_more_than_before]
        objections = [one for one in results if one.outcome == "failed" or (one in worse and one.command not in told)]
        with self.lease.atomic():
            record(self.task.session_id, Linted(fixed=fixed, told=[o.command for o in objections]))
        if objections:
            raise ToolError(feedback.word("linters", results=objections, fixed=names.listed(fixed)))


def _script(linter: PathCommand, files: list[str], stage: str) -> str:
    """The script that runs a linter. Paths are absolute, to hold after a `cd` and not be taken for options."""
    paths = " ".join(f'"$PWD"/{shlex.quote(path)}' for path in files)
    return _SCRIPT.format(paths=paths, stage=stage, command=re.sub(r"""(["']?)\{files\}\1""", '"$@"', linter.command))
