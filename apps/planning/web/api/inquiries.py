"""Questions about the code."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.authentication import person
from apps.core.rest import valid
from apps.delivery.web.api.serializers import TaskSerializer
from apps.planning.models import Inquiry
from apps.planning.roles import inquiries
from apps.planning.web.serializers import InquirySerializer
from apps.projects.lookups import ListInProject, Rows
from apps.timeline.api import AttachmentIds


class NewInquirySerializer(serializers.Serializer[None]):
    question = serializers.CharField()
    attachments = AttachmentIds()


class TaskTitleSerializer(serializers.Serializer[None]):
    title = serializers.CharField()


class ProjectInquiries(ListInProject):
    queryset = Inquiry.objects.select_related("session")
    serializer_class = InquirySerializer

    @extend_schema(request=NewInquirySerializer, responses={201: InquirySerializer})
    def post(self, request: Request, pk: int) -> Response:
        """An agent answers from a throwaway copy of the project's target branch."""
        inquiry = inquiries.ask(person(request), self.project, **valid(NewInquirySerializer, request))
        return Response(InquirySerializer(inquiry).data, status.HTTP_201_CREATED)


class Inquiries(Rows):
    queryset = Inquiry.objects.select_related("session", "project")
    serializer_class = InquirySerializer

    @extend_schema(request=TaskTitleSerializer, responses={201: TaskSerializer})
    @action(detail=True, methods=["post"])
    def task(self, request: Request, pk: int) -> Response:
        """Makes a task that carries the questions and their answers."""
        task = inquiries.make_task(person(request), self.get_object(), **valid(TaskTitleSerializer, request))
        return Response(TaskSerializer(task, context=self.get_serializer_context()).data, status.HTTP_201_CREATED)
