"""The mirror, read-only and bounded."""

from dataclasses import asdict
from typing import Any

from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.core.failures import Failure
from apps.core.refusals import Refusal
from apps.delivery.state.project_settings import target_of
from apps.projects.lookups import InProject
from apps.repos import browsing
from apps.repos.browsing import Entry, Revision
from apps.repos.mirror import Mirror

REF = OpenApiParameter("ref", description="A branch, or a commit's id. By default, the branch that tasks merge into.")
PATH = OpenApiParameter("path", description="From the repository's root.")


class CommitSerializer(serializers.Serializer[Any]):
    sha = serializers.CharField()
    author = serializers.CharField()
    at = serializers.DateTimeField()
    subject = serializers.CharField()


class MirroredBranchSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    commit = CommitSerializer()


class BranchesSerializer(serializers.Serializer[Any]):
    branches = MirroredBranchSerializer(many=True)


class TreeEntrySerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    kind = serializers.CharField(help_text="`file`, `folder`, `link` or `submodule`.")
    sha = serializers.CharField()
    size = serializers.IntegerField(allow_null=True)


class ReadingSerializer(serializers.Serializer[Any]):
    commit = serializers.CharField()
    truncated = serializers.BooleanField(help_text="Whether there is more than this.")


class TreeSerializer(ReadingSerializer):
    entries = TreeEntrySerializer(many=True)


class FileSerializer(ReadingSerializer, TreeEntrySerializer):
    lines = serializers.ListField(child=serializers.CharField(), allow_null=True, help_text="Null if it is binary.")


class BlamedSerializer(serializers.Serializer[Any]):
    line = serializers.IntegerField()
    count = serializers.IntegerField()
    commit = CommitSerializer()


class BlameSerializer(ReadingSerializer):
    stretches = BlamedSerializer(many=True)


class MatchSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    line = serializers.IntegerField()
    text = serializers.CharField()


class FoundSerializer(ReadingSerializer):
    files = serializers.ListField(child=serializers.CharField(), help_text="Those whose path matches.")
    matches = MatchSerializer(many=True)


class Reading(InProject):
    def read(self, revision: Revision) -> dict[str, Any]:
        raise NotImplementedError

    def get(self, request: Request, pk: int) -> Response:
        ref = request.query_params.get("ref") or target_of(self.project)
        try:
            revision = Revision(Mirror.of(self.project.pk), ref)
            return Response(self.get_serializer({"commit": revision.sha, **self.read(revision)}).data)
        except Failure as failure:
            return Response({"detail": str(failure)}, 503)

    def entry(self, revision: Revision, *kinds: str) -> Entry:
        entry = revision.entry(self.request.query_params.get("path", ""))
        if entry.kind not in kinds:
            raise Refusal(f"“{entry.path or '/'}” is a {entry.kind}, and this route reads a {kinds[0]}.", "path")
        return entry


class Branches(Reading):
    """The latest first."""

    serializer_class = BranchesSerializer

    def read(self, revision: Revision) -> dict[str, Any]:
        return {"branches": browsing.branches(revision.mirror)}


@extend_schema(parameters=[REF, PATH])
class Tree(Reading):
    """What one folder holds."""

    serializer_class = TreeSerializer

    def read(self, revision: Revision) -> dict[str, Any]:
        entries, truncated = revision.children(self.entry(revision, "folder"))
        return {"entries": entries, "truncated": truncated}


@extend_schema(parameters=[REF, PATH])
class File(Reading):
    """The lines of a file's first megabyte."""

    serializer_class = FileSerializer

    def read(self, revision: Revision) -> dict[str, Any]:
        file = self.entry(revision, "file", "link")
        return {**asdict(file), "lines": revision.lines(file), "truncated": file.is_large}


@extend_schema(parameters=[REF, PATH])
class Blame(Reading):
    """The commit that last changed each stretch of a file's first megabyte."""

    serializer_class = BlameSerializer

    def read(self, revision: Revision) -> dict[str, Any]:
        file = self.entry(revision, "file", "link")
        lines = revision.lines(file)
        return {"stretches": revision.blame(file, 1, len(lines)) if lines else [], "truncated": file.is_large}


@extend_schema(parameters=[REF, OpenApiParameter("q", required=True, description="Literal text, in any case.")])
class Search(Reading):
    """Paths and lines that hold the text."""

    serializer_class = FoundSerializer

    def read(self, revision: Revision) -> dict[str, Any]:
        return asdict(revision.search(self.request.query_params.get("q", "")))


urlpatterns = [
    path("branches/", Branches.as_view(), name="code-branches"),
    path("tree/", Tree.as_view(), name="code-tree"),
    path("file/", File.as_view(), name="code-file"),
    path("blame/", Blame.as_view(), name="code-blame"),
    path("search/", Search.as_view(), name="code-search"),
]
