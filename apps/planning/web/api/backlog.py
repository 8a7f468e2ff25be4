"""Rules, stories and their tasks. An edit changes only the fields that it gives."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.authentication import person
from apps.core.rest import valid
from apps.planning import curation
from apps.planning.backlog import coverage
from apps.planning.models import PlannedTask, Rule, Story
from apps.planning.web import lookups
from apps.planning.web.serializers import (
    CoverageSerializer,
    PlannedTaskSerializer,
    RequirementSerializer,
    RuleSerializer,
    StorySerializer,
)
from apps.projects.lookups import InProject, ListInProject, Rows

RULES = Rule.objects.prefetch_related("stories")
STORIES = Story.objects.select_related("epic").prefetch_related(
    "rules", "modules", "tasks__after", "tasks__module", "tasks__task"
)


def _id_list(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.IntegerField(), max_length=1000, **options)


class RuleTextSerializer(serializers.Serializer[None]):
    title = serializers.CharField()
    text = serializers.CharField(required=False, allow_blank=True)


class StoryTextSerializer(serializers.Serializer[None]):
    epic = serializers.CharField(help_text="Its title. A new one makes a new epic.")
    title = serializers.CharField()
    description = serializers.CharField(allow_blank=True)
    functional = serializers.ListField(child=serializers.CharField())
    non_functional = RequirementSerializer(many=True)
    criteria = serializers.ListField(child=serializers.CharField(), allow_empty=False)
    rules = _id_list()


class TaskTextSerializer(serializers.Serializer[None]):
    title = serializers.CharField()
    description = serializers.CharField(allow_blank=True)
    criteria = _id_list(help_text="Its story's, counted from 1. Empty means all.")
    after = _id_list(help_text="Planned tasks that must be merged first.")


class StoryIdsSerializer(serializers.Serializer[None]):
    stories = _id_list()


class ReturnSerializer(serializers.Serializer[None]):
    reason = serializers.CharField()


class Editable(Rows):
    def edited(self, row: Any, shape: type[serializers.Serializer[None]]) -> dict[str, Any]:
        """The row's fields as they are, under those of the request."""
        given = self.request.data
        body = shape(data={**self.get_serializer(row).data, **given} if isinstance(given, dict) else given)
        body.is_valid(raise_exception=True)
        return dict(body.validated_data)


class ProjectRules(ListInProject):
    queryset = RULES
    serializer_class = RuleSerializer

    @extend_schema(request=RuleTextSerializer, responses={201: RuleSerializer})
    def post(self, request: Request, pk: int) -> Response:
        rule = curation.write_rule(person(request), self.project, **valid(RuleTextSerializer, request))
        return Response(RuleSerializer(rule).data, status.HTTP_201_CREATED)


class Rules(Editable):
    queryset = RULES
    serializer_class = RuleSerializer

    @extend_schema(request=RuleTextSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        rule = self.get_object()
        curation.write_rule(person(request), rule.project, revises=rule.number, **self.edited(rule, RuleTextSerializer))
        return self.retrieve(request)

    def destroy(self, request: Request, pk: int) -> Response:
        """Only a rule that no story covers."""
        rule = self.get_object()
        curation.remove_rule(person(request), rule.project, rule.number)
        return Response(status=status.HTTP_204_NO_CONTENT)


class ProjectStories(ListInProject):
    queryset = STORIES
    serializer_class = StorySerializer
    filterset_fields = ["status"]


class Promote(InProject):
    @extend_schema(request=StoryIdsSerializer, responses={204: None})
    def post(self, request: Request, pk: int) -> Response:
        """Promotes all of these drafts, or none. Their tasks start once they have a module and a plan."""
        ids = valid(StoryIdsSerializer, request)["stories"]
        curation.promote(person(request), self.project, lookups.numbers(Story, self.project, ids, "stories"))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Stories(Editable):
    queryset = STORIES
    serializer_class = StorySerializer

    @extend_schema(request=StoryTextSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Its tasks follow, except those that have started."""
        story = self.get_object()
        fields = self.edited(story, StoryTextSerializer)
        fields["rules"] = lookups.numbers(Rule, story.project, fields["rules"], "rules")
        curation.edit_story(person(request), story.project, story.number, **fields)
        return self.retrieve(request)

    def destroy(self, request: Request, pk: int) -> Response:
        """Only a story that is not promoted."""
        story = self.get_object()
        curation.remove_story(person(request), story.project, story.number)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=ReturnSerializer)
    @action(detail=True, methods=["post"], url_path="return")
    def send_back(self, request: Request, pk: int) -> Response:
        """Returns a draft to the Product Owner."""
        story = self.get_object()
        curation.send_back(person(request), story.project, story.number, **valid(ReturnSerializer, request))
        return self.retrieve(request)


class PlannedTasks(Editable):
    queryset = PlannedTask.objects.all()
    serializer_class = PlannedTaskSerializer

    @extend_schema(request=TaskTextSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Work that has started keeps what it was given."""
        task = self.get_object()
        fields = self.edited(task, TaskTextSerializer)
        fields["after"] = lookups.numbers(PlannedTask, task.project, fields["after"], "after")
        curation.edit_task(person(request), task.project, task.number, **fields)
        return self.retrieve(request)


class Coverage(InProject):
    serializer_class = CoverageSerializer

    def get(self, request: Request, pk: int) -> Response:
        """What the backlog leaves out or says twice."""
        found = coverage.of(self.project.pk)
        return Response(
            {
                "uncovered_rules": [rule.pk for rule in found.uncovered],
                "redundant_stories": [story.pk for story in found.redundant],
                "similar_rules": [{"id": one.pk, "like": other.pk} for one, other in found.similar_rules.items()],
                "similar_stories": [{"id": one.pk, "like": other.pk} for one, other in found.similar_stories.items()],
            }
        )
