"""The shapes of Insights in the API."""

from typing import Any

from rest_framework import serializers

from apps.insights.models import Analysis, Hypothesis, Patch, Precedent, Trait, Version
from apps.timeline.models import Event


class CitationSerializer(serializers.ModelSerializer[Event]):
    sentence = serializers.CharField()

    class Meta:
        model = Event
        fields = ["session", "seq", "sentence"]


class AnalysisSerializer(serializers.ModelSerializer[Analysis]):
    class Meta:
        model = Analysis
        fields = ["id", "analyst", "session", "trace", "status", "summary", "failure_origin", "failure_reason"]


class InstructionPatchSerializer(serializers.ModelSerializer[Patch]):
    class Meta:
        model = Patch
        fields = ["agent", "card", "obstacle"]


class HypothesisSerializer(serializers.ModelSerializer[Hypothesis]):
    events = CitationSerializer(many=True)
    patches = InstructionPatchSerializer(many=True)
    outcome = serializers.CharField(help_text="Its status or, once it is accepted, what became of its patches.")

    class Meta:
        model = Hypothesis
        exclude = ["decided_by"]


class AcceptanceSerializer(serializers.Serializer[Any]):
    instruction = serializers.CharField(required=False, help_text="Other words than those proposed.")
    colleagues = serializers.BooleanField(default=False, help_text="Also for the other agents of the same role.")


class InstructionVersionSerializer(serializers.ModelSerializer[Version]):
    created_by = serializers.CharField(source="created_by.display_name")

    class Meta:
        model = Version
        fields = ["number", "text", "reason", "created_by", "created_at"]


class NewInstructionsSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(allow_blank=True)
    base = serializers.IntegerField(help_text="The version in force that this edits, or 0.")


class RollbackSerializer(serializers.Serializer[Any]):
    version = serializers.IntegerField()


class GivenAnswerSerializer(serializers.Serializer[Any]):
    session = serializers.IntegerField(source="session.pk")
    question = serializers.CharField()
    answer = serializers.CharField()
    assumed = serializers.BooleanField()

    def get_fields(self) -> dict[str, Any]:
        return {"source": serializers.CharField(), **super().get_fields()}


class GivenAnswersSerializer(serializers.Serializer[Any]):
    results = GivenAnswerSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class PrecedentSerializer(serializers.ModelSerializer[Precedent]):
    class Meta:
        model = Precedent
        fields = ["id", "session", "source", "question", "answer", "status", "decided_at"]


class OverrulingSerializer(serializers.Serializer[Any]):
    instead = serializers.CharField(default="", allow_blank=True, help_text="The answer that holds from now on.")


class NewPrecedentSerializer(OverrulingSerializer):
    def get_fields(self) -> dict[str, Any]:
        return {"source": serializers.CharField(), **super().get_fields()}


class TraitSerializer(serializers.ModelSerializer[Trait]):
    workspace = serializers.IntegerField(source="membership.workspace_id")
    advice = serializers.CharField(help_text="What agents are told.")
    events = CitationSerializer(many=True)

    class Meta:
        model = Trait
        fields = ["workspace", "topic", "value", "advice", "events"]


class ProfileSerializer(serializers.Serializer[Any]):
    opted_out = serializers.BooleanField()
    traits = TraitSerializer(many=True, read_only=True)


class AnalystSerializer(serializers.Serializer[Any]):
    automatic = serializers.BooleanField(required=False)
    each = serializers.CharField(required=False, help_text="US dollars for one analysis.")
    month = serializers.CharField(required=False, help_text="US dollars for a month's automatic analyses.")
