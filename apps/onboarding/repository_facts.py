"""What Brabo knows about a repository before it is a project."""

from pydantic import BaseModel

from apps.delivery.state import gitflow
from apps.repos.hosts.interface import BranchRules


class Found(BaseModel):
    """Where a repository is."""

    location: str
    name: str
    default_branch: str
    empty: bool = False
    warnings: list[str] = []
    connection: int | None = None
    path: str = ""
    web_url: str = ""
    can_push: bool = True
    can_administer: bool = False

    @property
    def label(self) -> str:
        return self.path or self.location


class Findings(Found):
    """What is in it, as far as a plan depends on that."""

    branches: list[str] = []
    """Only those with a name that a plan looks for."""
    in_the_way: list[str] = []
    """Branches such as `dev/ada`, beside which git allows no `dev`."""
    rules: dict[str, BranchRules] = {}
    template: str = ""
    """The path of its pull request template."""
    taken: list[str] = []
    """Those of Brabo's files whose place is taken."""
    test_command: str = ""
    set_up_command: str = ""
    unread: str = ""
    """Why the branches and files could not be read."""
    private: bool = True
    bare: bool = False
    """These two describe a repository that is yet to be created."""

    @property
    def stable(self) -> str:
        return gitflow.stable(self.default_branch, lambda name: name in self.branches)

    def is_protected(self, branch: str) -> bool:
        return branch in self.rules and self.rules[branch].protected

    def needs_protection(self, branch: str) -> bool:
        return not self.is_protected(branch) or self.rules[branch].lacks_pull_request_rule
