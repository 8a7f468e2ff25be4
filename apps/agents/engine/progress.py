"""Whether a run's latest steps got it anywhere. It goes by what they did, never by what the model says."""

from apps.agents.models import TreeState
from apps.agents.tools.checkout import WRITING
from apps.agents.tools.interface import ToolContext
from apps.agents.transcript import Transcript
from apps.llm.messages import AssistantMessage, Message, ToolResult

# git is kept from the checkout's .git, which may be gone or set up to run a program. A copy of the index there saves
# reading the files that did not change. A server's log grows by itself, and so is no work of the agent's.
_DIGEST = """
GIT_DIR=$(mktemp -d) || exit
trap 'rm -rf "$GIT_DIR"' EXIT
export GIT_DIR GIT_WORK_TREE="$PWD" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git init --quiet --template=
if [ -f .git/index ]; then cp -p .git/index "$GIT_DIR/index"; fi
changed() {
  git -c core.excludesFile=.git/info/exclude ls-files -z --modified --others --exclude-standard \\
    -x '*.log' -x '*.out' -x '*.pid' > "$GIT_DIR/list"
}
changed || { rm -f "$GIT_DIR/index"; changed; }
git update-index -z --info-only --add --remove --replace --stdin < "$GIT_DIR/list"
git ls-files -z --stage | git hash-object --stdin
"""


class Progress:
    """Judges a run's progress. For an agent that writes, that is a tree that it never had before.

    Reading the tree takes longer than a step does, so it is noted only where it may come to matter.
    """

    def __init__(self, context: ToolContext, transcript: Transcript) -> None:
        self.context, self.items = context, transcript.items
        self.writes = any(issubclass(tool, WRITING) for tool in context.role.tools)
        self._states = TreeState.objects.filter(run=context.run)

    def note_tree(self) -> str:
        """Stores a digest of the files as they are now, and gives it."""
        if state := self._states.filter(position=len(self.items)).first():
            return state.digest
        digest = self.context.sandbox().exchange(_DIGEST, limit=64).stdout.decode("ascii", "ignore").strip()
        with self.context.lease.atomic():
            TreeState.objects.create(run=self.context.run, position=len(self.items), digest=digest)
        return digest

    def tree_is_new(self, since: Message) -> bool:
        """Whether the files are as they were never noted to be, up to the reply that is or follows that message."""
        if not self.writes:
            return False
        at = next(at for at in reversed(range(len(self.items))) if self.items[at].message is since)
        while at < len(self.items) and not isinstance(self.items[at].message, AssistantMessage):
            at += 1
        return not self._states.filter(digest=self.note_tree(), position__lte=at).exists()

    def is_made(self, steps: int) -> bool:
        """Whether the last so many steps made progress."""
        messages = [item.message for item in self.items]
        if not self.writes:
            return mostly_new_calls(messages, steps)
        return self.tree_is_new([one for one in messages if isinstance(one, AssistantMessage)][-steps:][0])


def mostly_new_calls(messages: list[Message], steps: int) -> bool:
    """Whether more than half of the last steps were calls that worked, and had not been made before."""
    replies = [message for message in messages if isinstance(message, AssistantMessage)]
    worked = {message.call_id for message in messages if isinstance(message, ToolResult) and not message.is_error}
    before = {(call.name, call.arguments) for reply in replies[:-steps] for call in reply.calls}
    lately = {(call.name, call.arguments) for reply in replies[-steps:] for call in reply.calls if call.id in worked}
    return 2 * len(lately - before) > steps
