"""For “Always allow”: the narrowest rules that would have let an action run, and adding them."""

from contextlib import suppress
from dataclasses import replace

from apps.accounts.models import User
from apps.actions import decisions, policies, policy, rules
from apps.actions.models import Action, Policy
from apps.core.locks import project_lock
from apps.core.refusals import Conflict, Forbidden


def rules_for(action: Action) -> list[str]:
    """The rules to offer. Empty under a ceiling or an `ask` rule, or when each would be too wide."""
    proposal = action.proposal
    if not (proposal and proposal.rule_name and action.project_id):
        return []
    settings = policies.as_loaded_with(action)
    asking = [target for target, judged in policy.judge_targets(proposal, settings) if judged.verdict == "ask"]
    offered: list[str] = []
    for pattern in dict.fromkeys(target.narrowest_pattern() for target in asking):
        if pattern is None:
            return []
        try:
            offered.append(str(rules.Rule.parse(f"{proposal.rule_name}({pattern})")))
        except ValueError:
            return []
    widened = replace(settings, project_rules=_with(rules.listed(settings.project_rules), offered))
    return offered if policy.judge(proposal, widened).verdict == "allow" else []


def allow(user: User, action: Action, shown: list[str]) -> None:
    """Adds the rules that the person was shown, and approves this action and the pending ones that they let run."""
    if not action.project:
        raise Conflict("This action belongs to no project, so no rule applies to it. Approve or deny it.")
    reason = f"Always allowed: {', '.join(shown)}"
    with project_lock(action.project.pk):
        pending = action.project.actions.pending().filter(kind=action.kind).exclude(pk=action.pk)
        asking = [other for other in pending if not _would_run(other)]
        offered = rules_for(Action.objects.for_cards().get(pk=action.pk))
        permissions = rules.listed(Policy.of(action.project.pk).permissions)
        decisions.decide(user, action, approve=True, reason=reason)
        if not offered or offered != shown:
            raise Conflict("The project's rules have changed since this card was shown. Look at it again.")
        policies.configure(user, action.project, permissions=_with(permissions, offered))
    for other in filter(_would_run, asking):
        with suppress(Conflict, Forbidden):
            decisions.decide(user, other, approve=True, reason=reason)


def _with(permissions: rules.Permissions, allowed: list[str]) -> rules.Permissions:
    return {**permissions, "allow": [*permissions["allow"], *allowed]}


def _would_run(action: Action) -> bool:
    settings = policies.in_force(action.project_id, action.agent)
    return action.proposal is not None and policy.judge(action.proposal, settings).verdict == "allow"
