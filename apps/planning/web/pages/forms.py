"""The editors of a rule, a story and a task. `clean` leaves the fields as `curation` takes them."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict

from apps.planning.models import PlannedTask, Rule, Story

KINDS = ("performance", "security", "other")


def _title(label: str = "Title") -> forms.CharField:
    return forms.CharField(label=label, max_length=200, widget=forms.TextInput({"autocomplete": "off"}))


def _text(label: str, help_text: str = "") -> forms.CharField:
    widget = forms.Textarea({"rows": 2, "class": "growing", "data-submits": True})
    return forms.CharField(label=label, required=False, help_text=help_text, widget=widget)


class Lines(forms.Field):
    """A list of sentences, one on each line."""

    widget = forms.Textarea({"rows": 1, "class": "growing", "data-submits": True})

    def prepare_value(self, value: Iterable[str] | None) -> str:
        return "\n".join(text.replace("\r", "").replace("\n", " ") for text in value or ())

    def to_python(self, value: Any) -> list[str]:
        return [line.strip() for line in (value or "").split("\n") if line.strip()]


class Rows(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    widget = forms.CheckboxSelectMultiple

    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.label} {obj.title}"

    def clean(self, value: Any) -> Any:
        return [row.number for row in super().clean(value)]


class RuleForm(forms.Form):
    title = _title()
    text = _text("The rule in full", "Put it so that it can be tested.")

    def __init__(self, rule: Rule | None, data: QueryDict | None) -> None:
        initial = {"title": rule.title, "text": rule.text} if rule else {}
        super().__init__(data, initial=initial, auto_id=f"rule-{rule.pk if rule else 'new'}-%s")


class StoryForm(forms.Form):
    title = _title()
    epic = _title("Epic")
    description = _text("Description")
    criteria = Lines(label="Acceptance criteria", help_text="One on each line, here and below.")
    functional = Lines(label="Functional requirements", required=False)
    performance = Lines(label="Performance requirements", required=False, help_text="Any here adds a performance QA.")
    security = Lines(label="Security requirements", required=False, help_text="Any here adds a security QA.")
    other = Lines(label="Other non-functional requirements", required=False)

    def __init__(self, story: Story, data: QueryDict | None) -> None:
        initial = forms.model_to_dict(story) | {"epic": story.epic.title}
        initial |= {kind: [one["text"] for one in story.non_functional if one["kind"] == kind] for kind in KINDS}
        super().__init__(data, initial=initial, auto_id=f"story-{story.pk}-%s")
        rules = Rule.objects.filter(project=story.project_id)
        self.fields["rules"] = Rows(rules, label="Rules that it covers", required=False)

    def clean(self) -> dict[str, Any]:
        fields = self.cleaned_data
        fields["non_functional"] = [{"kind": kind, "text": text} for kind in KINDS for text in fields.pop(kind)]
        return fields


class TaskForm(forms.Form):
    title = _title()
    description = _text("Description")

    def __init__(self, task: PlannedTask, data: QueryDict | None) -> None:
        super().__init__(data, initial=forms.model_to_dict(task), auto_id=f"planned-{task.pk}-%s")
        self.criteria = task.story.criteria
        self.fields["criteria"] = forms.TypedMultipleChoiceField(
            label="Criteria that it delivers",
            help_text="With none ticked, it delivers them all.",
            choices=list(enumerate(self.criteria, 1)),
            coerce=int,
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )
        others = PlannedTask.objects.filter(project=task.project_id).exclude(pk=task.pk)
        self.fields["after"] = Rows(others, label="Starts once these are merged", required=False)
