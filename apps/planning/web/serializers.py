"""Planning's rows as the API gives them. Rows name each other by id, and modules by name."""

from typing import Any

from rest_framework import serializers

from apps.actions.models import Action
from apps.agents.engine import steering
from apps.agents.models import Run
from apps.core.models import Job
from apps.delivery.web.api.serializers import FailureSerializer
from apps.planning import briefs, roster, stages
from apps.planning.backlog import module_map
from apps.planning.models import Adr, Inquiry, Module, Plan, PlannedTask, Rule, Story
from apps.planning.roles import inquiries


def _ids(**options: Any) -> Any:
    return serializers.PrimaryKeyRelatedField(many=True, read_only=True, **options)


def _texts(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


class PlannerSerializer(serializers.Serializer[Run]):
    agent = serializers.CharField()
    status = serializers.CharField(help_text="`working`, `waiting`, `finished` or `failed`.")
    failure = FailureSerializer(allow_null=True, read_only=True)


class BriefSerializer(serializers.Serializer[stages.Progress]):
    id = serializers.IntegerField(source="brief.pk")
    project = serializers.IntegerField(source="brief.project_id")
    session = serializers.IntegerField(source="brief.session_id")
    title = serializers.CharField(source="brief.session.title")
    text = serializers.CharField(source="brief.text")
    summary = serializers.CharField(source="brief.summary", help_text="The product brief that the Creative recorded.")
    stage = serializers.ChoiceField(stages.Stage.choices)
    note = serializers.CharField(help_text="A sentence on where it stands.")
    why_not_ready = serializers.SerializerMethodField(help_text="Null while `ready/` applies.")
    planners = PlannerSerializer(source="runs", many=True)
    ready_at = serializers.DateTimeField(source="brief.ready_at", allow_null=True)
    created_at = serializers.DateTimeField(source="brief.created_at")

    def get_why_not_ready(self, progress: stages.Progress) -> str | None:
        return briefs.why_not_ready(progress.brief)


class StaffingSerializer(serializers.Serializer[None]):
    module = serializers.CharField()
    agents = _texts()


class PlanSerializer(serializers.ModelSerializer[Plan]):
    staffing = StaffingSerializer(many=True)

    class Meta:
        model = Plan
        fields = ["id", "brief", "reasons", "staffing", "at_once", "infra", "created_at"]


class RuleSerializer(serializers.ModelSerializer[Rule]):
    stories = _ids()

    class Meta:
        model = Rule
        fields = ["id", "label", "title", "text", "stories"]


class PlannedTaskSerializer(serializers.ModelSerializer[PlannedTask]):
    criteria = serializers.ListField(child=serializers.IntegerField(), help_text="Its story's, from 1. Empty: all.")
    module = serializers.CharField(allow_null=True)
    started = serializers.BooleanField(
        source="has_started", read_only=True, help_text="Once it has, edits no longer reach its `task`."
    )

    class Meta:
        model = PlannedTask
        fields = ["id", "label", "story", "title", "description", "criteria", "after", "module", "task", "started"]


class RequirementSerializer(serializers.Serializer[None]):
    kind = serializers.CharField(help_text="`performance`, `security` or `other`.")
    text = serializers.CharField()


class StorySerializer(serializers.ModelSerializer[Story]):
    epic = serializers.CharField(source="epic.title")
    status = serializers.CharField(help_text="`draft`, `returned` or `promoted`.")
    functional = _texts()
    non_functional = RequirementSerializer(many=True)
    criteria = _texts()
    modules = _texts(source="modules.all")
    tasks = PlannedTaskSerializer(many=True)

    class Meta:
        model = Story
        fields = (
            *("id", "label", "brief", "epic", "title", "description", "functional", "non_functional", "criteria"),
            *("rules", "modules", "status", "return_reason", "tasks"),
        )


class NearMatchSerializer(serializers.Serializer[None]):
    id = serializers.IntegerField()
    like = serializers.IntegerField(help_text="The earlier row with nearly the same title.")


class CoverageSerializer(serializers.Serializer[Any]):
    uncovered_rules = serializers.ListField(child=serializers.IntegerField())
    redundant_stories = serializers.ListField(child=serializers.IntegerField(), help_text="They add no coverage.")
    similar_rules = NearMatchSerializer(many=True)
    similar_stories = NearMatchSerializer(many=True)


class ModuleSerializer(serializers.ModelSerializer[Module]):
    depends_on = _texts(source="depends_on.all")
    stories = _ids()

    class Meta:
        model = Module
        fields = ["name", "description", "path", "technology", "container", "depends_on", "stories"]


class OutsiderSerializer(serializers.Serializer[None]):
    name = serializers.CharField()
    kind = serializers.CharField(help_text="`person` or `system`.")
    description = serializers.CharField()
    modules = _texts()


class ArchitectureSerializer(serializers.Serializer[Any]):
    stack = serializers.CharField()
    modules = ModuleSerializer(many=True)
    empty_modules = _texts(help_text="No story belongs to them.")
    outsiders = OutsiderSerializer(many=True)
    foundation = serializers.IntegerField(allow_null=True, help_text="The task that is merged before all others.")


class AdrSerializer(serializers.ModelSerializer[Adr]):
    modules = _texts(source="modules.all", help_text="Empty means all.")
    path = serializers.SerializerMethodField()
    task_status = serializers.CharField(source="task.status", allow_null=True)

    class Meta:
        model = Adr
        fields = (
            *("id", "label", "title", "context", "decision", "consequences"),
            *("modules", "path", "task", "task_status"),
        )

    def get_path(self, adr: Adr) -> str:
        return module_map.file_of(adr)


class DoingSerializer(serializers.Serializer[Run]):
    session = serializers.IntegerField(source="session_id")
    task = serializers.IntegerField(source="task_id", allow_null=True)
    title = serializers.CharField(source="session.title")


class MemberSerializer(serializers.Serializer[roster.Member]):
    id = serializers.IntegerField(source="agent.pk")
    name = serializers.CharField(source="agent.name")
    role = serializers.CharField(source="agent.role")
    module = serializers.CharField(source="developer.module", allow_null=True)
    state = serializers.ChoiceField(roster.STATES)
    doing = DoingSerializer(source="runs", many=True)


class InquirySerializer(serializers.Serializer[Inquiry]):
    id = serializers.IntegerField()
    project = serializers.IntegerField()
    session = serializers.IntegerField(help_text="A message to it is a follow-up.")
    question = serializers.CharField()
    commit = serializers.CharField(help_text="What the answer's files and lines refer to.")
    status = serializers.CharField(help_text="`working`, `answered` or `failed`.")
    waiting_for = serializers.CharField(allow_null=True)
    decision = serializers.IntegerField(allow_null=True, help_text="The action that it waits for, such as a budget's.")
    answer = serializers.CharField(allow_null=True, help_text="The latest, in Markdown.")
    failure = FailureSerializer(allow_null=True)

    def to_representation(self, inquiry: Inquiry) -> dict[str, Any]:
        """From one reading of its run, so that the status and the answer agree."""
        run = inquiries.run_of(inquiry)
        working = run.is_active or bool(steering.since_its_end(run))
        waits = Job.objects.open().filter(session_id=inquiry.session_id).exclude(waiting_for="").first()
        pending = Action.objects.pending().filter(workspace=inquiry.session.workspace_id).defer("payload")
        return {
            "id": inquiry.pk,
            "project": inquiry.project_id,
            "session": inquiry.session_id,
            "question": inquiry.question,
            "commit": inquiry.commit,
            "status": "working" if working else "failed" if run.failure_origin else "answered",
            "waiting_for": f"Waiting for {waits.waiting_for.rstrip('.')}." if waits else None,
            "decision": waits and next((action.pk for action in pending if action.topic in waits.topics), None),
            "answer": None if working else (run.result or {}).get("reply"),
            "failure": FailureSerializer(run.failure).data if run.failure and not working else None,
        }
