"""The one function that decides whether an action runs, asks or is denied. It does no I/O."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from apps.actions.proposals import Autonomy, Proposal, Target
from apps.actions.rules import EFFECTS, Effect, Rule
from apps.projects.agent_roles import RoleRules


@dataclass(frozen=True)
class Ruling:
    verdict: Effect
    reason: str


@dataclass(frozen=True)
class Settings:
    """What people have set, as it bears on one proposer."""

    autonomy: Autonomy = Autonomy.BALANCED
    agent_rules: Mapping[str, Sequence[str]] = field(default_factory=dict)
    project_rules: Mapping[str, Sequence[str]] = field(default_factory=dict)
    given_commands: Mapping[str, str] = field(default_factory=dict)
    role_rules: RoleRules = field(default_factory=RoleRules)


def judge(proposal: Proposal, settings: Settings) -> Ruling:
    """Built-in denials, the preset, the agent's rules, the project's rules, ceilings. A denial is final."""
    if reason := proposal.denial() or _denial_by_role(proposal, settings.role_rules):
        return Ruling("deny", reason)
    verdicts = [verdict for _, verdict in judge_targets(proposal, settings)] or [_by_preset(proposal, settings)]
    strictest = max((each.verdict for each in verdicts), key=EFFECTS.index)
    given = [purpose for purpose, command in settings.given_commands.items() if proposal.is_command(command)]
    if strictest != "deny" and given:
        return Ruling("allow", f"This is the project's {given[0]} command, which never asks.")
    if strictest != "deny" and (reason := proposal.ceiling()):
        return Ruling("ask", reason)
    reasons = dict.fromkeys(each.reason for each in verdicts if each.verdict == strictest)
    return Ruling(strictest, " ".join(list(reasons)[:3]))


def judge_targets(proposal: Proposal, settings: Settings) -> Iterator[tuple[Target, Ruling]]:
    preset = _by_preset(proposal, settings)
    agent = _Stage("agent's", settings.agent_rules, proposal.rule_name)
    project = _Stage("project's", settings.project_rules, proposal.rule_name)
    for target in proposal.targets():
        verdict = (
            agent.caught("deny", target)
            or project.caught("deny", target)
            or agent.in_doubt("deny", target)
            or project.in_doubt("deny", target)
            or project.last_word(target)
            or agent.last_word(target)
        )
        if verdict:
            yield target, verdict
        elif target.needs_allowing and preset.verdict == "ask" and (agent.rules["allow"] or project.rules["allow"]):
            yield target, Ruling("ask", f"No rule allows {target.label}. {preset.reason}")
        elif target.needs_allowing:
            yield target, preset


def _denial_by_role(proposal: Proposal, role_rules: RoleRules) -> str | None:
    for advice, rules in role_rules.denied.items():
        patterns = [pattern for name, pattern in rules if name == proposal.rule_name]
        for target in proposal.targets():
            if any(map(target.caught_by, patterns)):
                return f"This agent may not run {target.label}. {advice}"
    return None


def _by_preset(proposal: Proposal, settings: Settings) -> Ruling:
    if reason := proposal.beyond_presets() or proposal.asks_under(settings.autonomy):
        return Ruling("ask", reason)
    if reason := settings.role_rules.unasked.get(proposal.kind):
        return Ruling("allow", reason)
    if settings.autonomy in proposal.runs_under:
        return Ruling("allow", f"The {settings.autonomy} preset runs this without asking.")
    return Ruling("ask", f"The {settings.autonomy} preset asks before this.")


class _Stage:
    """An agent's or a project's rules for one kind of action."""

    def __init__(self, whose: str, permissions: Mapping[str, Sequence[str]], name: str) -> None:
        self.whose = whose
        self.rules: dict[Effect, list[Rule]] = {effect: [] for effect in EFFECTS}
        self.unreadable: dict[Effect, str] = {}
        for effect in EFFECTS if name else ():
            for text in permissions.get(effect, ()):
                try:
                    rule = Rule.parse(text)
                except ValueError:
                    # Rules are checked when saved, but a later release may no longer know one.
                    self.unreadable[effect] = text
                else:
                    self.rules[effect] += [rule] if rule.name == name else []

    def last_word(self, target: Target) -> Ruling | None:
        return self.caught("ask", target) or self.in_doubt("ask", target) or self.allowed(target)

    def caught(self, effect: Effect, target: Target) -> Ruling | None:
        for rule in self.rules[effect]:
            if not rule.pattern or target.caught_by(rule.pattern):
                verb = "denies" if effect == "deny" else "asks before"
                return Ruling(effect, f"The {self.whose} rule {rule} {verb} {target.label}.")
        return None

    def in_doubt(self, effect: Effect, target: Target) -> Ruling | None:
        if effect in self.unreadable:
            broken = f"The {self.whose} {effect} rule “{self.unreadable[effect]}” cannot be read"
            return Ruling("ask", f"{broken}. Correct it in the project's policy.")
        for rule in self.rules[effect]:
            if target.caught_by(rule.pattern) is None:
                doubt = f"Brabo cannot tell beforehand whether the {self.whose} {effect} rule {rule}"
                return Ruling("ask", f"{doubt} applies to {target.label}.")
        return None

    def allowed(self, target: Target) -> Ruling | None:
        for rule in self.rules["allow"]:
            if not rule.pattern or target.covered_by(rule.pattern):
                return Ruling("allow", f"The {self.whose} rule {rule} allows {target.label}.")
        return None
