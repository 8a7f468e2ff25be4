"""A tool that reads the database. Models write no SQL: it runs the tool's own ORM queries, as the reader."""

from typing import Any, ClassVar

from django.db.models import Model

from apps.agents.tools import readonly_db_role
from apps.agents.tools.interface import Output, Tool, ToolContext


class Lookup(Tool):
    reads: ClassVar[tuple[type[Model], ...]]
    """Naming a model here is what lets the reader see its table."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        readonly_db_role.ALLOWED.update(cls.reads)

    def perform(self, context: ToolContext) -> Output:
        with readonly_db_role.reading():
            return Output(self.look(context.run.agent.project_id, context.run.subject))

    def look(self, project_id: int, subject: int) -> str:
        """Answers the call. Every query filters by the project. `subject` is the run's."""
        raise NotImplementedError
