"""Did the agent hand in without new files of its own, though it was told that git ignores them?"""

from apps.delivery.checks.interface import Check, Result, Subject
from apps.repos import names


class LeftOut(Check):
    name = "left_out"
    title = "Ignored files"
    position = 41
    needs_task = True
    has_row = has_status = False

    def run(self, subject: Subject) -> Result:
        run = subject.task.run if subject.task else None
        absent = set(((run and run.result) or {}).get("left_out", []))
        if not (absent and (absent := absent - set(subject.mirror.paths(subject.round.commit)))):
            return Result(outcome="not_run", summary="No new file was seen to be left out.")
        said = (
            f"The commit lacks new files that the agent made, since git ignores them: {names.listed(sorted(absent))}."
        )
        return Result.of_warnings([said], "")
