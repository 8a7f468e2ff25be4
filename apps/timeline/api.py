"""A session's events, and a person's attachments."""

from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import path
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.authentication import person
from apps.core.refusals import Refusal
from apps.core.rest import Pages, valid
from apps.timeline import attachment_views, attachments
from apps.timeline.events import AttachedFile
from apps.timeline.lookups import session_of
from apps.timeline.models import Event


class EventSerializer(serializers.ModelSerializer[Event]):
    actor = serializers.CharField(source="actor_name")
    payload = serializers.JSONField(source="data")

    class Meta:
        model = Event
        fields = ["seq", "type", "actor", "actor_kind", "model", "sentence", "payload", "created_at"]


class EventFilter(filters.FilterSet):  # type: ignore[misc]
    after = filters.NumberFilter("seq", "gt")


class EventPages(Pages):
    ordering = "seq"


class Events(generics.ListAPIView[Event]):
    queryset = Event.objects.none()
    serializer_class = EventSerializer
    filterset_class = EventFilter
    pagination_class = EventPages

    def get_queryset(self) -> QuerySet[Event]:
        return session_of(self.request, self.kwargs["pk"]).events.all()


class AttachmentIds(serializers.ListField):
    """The `attachments` of any request that takes them."""

    child = serializers.IntegerField()

    def __init__(self) -> None:
        super().__init__(default=list, help_text="Ids that `POST attachments/` gave.")


class AttachmentSerializer(serializers.Serializer[AttachedFile]):
    file = serializers.FileField(write_only=True, allow_empty_file=True)
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(read_only=True)
    size = serializers.IntegerField(read_only=True)
    is_image = serializers.BooleanField(read_only=True)


class Attachments(APIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=AttachmentSerializer, responses={201: AttachmentSerializer})
    def post(self, request: Request) -> Response:
        """Uploads one file of up to 10 MB. Give its id in the `attachments` of a task, brief, review or message."""
        sent = valid(AttachmentSerializer, request)["file"]
        if len(request.FILES.getlist("file")) > 1:
            raise Refusal("Send each file in a request of its own.", "file")
        file = attachments.upload(person(request), sent.name, sent)
        return Response(AttachmentSerializer(file).data, status.HTTP_201_CREATED)


class AttachmentContent(APIView):
    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    def get(self, request: Request, pk: int) -> HttpResponse:
        """The file as it was uploaded."""
        return attachment_views.as_download(person(request), pk)


urlpatterns = [
    path("attachments/", Attachments.as_view(), name="attachments"),
    path("attachments/<int:pk>/", AttachmentContent.as_view(), name="attachment"),
    path("sessions/<int:pk>/events/", Events.as_view(), name="events"),
]
