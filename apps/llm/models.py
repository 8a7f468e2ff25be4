"""Providers and their models, which model applies where, budgets, and the record of every call."""

from decimal import Decimal
from urllib.parse import urlsplit

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from apps.accounts.models import Credential, User, Workspace
from apps.actions.models import Action
from apps.core.models import Defaultable, Job
from apps.llm.money import DOLLAR
from apps.llm.vendors import VENDORS, Vendor
from apps.projects.models import Project
from apps.timeline.models import Session

SCRIPTED = "scripted"
"""The name of the tour's provider, which no other can get."""
NOT_FOR_CHAT = (
    r"embed|rerank|whisper|moderation|transcribe|dall-e|realtime|prompt-guard|nano-banana|gpt-3.5-turbo-instruct"
    r"|(^|[-_/:.])(tts|audio|live|image|imagen|veo|sora|lyria|orpheus|flux|bge|aqa|davinci|babbage)($|[-_/:.0-9])"
)
"""Most listings do not say what a model is for, so its name must. Python and PostgreSQL read this alike."""
CACHED_SHARE = Decimal("0.1")
"""What cached input is taken to cost, beside other input, where it has no price of its own."""


class ProviderQuerySet(models.QuerySet["Provider"]):
    def visible_to(self, user: User) -> "ProviderQuerySet":
        return self.connected().filter(workspace__memberships__user=user)

    def connected(self) -> "ProviderQuerySet":
        """Those that people added, and so may change and choose from."""
        return self.exclude(name=SCRIPTED)


class Provider(models.Model):
    """An account with a vendor, or a server of one's own."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="providers")
    name = models.SlugField(max_length=40, db_index=False, help_text="What comes before the colon in a model's label.")
    kind = models.CharField(max_length=20)
    url = models.TextField()
    credential = models.ForeignKey(Credential, models.SET_NULL, null=True, related_name="+")
    paused_until = models.DateTimeField(null=True)
    pause_reason = models.TextField(blank=True)
    strikes = models.PositiveIntegerField(default=0, help_text="Pauses since the last call that worked.")
    listed_at = models.DateTimeField(null=True, help_text="When it last gave its list of models.")

    objects = ProviderQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name"], name="provider_names_are_unique")]

    def __str__(self) -> str:
        return self.name

    @property
    def vendor(self) -> Vendor:
        return VENDORS[self.kind]

    @property
    def is_at_usual_address(self) -> bool:
        return self.url == self.vendor.url

    @property
    def is_ollama(self) -> bool:
        """Whether this is Ollama, which many people reach as `openai:`, at its usual port."""
        return self.kind == "ollama" or urlsplit(self.url).port == 11434

    @property
    def key(self) -> str:
        return self.credential.reveal() if self.credential else ""

    @property
    def pause_left(self) -> float:
        return max((self.paused_until - timezone.now()).total_seconds(), 0) if self.paused_until else 0


class ModelQuerySet(models.QuerySet["Model"]):
    def for_chat(self) -> "ModelQuerySet":
        """Without those whose name says that they are for something else, unless they are known to work or in use."""
        doubtful = Q(name__iregex=NOT_FOR_CHAT, listed=False)
        return self.filter(~doubtful | Q(uses_tools=True) | Exists(Assignment.objects.filter(model=OuterRef("pk"))))


class Model(models.Model):
    """What a provider's listing or a person said of a model. Null is unknown. Prices are US$ per million tokens."""

    provider = models.ForeignKey(Provider, models.CASCADE, related_name="offered", db_index=False)
    name = models.CharField(max_length=200)
    context_tokens = models.PositiveIntegerField(null=True)
    output_tokens = models.PositiveIntegerField(null=True)
    input_price = models.DecimalField(max_digits=12, decimal_places=6, null=True)
    cached_price = models.DecimalField(max_digits=12, decimal_places=6, null=True)
    output_price = models.DecimalField(max_digits=12, decimal_places=6, null=True)
    uses_tools = models.BooleanField(null=True)
    sees_images = models.BooleanField(null=True)
    reasons = models.BooleanField(null=True)
    thinking_types = ArrayField(models.TextField(), null=True, help_text="Of Anthropic's `adaptive` and `enabled`.")
    efforts = ArrayField(models.TextField(), null=True, help_text="The levels that it takes, in the provider's words.")
    listed = models.BooleanField(default=False, help_text="The provider's last list had this name.")
    edited = ArrayField(models.TextField(), default=list, help_text="The figures that a person set, which stay.")

    objects = ModelQuerySet.as_manager()
    answers_to_any_name = False
    """Only on a listing's unsaved rows: llama.cpp serves its one model whatever a request calls it."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["provider", "name"], name="model_names_are_unique")]

    def __str__(self) -> str:
        return self.label

    @property
    def label(self) -> str:
        return f"{self.provider.name}:{self.name}"

    @property
    def is_scripted(self) -> bool:
        return self.provider.name == SCRIPTED

    @property
    def takes_images(self) -> bool:
        if self.sees_images is None:
            return self.provider.vendor.sees_images and self.provider.is_at_usual_address
        return self.sees_images


class Effort(models.TextChoices):
    """How hard a model is asked to think. Blank leaves it at the default."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    MAX = "max"


