"""Editing the backlog in place: GET gives the editor, and POST saves it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from apps.accounts.authentication import person
from apps.accounts.forms import cleaned
from apps.core import edits
from apps.core.locks import project_lock
from apps.planning import curation
from apps.planning.models import PlannedTask, Rule, Story
from apps.planning.web.pages.forms import RuleForm, StoryForm, TaskForm
from apps.planning.web.pages.shared import changed
from apps.projects.lookups import project_of, row_of


def _stored(form: forms.Form) -> list[Any]:
    """The values that the editor showed. A task names its criteria by number, so their wording is among them."""
    return [edits.initial(form), form.criteria if isinstance(form, TaskForm) else None]


def _editor(request: HttpRequest, form: forms.Form, name: object, **context: object) -> HttpResponse:
    shown = {"form": form, "name": name, "stored": _stored(form), **context}
    return render(request, "planning/backlog/editor.html", shown)


@contextmanager
def _saving(request: HttpRequest, row: Rule | Story | PlannedTask, shape: Any) -> Iterator[dict[str, Any]]:
    """Gives what was typed, and keeps other editors of the row out meanwhile."""
    with project_lock(row.project_id):
        form = shape(get_object_or_404(type(row), pk=row.pk), request.POST)
        edits.check(request.POST, _stored(form))
        yield cleaned(form)


def new_rule(request: HttpRequest, pk: int) -> HttpResponse:
    project = project_of(request, pk)
    if request.method != "POST":
        return _editor(request, RuleForm(None, None), "a new rule")
    curation.write_rule(person(request), project, **cleaned(RuleForm(None, request.POST)))
    return changed()


def rule(request: HttpRequest, pk: int) -> HttpResponse:
    rule = row_of(request, Rule, pk)
    if request.method != "POST":
        return _editor(request, RuleForm(rule, None), rule.label, removable=not rule.stories.exists())
    with _saving(request, rule, RuleForm) as typed:
        curation.write_rule(person(request), rule.project, revises=rule.number, **typed)
    return changed()


def story(request: HttpRequest, pk: int) -> HttpResponse:
    story = row_of(request, Story, pk)
    if request.method != "POST":
        started = [task.label for task in story.tasks.select_related("task") if task.has_started]
        removable, adds_task = story.status != Story.Status.PROMOTED, len(started) == story.tasks.count()
        return _editor(
            request, StoryForm(story, None), story.label, started=started, removable=removable, adds_task=adds_task
        )
    with _saving(request, story, StoryForm) as typed:
        curation.edit_story(person(request), story.project, story.number, **typed)
    return changed()


def task(request: HttpRequest, pk: int) -> HttpResponse:
    task = row_of(request, PlannedTask, pk)
    if request.method != "POST":
        return _editor(request, TaskForm(task, None), task.label, started=[task.label] * task.has_started)
    with _saving(request, task, TaskForm) as typed:
        curation.edit_task(person(request), task.project, task.number, **typed)
    return changed()


@require_POST
def remove_rule(request: HttpRequest, pk: int) -> HttpResponse:
    rule = row_of(request, Rule, pk)
    curation.remove_rule(person(request), rule.project, rule.number)
    return changed()


@require_POST
def remove_story(request: HttpRequest, pk: int) -> HttpResponse:
    story = row_of(request, Story, pk)
    curation.remove_story(person(request), story.project, story.number)
    return changed()
