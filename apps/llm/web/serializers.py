"""The API's shapes for providers, models, choices, budgets and spend."""

from typing import Any

from rest_framework import serializers

from apps.llm import limits
from apps.llm.models import Model, Provider
from apps.llm.spending import prices


def _optional(**options: Any) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, allow_null=True, **options)


class ProviderSerializer(serializers.ModelSerializer[Provider]):
    has_key = serializers.SerializerMethodField()

    class Meta:
        model = Provider
        fields = ["id", "name", "kind", "url", "has_key", "paused_until", "pause_reason"]

    def get_has_key(self, provider: Provider) -> bool:
        return provider.credential_id is not None


class ConnectionSerializer(serializers.Serializer[Any]):
    url = _optional()
    key = _optional()


class NewProviderSerializer(ConnectionSerializer):
    kind = serializers.CharField()


class ModelSerializer(serializers.ModelSerializer[Model]):
    context_tokens = serializers.SerializerMethodField()
    output_tokens = serializers.SerializerMethodField()
    price_estimated = serializers.SerializerMethodField()
    input_price = serializers.SerializerMethodField()
    output_price = serializers.SerializerMethodField()
    sees_images = serializers.BooleanField(source="takes_images")

    class Meta:
        model = Model
        fields = [
            *("id", "name", "label", "context_tokens", "output_tokens", "input_price", "output_price"),
            *("price_estimated", "uses_tools", "sees_images", "reasons"),
        ]

    def get_context_tokens(self, model: Model) -> int | None:
        return limits.context_of(model)

    def get_output_tokens(self, model: Model) -> int | None:
        return limits.output_of(model)

    def get_price_estimated(self, model: Model) -> bool:
        return prices.is_estimate(model)

    def get_input_price(self, model: Model) -> float | None:
        return float(found[0]) if (found := prices.list_prices(model)) else None

    def get_output_price(self, model: Model) -> float | None:
        return float(found[1]) if (found := prices.list_prices(model)) else None


class NameSerializer(serializers.Serializer[Any]):
    model = serializers.CharField(allow_blank=True, allow_null=True)


class FiguresSerializer(serializers.Serializer[Any]):
    context_tokens = _optional()
    output_tokens = _optional()
    input_price = _optional(help_text="US$ per million tokens.")
    cached_price = _optional()
    output_price = _optional()
    uses_tools = serializers.BooleanField(required=False, allow_null=True)
    sees_images = serializers.BooleanField(required=False, allow_null=True)


class ModelTestSerializer(serializers.Serializer[Any]):
    seconds = serializers.FloatField()
    called_tool = serializers.BooleanField()


class SlotSerializer(serializers.Serializer[Any]):
    target = serializers.CharField()
    title = serializers.CharField()
    model = serializers.CharField(source="own.label", allow_null=True)
    effort = serializers.CharField(help_text="Blank is the default.")
    applies = serializers.CharField(source="applies.label", allow_null=True)
    applies_effort = serializers.CharField(source="applies.effort", allow_null=True)
    why = serializers.CharField(source="applies.why", allow_null=True)


class SlotsSerializer(serializers.Serializer[Any]):
    results = SlotSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class ChosenSerializer(NameSerializer):
    effort = _optional(help_text="`low`, `medium`, `high` or `max`, or null for the default. Left out, it stays.")


class AssignmentSerializer(ChosenSerializer):
    target = serializers.CharField()


class BudgetSerializer(serializers.Serializer[Any]):
    task = _optional(help_text="US dollars.")
    session = _optional()
    day = _optional()
    month = _optional(help_text="Always the workspace's. A project's route shows it, and cannot change it.")
    time_zone = serializers.CharField(required=False, help_text="Always the workspace's, as `month` is.")


class SpendQuerySerializer(serializers.Serializer[Any]):
    project = serializers.IntegerField(required=False, source="project_id", min_value=1, max_value=2**62)
    session = serializers.IntegerField(required=False, source="session_id", min_value=1, max_value=2**62)
    task = serializers.IntegerField(required=False, source="task_id", min_value=1, max_value=2**62)
    since = serializers.DateTimeField(required=False)


class SpentSerializer(serializers.Serializer[Any]):
    micro_dollars = serializers.IntegerField(source="micros")
    calls = serializers.IntegerField()
    tokens = serializers.IntegerField()
    unpriced_tokens = serializers.IntegerField()
    estimated = serializers.BooleanField()
    cache_hit_rate = serializers.FloatField(allow_null=True)
