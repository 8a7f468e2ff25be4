"""The base of every admin screen, read-only and limited to the viewer's workspaces, and the audit of jobs."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from apps.core.models import Job


class AuditAdmin(ModelAdmin):  # type: ignore[misc]
    """A read-only screen. Rows change only through the functions that check roles and write events."""

    workspace_lookup = "workspace"
    """The path from the model to its workspace, such as `project__workspace`."""
    ordering = ["-pk"]
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = super().get_queryset(request)
        return rows.filter(**{f"{self.workspace_lookup}__memberships__user": request.user})

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return self.has_module_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


@admin.register(Job)
class JobAdmin(AuditAdmin):
    list_display = ["id", "kind", "subject", "session_id", "machine", "waiting_for", "due_at", "ended_at"]
    list_filter = ["kind", ("ended_at", admin.EmptyFieldListFilter)]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        """A job holds its session's id as a plain value. One with no session is for the installation's superusers."""
        sessions = apps.get_model("timeline.Session").objects.filter(workspace__memberships__user=request.user.pk)
        visible = Q(session_id__in=sessions.values("pk"))
        return Job.objects.filter(visible | Q(session_id=None) if request.user.is_superuser else visible)
