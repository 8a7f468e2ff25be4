"""Copies of the tasks' repositories, from which each agent gets one that ends at its task's commit."""

import re
from dataclasses import replace
from pathlib import Path

from apps.analysis.inspection.paths import is_test
from apps.core.refusals import Refusal
from apps.evaluation import cases
from apps.evaluation.cases import Case
from apps.repos import locations, names
from apps.repos.process import GitFailure, git
from apps.repos.source import Source

DIFF = ("diff-tree", "-r", "--patch", "--binary", "--no-renames")


class Sources:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._clones: dict[str, Path] = {}
        folder.mkdir()

    def pin(self, given: list[Case]) -> list[Case]:
        """The cases with their commits' full ids, or a refusal that names each line that cannot be found."""
        pinned, complaints, unreadable = [], [], set()
        for case in given:
            try:
                if case.repository not in unreadable:
                    pinned.append(self._pinned(case))
            except (Refusal, GitFailure) as problem:
                complaints.append(f"Line {case.line}: {problem}")
                if case.repository not in self._clones:
                    unreadable.add(case.repository)
        cases.refuse(complaints)
        return pinned

    def cut(self, case: Case) -> Path:
        """A repository with the commit's history and tags, and no other object: agents can read all that it holds."""
        clone, cut = self._clones[case.repository], self.folder / f"line-{case.line}.git"
        git(clone, "update-ref", "refs/evaluated", case.commit)
        git(self.folder, "init", "--quiet", "--bare", "--template=", "--initial-branch=main", cut.name)
        Source(str(clone)).reach(cut, "fetch", ["--quiet", "--update-shallow"], ["refs/evaluated:refs/heads/main"])
        return cut

    def _clone(self, repository: str) -> Path:
        if repository not in self._clones:
            clone, source = self.folder / f"source-{len(self._clones)}.git", locations.inspect(repository).location
            Source(source).reach(self.folder, "clone", ["--quiet", "--bare", "--no-local", "--template="], [clone.name])
            self._clones[repository] = clone
        return self._clones[repository]

    def _commit(self, repository: str, name: str) -> str:
        clone = self._clone(repository)

        def look_up() -> str:
            return git(
                clone, "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}", ok=(0, 1, 128)
            ).text

        if not look_up() and re.fullmatch("[0-9a-f]{40}", name):
            # A clone leaves out a commit that is on no branch, such as a pull request's.
            source = Source(locations.inspect(repository).location)
            source.reach(clone, "fetch", ["--quiet"], [f"{name}:refs/wanted/{name}"], ok=(0, 1, 128))
        if not re.fullmatch("[0-9a-f]{40}", found := look_up()):
            raise Refusal(f"{repository} has no commit {name}. Give its full id, or a branch or a tag.")
        return found

    def _pinned(self, case: Case) -> Case:
        case = replace(case, commit=self._commit(case.repository, case.commit))
        if not case.solution_commit:
            return case
        clone, ends = self._clone(case.repository), (case.commit, self._commit(case.repository, case.solution_commit))
        changed = git(clone, "diff-tree", "-r", "-z", "--name-only", "--no-renames", *ends).fields
        if not changed:
            raise Refusal("`solution_commit` has the same files as `commit`, which must be from before the solution.")
        tests = [path.decode(errors="surrogateescape") for path in changed if is_test(names.to_text(path))]
        test_patch = case.test_patch or (git(clone, *DIFF, *ends, "--", *tests).data if tests else b"")
        return replace(case, test_patch=test_patch, solution_patch=git(clone, *DIFF, *ends).data)
