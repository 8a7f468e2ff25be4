"""Following the target forward from where autofix last saw it, and halting when it was rewritten."""

from apps.actions import lifecycle
from apps.actions.models import Action
from apps.autofix import cards, reports
from apps.autofix.kinds import AcceptHistory
from apps.autofix.models import AutofixRun, Mark
from apps.core.leases import Lease
from apps.core.text import one_line, storable
from apps.delivery.development import task_base
from apps.repos.mirror import Mirror

REMOVED_SHOWN = 10


class History:
    """The target as it is now, beside the mark."""

    def __init__(self, run: AutofixRun) -> None:
        self.run, self.mirror = run, Mirror.of(run.project_id)
        self.mirror.fetch()
        self.tip = task_base.head_of(self.mirror, run.target)
        marks = Mark.objects.filter(project=run.project_id, target=run.target)
        self.seen = marks.values_list("commit", flat=True).first() or ""
        self.rewritten = bool(self.seen) and not self._holds(self.seen)

    def _holds(self, commit: str) -> bool:
        """Whether the target has the commit. git exits with 128 if a mirror that was made afresh never had it."""
        return self.mirror.git("merge-base", "--is-ancestor", commit, self.tip, ok=(0, 1, 128)).code == 0

    def advance(self) -> None:
        """Moves the mark to the target's tip. Call in the transaction that gives the run its commit."""
        run = self.run
        Mark.objects.update_or_create(project_id=run.project_id, target=run.target, defaults={"commit": self.tip})
        lifecycle.void(cards.about(run, AcceptHistory), "the history that autofix knew is back")
        moved = "It has not moved." if self.seen == self.tip else f"It is a fast-forward from {self.seen[:8]}."
        run.log("allow", f"Follow {run.target} to {self.tip[:8]}", moved if self.seen else "This is the first look.")

    def halt(self, lease: Lease) -> None:
        run, standing, removed = self.run, self._standing_card(), self._removed()
        cause = f"The history of {run.target} was rewritten: {self.seen[:8]} is no longer in it."
        run.log("deny", f"Follow {run.target} to {self.tip[:8]}", f"It is no fast-forward from {self.seen[:8]}.")
        with cards.writing(run, lease):
            if standing:
                run.decision = standing
            else:
                lifecycle.void(cards.about(run, AcceptHistory), "the history was rewritten again")
                about = {"target": run.target, "last_seen": self.seen, "commit": self.tip, "removed": removed}
                cards.ask(run, AcceptHistory.model_validate({"run": run.pk, **about}), lease)
            if standing and standing.status == Action.Status.DENIED:
                cure = "That history was refused. Restore the old one, or start a run yourself to be asked again."
            else:
                cure = "The inbox asks whether to accept the new history."
            reports.close(run, AutofixRun.Outcome.HALTED, f"{cause} {cure}")

    def _standing_card(self) -> Action | None:
        """The card that already asks about this history, even before new commits. Only a person reopens a refusal."""
        card = cards.about(self.run, AcceptHistory).last()
        if not card or card.payload["last_seen"] != self.seen or not self._holds(card.payload["commit"]):
            return None
        refused = card.status == Action.Status.DENIED and not self.run.invoked_by_id
        return card if refused or card.status in (Action.Status.PENDING, Action.Status.APPROVED) else None

    def _removed(self) -> list[str]:
        options = (f"--max-count={REMOVED_SHOWN}", "--abbrev=8", "--format=%h %s", f"{self.tip}..{self.seen}", "--")
        lost = self.mirror.git("log", *options, ok=(0, 128)).data.decode(errors="replace")
        return [storable(one_line(line)) for line in lost.split("\n") if line]