class Assignment(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    target = models.CharField(max_length=60, help_text="Such as `workspace`, `area:review` or `agent:7`.")
    model = models.ForeignKey(Model, models.CASCADE, related_name="assignments")
    effort = models.CharField(max_length=10, choices=Effort, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "target"], name="one_model_per_target")]


class Seed(Defaultable):
    """A keyed digest of the BRABO_MODEL variables as they were last applied."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, primary_key=True, related_name="+")
    digest = models.CharField(max_length=64)
    provider = models.ForeignKey(Provider, models.SET_NULL, null=True, related_name="+")


class Scope(models.TextChoices):
    TASK = "task", "task budget"
    SESSION = "session", "session budget"
    DAY = "day", "project's daily budget"
    MONTH = "month", "workspace's monthly budget"


class Shared(models.TextChoices):
    """Budgets that a decision sets for a time, and that no setting holds."""

    SHIFT = "shift", "budget for unattended work"


BUDGET_NAMES = dict(Scope.choices + Shared.choices)


class Shift(models.Model):
    """A person's decision that a project works unattended until a time, on one budget."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="shifts")
    started_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    started_at = models.DateTimeField(default=timezone.now)
    until = models.DateTimeField(help_text="Ending it early moves this.")
    budget = models.PositiveBigIntegerField(help_text="In micro-dollars.")


class Budget(models.Model):
    """Limits in micro-dollars. Null is no limit in the workspace's row, and the workspace's limit in a project's."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    task = models.PositiveBigIntegerField(null=True, default=10 * DOLLAR)
    session = models.PositiveBigIntegerField(null=True)
    day = models.PositiveBigIntegerField(null=True, default=100 * DOLLAR)
    month = models.PositiveBigIntegerField(null=True, default=250 * DOLLAR)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "project"], nulls_distinct=False, name="one_budget_each")
        ]


class Meter(models.Model):
    """The running total against one budget, so that no call has to add up the ledger."""

    key = models.CharField(max_length=60, primary_key=True, help_text="Such as `task:7` or `day:3:2026-01-31`.")
    used = models.BigIntegerField(db_default=0)
    raised = models.BigIntegerField(db_default=0, help_text="What approved `spend` cards added to the limit.")
    estimated = models.BooleanField(db_default=False, help_text="`used` has an estimate in it.")


class Hold(models.Model):
    """What keeps a job from its next reply. It lasts until the job gets one, or ends."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="+")
    card = models.ForeignKey(Action, models.CASCADE, null=True, related_name="holds")
    waited_seconds = models.FloatField(default=0)
    broken_replies = models.PositiveIntegerField(default=0)
    waits_until = models.DateTimeField(null=True)
    news = ArrayField(models.TextField(), default=list, help_text="The trouble that the session has been told of.")


class Call(models.Model):
    """One request to a model. Its label and cost are those of that moment."""

    class Outcome(models.TextChoices):
        RUNNING = "running"
        ANSWERED = "answered"
        FAILED = "failed"
        INTERRUPTED = "interrupted"

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="calls", db_index=False)
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="calls", db_index=False)
    session = models.ForeignKey(Session, models.PROTECT, null=True, related_name="calls")
    task_id = models.BigIntegerField(null=True, db_index=True)
    job_id = models.BigIntegerField(null=True)
    fence = models.BigIntegerField(null=True)
    agent = models.TextField(blank=True)
    model = models.TextField()
    purpose = models.CharField(max_length=20)
    outcome = models.CharField(max_length=12, choices=Outcome, default=Outcome.RUNNING)
    error = models.TextField(blank=True)
    input_tokens = models.BigIntegerField(default=0, help_text="Cached ones included.")
    cached_tokens = models.BigIntegerField(default=0)
    cache_write_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0, help_text="Reasoning included.")
    reasoning_tokens = models.BigIntegerField(default=0)
    cost = models.BigIntegerField(null=True, help_text="In micro-dollars. Empty when the model has no known price.")
    estimated = models.BooleanField(default=False)
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "started_at"], name="call_by_workspace"),
            models.Index(fields=["project", "started_at"], name="call_by_project"),
            models.Index(fields=["job_id"], condition=Q(outcome="running"), name="call_running"),
        ]

    def __str__(self) -> str:
        return f"{self.agent or self.purpose} on {self.model}"

    @property
    def charge(self) -> int:
        """What budgets count."""
        if self.cost is None:
            return unpriced_charge(self.input_tokens + self.output_tokens, self.cached_tokens)
        return self.cost


def unpriced_charge(tokens: int, cached: int) -> int:
    """What budgets count where no price is known: a dollar for a million tokens, and less for cached ones."""
    return max(tokens - cached, 0) + int(cached * CACHED_SHARE)
