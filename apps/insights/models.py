"""Analyses and what comes of them: hypotheses, instruction versions and profiles. Also precedents."""

from itertools import takewhile

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from apps.accounts.models import Membership, User
from apps.actions.models import Action
from apps.core.models import Defaultable, Failable, failure_when
from apps.insights.traits import TOPICS
from apps.llm.money import DOLLAR
from apps.projects.models import Agent, Project
from apps.timeline.models import Event, Session


class Analyst(models.TextChoices):
    PSYCHOLOGIST = "psychologist"
    ANAMNESIS = "anamnesis"


class Switch(models.Model):
    """How one analyst may work in a project. Budgets are in micro-dollars."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    analyst = models.CharField(max_length=20, choices=Analyst)
    automatic = models.BooleanField(default=False, help_text="It works whenever a session closes.")
    each = models.PositiveBigIntegerField(default=DOLLAR, help_text="For one analysis.")
    month = models.PositiveBigIntegerField(default=5 * DOLLAR, help_text="For a month's automatic analyses.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "analyst"], name="one_switch_per_analyst")]

    @property
    def settings(self) -> tuple[bool, int, int]:
        return self.automatic, self.each, self.month


class Analysis(Failable):
    """The Psychologist's reading of a session, or the Anamnesis's of one person's words."""

    class Status(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        SKIPPED = "skipped"
        FAILED = "failed"

    project = models.ForeignKey(Project, models.PROTECT, related_name="analyses")
    analyst = models.CharField(max_length=20, choices=Analyst)
    session = models.ForeignKey(Session, models.PROTECT, null=True, related_name="analyses")
    person = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    up_to = models.BigIntegerField(default=0, help_text="The id of the last event that it was given.")
    trace = models.OneToOneField(Session, models.PROTECT, null=True, related_name="traced")
    requested_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    summary = models.TextField(blank=True, help_text="What the Psychologist concluded, or why it was skipped.")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        verbose_name_plural = "analyses"
        constraints = [failure_when(Q(status="failed"), "a_failed_analysis_has_an_origin")]


class Hypothesis(models.Model):
    class Status(models.TextChoices):
        OPEN = "open"
        ACCEPTED = "accepted"
        DISMISSED = "dismissed"

    analysis = models.ForeignKey(Analysis, models.PROTECT, related_name="hypotheses")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    title = models.TextField()
    explanation = models.TextField()
    confidence = models.CharField(max_length=10)
    events = models.ManyToManyField(Event, related_name="+")
    instruction = models.TextField(help_text="What it would add to the agent's instructions.")
    replaces = models.TextField(blank=True, help_text="The passage of them that this stands in for.")
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        verbose_name_plural = "hypotheses"

    def __str__(self) -> str:
        return self.title

    @property
    def outcome(self) -> str:
        """Its status or, once it is accepted, how far the most successful of its patches has come."""
        reached = {patch.outcome for patch in self.patches.all()}
        return next((outcome for outcome in Patch.Outcome if outcome in reached), self.status)

    @property
    def outcome_label(self) -> str:
        return self.outcome.replace("_", " ").capitalize()


class Patch(models.Model):
    """An accepted hypothesis on its way into one agent's instructions."""

    class Outcome(models.TextChoices):
        IN_FORCE = "in_force"
        WAITING = "waiting"
        ROLLED_BACK = "rolled_back"
        REPLACED = "replaced"
        DENIED = "denied"
        NOT_APPLIED = "not_applied"

    hypothesis = models.ForeignKey(Hypothesis, models.PROTECT, related_name="patches")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    card = models.ForeignKey(Action, models.PROTECT, null=True, related_name="+")
    obstacle = models.TextField(blank=True, help_text="Why it no longer applies.")

    @property
    def outcome(self) -> Outcome:
        status = self.card.status if self.card else Action.Status.PENDING
        if status == Action.Status.DENIED:
            return self.Outcome.DENIED
        if self.obstacle or status in (Action.Status.VOIDED, Action.Status.FAILED):
            return self.Outcome.NOT_APPLIED
        if status != Action.Status.EXECUTED:
            return self.Outcome.WAITING
        newest_first = reversed(list(self.agent.versions.all()))
        if not (without := list(takewhile(lambda one: self.hypothesis.instruction not in one.text, newest_first))):
            return self.Outcome.IN_FORCE
        return self.Outcome.ROLLED_BACK if without[-1].reason.startswith(Version.ROLLED_BACK) else self.Outcome.REPLACED


class Version(models.Model):
    """What a project adds to an agent's built-in instructions. Append-only, and the latest is in force."""

    ROLLED_BACK = "Rolled back to"
    """How the `reason` of a rollback begins."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="versions", db_index=False)
    number = models.PositiveIntegerField()
    text = models.TextField(blank=True)
    reason = models.TextField()
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        ordering = ["number"]
        verbose_name = "instruction version"
        constraints = [models.UniqueConstraint(fields=["agent", "number"], name="version_numbers_are_unique")]


class Privacy(Defaultable):
    """A person's say over their profile, in every workspace."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    opted_out = models.BooleanField(default=False)
    since = models.DateTimeField(null=True, help_text="Nothing that they said before this is read.")


class Trait(models.Model):
    """One line of a person's profile in one workspace."""

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="traits", db_index=False)
    topic = models.CharField(max_length=20)
    value = models.CharField(max_length=20)
    events = models.ManyToManyField(Event, related_name="+")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["membership", "topic"], name="one_trait_per_topic"),
            models.CheckConstraint(
                condition=Q(*(Q(topic=name, value__in=[*one.advice]) for name, one in TOPICS.items()), _connector=Q.OR),
                name="a_trait_is_in_the_vocabulary",
            ),
        ]

    @property
    def label(self) -> str:
        return TOPICS[self.topic].label

    @property
    def advice(self) -> str:
        return TOPICS[self.topic].advice[self.value]


class PrecedentQuerySet(models.QuerySet["Precedent"]):
    def in_force(self) -> "PrecedentQuerySet":
        return self.exclude(status=Precedent.Status.OVERRULED)


class Precedent(models.Model):
    """An answer that later agents go by."""

    class Status(models.TextChoices):
        KEPT = "kept"
        CONFIRMED = "confirmed"
        OVERRULED = "overruled"

    project = models.ForeignKey(Project, models.PROTECT, related_name="precedents")
    session = models.ForeignKey(Session, models.PROTECT, related_name="+")
    source = models.CharField(max_length=40, help_text="The answer that it began as, such as `question-7-0`.")
    question = models.TextField()
    answer = models.TextField()
    status = models.CharField(max_length=10, choices=Status, default=Status.KEPT)
    decided_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    decided_at = models.DateTimeField(auto_now=True)

    objects = PrecedentQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source"], condition=~Q(status="overruled"), name="an_answer_is_kept_once")
        ]
