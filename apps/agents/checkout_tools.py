"""The tools that work in a checkout."""

from typing import Annotated

from pydantic import Field

from apps.actions.proposals import Proposal
from apps.agents import background
from apps.agents.tools import Bench, Output, Tool
from apps.sandbox import files, kinds
from apps.sandbox.interface import DEFAULT_SECONDS, MAX_SECONDS

Word = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
NOT_FOUND = 127


class CheckoutTool(Tool):
    needs_sandbox = True


class Terminal(CheckoutTool):
    """Runs a command with bash at the checkout's root, and gives its output and exit code. Each call starts a new
    shell, with no stdin. Long output keeps its head and tail. A server started with `&` stays up for later commands,
    until you wait for a person or finish."""

    name = "terminal"

    command: Word
    timeout_seconds: int = Field(DEFAULT_SECONDS, gt=0)
    """Up to 1800. Raise it for a slow build or test suite."""

    @property
    def seconds(self) -> int:
        return min(self.timeout_seconds, MAX_SECONDS)

    def proposal(self, bench: Bench) -> Proposal:
        return kinds.Terminal(command=self.command, timeout_seconds=self.seconds, contained=bench.contained)

    def perform(self, bench: Bench) -> Output:
        done = bench.sandbox().run(self.command, seconds=self.seconds)
        bench.may_await_hosts |= bool(done.unanswered)
        ending = f"Ended at its time limit of {self.seconds} s" if done.exit_code is None else f"Exit {done.exit_code}"
        lines = [done.output.rstrip(), background.LEFT_RUNNING if done.left_running else "", f"[{ending}]"]
        if done.exit_code == NOT_FOUND:
            mistaken = (tool.name for tool in bench.role.tools if f" {tool.name}: command not found" in done.output)
            lines += [f"{name} is one of your tools, and no command. Call it as a tool." for name in mistaken]
        return Output("\n".join(filter(None, lines)).lstrip("\n"), ok=done.exit_code == 0)


class ReadFile(CheckoutTool):
    """Reads a text file. A long file comes in parts, and the result says how to get the next."""

    name = "read_file"

    path: Word
    start_line: int = Field(1, ge=0)
    line_count: int | None = Field(None, gt=0)

    def perform(self, bench: Bench) -> Output:
        return Output(files.read(bench.sandbox(), self.path, max(self.start_line, 1), self.line_count))


class SearchWorkspace(CheckoutTool):
    """Finds the lines that hold some text, in every file that git tracks or does not ignore."""

    name = "search_workspace"

    query: Word
    path: str = ""
    """Search only this folder or file."""
    regex: bool = False

    def perform(self, bench: Bench) -> Output:
        return Output(files.search(bench.sandbox(), self.query, self.path, self.regex))


class WriteFile(CheckoutTool):
    """Creates a file, with its folders, or replaces all of its content. To change part of a file, use edit_file."""

    name = "write_file"

    path: Word
    content: str

    def proposal(self, bench: Bench) -> Proposal:
        return kinds.WriteFile(path=self.path, content=self.content, contained=bench.contained)

    def perform(self, bench: Bench) -> Output:
        return Output(files.write(bench.sandbox(), self.path, self.content))


class EditFile(CheckoutTool):
    """Replaces one passage of a file and keeps every other byte."""

    name = "edit_file"

    path: Word
    old_text: str
    """Copied exactly from the file, with enough lines around it to occur only once."""
    new_text: str
    replace_all: bool = False
    """Replace every occurrence instead."""

    def proposal(self, bench: Bench) -> Proposal:
        return kinds.WriteFile(
            path=self.path,
            content=self.new_text,
            old_text=self.old_text,
            replace_all=self.replace_all,
            contained=bench.contained,
        )

    def perform(self, bench: Bench) -> Output:
        return Output(files.edit(bench.sandbox(), self.path, self.old_text, self.new_text, self.replace_all))


COMMANDS = (Terminal,)
READING = (ReadFile, SearchWorkspace)
WRITING = (WriteFile, EditFile)
