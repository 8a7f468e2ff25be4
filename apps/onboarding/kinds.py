"""The action kinds that set up a repository. Each looks before it acts, so it is safe to repeat after a crash."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from apps.accounts.models import MemberRole, User
from apps.actions.proposals import Proposal
from apps.core.failures import InfraFailure
from apps.delivery.state import project_settings
from apps.delivery.state.gitflow import DEV
from apps.onboarding import folders, locate, starter_files
from apps.onboarding.repository_facts import Found
from apps.projects.models import Project
from apps.repos import branch_names, publishing
from apps.repos.hosts import connections
from apps.repos.hosts.interface import GitHost
from apps.repos.mirror import Entry, Mirror
from apps.repos.models import Connection

FIRST_BRANCH = "main"
SET_UP_BRANCH = "brabo/set-up"


@dataclass(frozen=True)
class Outcome:
    note: str = ""
    url: str = ""


class SetUpStep(Proposal):
    role_needed = MemberRole.MAINTAINER
    template = "onboarding/cards/step.html"

    def is_optional(self) -> bool:
        """Whether the project can live without it."""
        return False

    def detail(self) -> str:
        return ""


class Creation(SetUpStep):
    """The step that comes before there is a project."""

    def create(self) -> Found:
        """Creates the repository. An empty one that is already there counts as this step's own, from before a crash."""
        raise NotImplementedError


class Change(SetUpStep):
    def perform(self, project: Project, approver: User) -> Outcome:
        raise NotImplementedError


class CreateRepository(Creation):
    kind = "create_repository"

    connection: int
    site: str
    owner: str
    name: str
    private: bool

    def sentence(self) -> str:
        return (
            f"Create the {'private' if self.private else 'public'} repository {self.owner}/{self.name} on {self.site}"
        )

    def create(self) -> Found:
        if not (connection := Connection.objects.filter(pk=self.connection).first()):
            raise InfraFailure(f"The connection to {self.site} was removed. Change the plan, and connect it again.")
        server = connections.server(connection)
        remote = server.find(f"{self.owner}/{self.name}") or server.create(self.owner, self.name, private=self.private)
        found = locate.described(connection, remote)
        if not found.empty or remote.private != self.private:
            raise InfraFailure(f"{remote.path} exists already, and is left as it is. Choose another name, or adopt it.")
        return found.model_copy(update={"default_branch": FIRST_BRANCH})


class CreateFolder(Creation):
    kind = "create_local_repository"

    path: str
    bare: bool

    def sentence(self) -> str:
        return f"Create a {'bare ' if self.bare else ''}repository in {self.path}"

    def create(self) -> Found:
        folders.initialise(Path(self.path), FIRST_BRANCH, bare=self.bare)
        if not (found := locate.find(None, self.path)).empty:
            raise InfraFailure(f"{self.path} has commits, and is left as it is. Choose another folder, or adopt it.")
        return found


class StartHistory(Change):
    kind = "start_history"

    branch: str

    def sentence(self) -> str:
        return f"Make the first commit on {self.branch}"

    def detail(self) -> str:
        return "It has no files, and gives tasks something to start from."

    def perform(self, project: Project, approver: User) -> Outcome:
        mirror = Mirror.of(project.pk)
        if (others := locate.branches(mirror.source)) and self.branch not in others:
            raise InfraFailure(f"The repository is no longer empty, and has no {self.branch}. Push that, then retry.")
        publishing.start_history(mirror, self.branch)
        host = connections.of(project.pk)
        if host and host.describe().default_branch != self.branch:
            host.set_default_branch(self.branch)
        return Outcome()


class NewFile(BaseModel):
    path: str
    content: str


class AddFiles(Change):
    kind = "add_files"

    branch: str
    files: list[NewFile]
    by_pull_request: bool

    def is_optional(self) -> bool:
        return True

    def sentence(self) -> str:
        paths = " and ".join(file.path for file in self.files)
        if self.by_pull_request:
            return f"Open a pull request into {self.branch} that adds {paths}"
        return f"Commit {paths} to {self.branch}"

    def detail(self) -> str:
        if self.by_pull_request:
            return f"That branch is protected, so the commit goes to {SET_UP_BRANCH}, for you to merge on the host."
        return ""

    def perform(self, project: Project, approver: User) -> Outcome:
        mirror = Mirror.of(project.pk)
        mirror.fetch()
        base = _tip(mirror, self.branch)
        if not (files := _absent(mirror, base, {file.path: file.content for file in self.files})):
            return Outcome("The files are there already.")
        title = f"Add {' and '.join(files)}"
        branch = branch_names.usable(mirror, SET_UP_BRANCH) if self.by_pull_request else self.branch
        parent = mirror.tip(branch) or base
        if files := _absent(mirror, parent, files):
            commit = mirror.commit(_tree_with(mirror, parent, files), [parent], author="brabo", message=title)
            publishing.push(mirror, branch, commit)
        if not self.by_pull_request:
            return Outcome()
        body = f"Part of setting up {project.name} in Brabo. No existing file is changed."
        pull = _host(project).ensure_pull(branch, self.branch, title, body)
        return Outcome(
            f"Pull request #{pull.number} is open. Merge it on the host; tasks need not wait for it.", pull.url
        )


class CreateBranch(Change):
    kind = "create_branch"

    branch: str
    start: str

    def is_optional(self) -> bool:
        return self.branch != DEV

    def sentence(self) -> str:
        return f"Create the branch {self.branch} from {self.start}"

    def perform(self, project: Project, approver: User) -> Outcome:
        mirror = Mirror.of(project.pk)
        if mirror.fresh_tip(self.branch):
            return Outcome("It is there already.")
        publishing.push(mirror, self.branch, _tip(mirror, self.start))
        return Outcome()


class SetTarget(Change):
    kind = "set_target"

    branch: str

    def sentence(self) -> str:
        return f"Send the project's pull requests to {self.branch}"

    def detail(self) -> str:
        return "This is a setting in Brabo. The repository's default branch stays as it is."

    def perform(self, project: Project, approver: User) -> Outcome:
        project_settings.configure(approver, project, target=self.branch)
        return Outcome()


class ProtectBranch(Change):
    kind = "protect_branch"

    branch: str

    def is_optional(self) -> bool:
        return True

    def sentence(self) -> str:
        return f"Protect {self.branch}, so that it changes only by pull request"

    def perform(self, project: Project, approver: User) -> Outcome:
        _host(project).protect(self.branch)
        return Outcome()


def _host(project: Project) -> GitHost:
    host = connections.of(project.pk)
    assert host, "Only a project on a host has this step in its plan."
    return host


def _tip(mirror: Mirror, branch: str) -> str:
    if tip := mirror.tip(branch):
        return tip
    raise InfraFailure(f"The repository no longer has the branch {branch}. Bring it back, then retry.")


def _absent(mirror: Mirror, commit: str, files: dict[str, str]) -> dict[str, str]:
    paths = mirror.paths(commit)
    return {path: content for path, content in files.items() if not starter_files.is_taken(path, paths)}


def _tree_with(mirror: Mirror, commit: str, files: dict[str, str]) -> str:
    entries = {path: Entry("100644", mirror.write_blob(content.encode())) for path, content in files.items()}
    return mirror.with_entries(commit, entries)
