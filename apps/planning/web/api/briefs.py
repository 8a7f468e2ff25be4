"""Briefs."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.authentication import person
from apps.core.rest import valid
from apps.delivery.web.api.batches import WholeBatchSerializer
from apps.planning import brief_batch, briefs, stages
from apps.planning.models import Brief
from apps.planning.web.serializers import BriefSerializer
from apps.projects.lookups import ListInProject, Rows
from apps.timeline.api import AttachmentIds, EventSerializer


class NewBriefSerializer(serializers.Serializer[None]):
    text = serializers.CharField(help_text="In any language, up to 200,000 bytes.")
    attachments = AttachmentIds()


class BriefMessageSerializer(serializers.Serializer[None]):
    text = serializers.CharField(required=False, allow_blank=True)
    to = serializers.CharField(required=False, allow_blank=True, help_text="A planner who has joined, by name.")
    attachments = AttachmentIds()


class ProjectBriefs(ListInProject):
    queryset = Brief.objects.select_related("session")
    serializer_class = BriefSerializer

    def list(self, request: Request, pk: int) -> Response:
        page = self.paginate_queryset(self.filter_queryset(self.get_queryset())) or []
        return self.get_paginated_response(self.get_serializer(stages.of(page), many=True).data)

    @extend_schema(request=NewBriefSerializer, responses={201: BriefSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Gives an idea to the Creative. Its questions arrive as actions of the kind `question`."""
        brief = briefs.submit(person(request), self.project, **valid(NewBriefSerializer, request))
        return Response(BriefSerializer(stages.of([brief])[0]).data, status.HTTP_201_CREATED)


class Briefs(Rows):
    queryset = Brief.objects.select_related("session", "project")
    serializer_class = BriefSerializer

    def retrieve(self, request: Request, pk: int) -> Response:
        return Response(BriefSerializer(stages.of([self.get_object()])[0]).data)

    @extend_schema(request=BriefMessageSerializer, responses={201: EventSerializer})
    @action(detail=True, methods=["post"])
    def messages(self, request: Request, pk: int) -> Response:
        """Writes to one planner, or to whoever has the work."""
        event = briefs.say(person(request), self.get_object(), **valid(BriefMessageSerializer, request))
        return Response(EventSerializer(event).data, status.HTTP_201_CREATED)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def ready(self, request: Request, pk: int) -> Response:
        """“Ready to build”: hands the brief to the Product Owner."""
        briefs.mark_ready(person(request), self.get_object())
        return self.retrieve(request, pk)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: int) -> Response:
        """Takes up the planners that stopped, with the same conversations."""
        briefs.retry(person(request), self.get_object())
        return self.retrieve(request, pk)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def discard(self, request: Request, pk: int) -> Response:
        """Ends a brief that has no unfinished task, and removes its stories that were not promoted."""
        briefs.discard(person(request), self.get_object())
        return self.retrieve(request, pk)

    @extend_schema(request=None, responses={201: WholeBatchSerializer})
    @action(detail=True, methods=["post"])
    def batch(self, request: Request, pk: int) -> Response:
        """Runs the brief's tasks as a batch, including those of stories that are promoted later."""
        batch = brief_batch.run_as_batch(person(request), self.get_object())
        return Response(WholeBatchSerializer(batch).data, status.HTTP_201_CREATED)
