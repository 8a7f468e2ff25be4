import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.accounts.models import MemberRole
from apps.actions import policies
from apps.actions.policy import Settings, judge
from apps.actions.proposals import Autonomy, Proposal
from apps.actions.rules import EFFECTS
from apps.core.refusals import Forbidden, Refusal
from apps.sandbox.kinds import Terminal, WriteFile
from apps.timeline import sessions

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


class Capped(Proposal):
    rule_name = "Terminal"
    runs_under = tuple(Autonomy)

    def ceiling(self):
        return "This always asks."


Capped.kind = "capped"  # In the class's body, this would register it as a real kind.

RULES = ["Terminal()", "Terminal(ls:*)", "Terminal(rm:*)", "Terminal(git:*)", "WriteFile()", "WriteFile(docs/**)"]
lists = st.dictionaries(st.sampled_from(EFFECTS), st.lists(st.sampled_from(RULES), max_size=2))
any_settings = st.builds(Settings, st.sampled_from(Autonomy), lists, lists)
commands = st.lists(st.sampled_from(["ls", "rm x", "git log", "$X", "env ls /"]), min_size=1, max_size=3).map(";".join)
proposals = st.one_of(
    st.builds(Terminal, command=commands, contained=st.booleans()),
    st.builds(WriteFile, path=st.sampled_from(["docs/a", "a", "../a"]), content=st.just(""), contained=st.booleans()),
)
stages = st.sampled_from(["agent_rules", "project_rules"])


def adding(chosen, stage, effect, rule):
    rules = getattr(chosen, stage)
    return Settings(**{**vars(chosen), stage: {**rules, effect: [*rules.get(effect, []), rule]}})


def strictness(proposal, chosen):
    return EFFECTS.index(judge(proposal, chosen).verdict)


@seeded
@given(any_settings)
def test_no_setting_lifts_a_ceiling_or_a_built_in_denial(chosen):
    assert judge(Capped(), chosen).verdict != "allow"
    assert judge(Terminal(command="ls /etc", contained=False), chosen).verdict != "allow"
    assert judge(Terminal(command="ls; git push"), chosen).verdict == "deny"


@seeded
@given(any_settings, stages, commands, st.booleans())
def test_a_denial_at_any_stage_is_final(chosen, stage, command, contained):
    proposal = Terminal(command=f"{command} && rm x", contained=contained)
    assert judge(proposal, adding(chosen, stage, "deny", "Terminal(rm:*)")).verdict == "deny"


@seeded
@given(proposals, any_settings, stages, st.sampled_from(EFFECTS), st.sampled_from(["Terminal(", "Gone()", "", "*"]))
def test_a_broken_rule_never_widens(proposal, chosen, stage, effect, broken):
    assert strictness(proposal, adding(chosen, stage, effect, broken)) >= strictness(proposal, chosen)
    assert judge(proposal, adding(chosen, stage, "deny", broken)).verdict != "allow"


@seeded
@given(proposals, any_settings, stages, st.sampled_from(["ask", "deny"]), st.sampled_from(RULES))
def test_an_ask_or_deny_rule_never_widens(proposal, chosen, stage, effect, rule):
    assert strictness(proposal, adding(chosen, stage, effect, rule)) >= strictness(proposal, chosen)


@pytest.mark.parametrize(
    ("autonomy", "agent", "project", "expected"),
    [
        ("supervised", [], [], "ask"),
        ("balanced", [], [], "allow"),
        ("supervised", ["allow"], [], "allow"),
        ("balanced", ["ask"], [], "ask"),
        ("balanced", ["allow"], ["ask"], "ask"),
        ("balanced", ["ask"], ["allow"], "allow"),
        ("balanced", [], ["allow", "ask"], "ask"),
        ("balanced", [], ["allow", "ask", "deny"], "deny"),
    ],
)
def test_each_stage_overrules_the_one_before(autonomy, agent, project, expected):
    chosen = Settings(Autonomy(autonomy), *(dict.fromkeys(effects, ("Terminal(ls)",)) for effects in (agent, project)))
    assert judge(Terminal(command="ls"), chosen).verdict == expected


def test_an_agents_preset_replaces_the_projects(propose, proposer, owner):
    assert propose("ls").status == "pending"
    policies.override(owner, proposer, autonomy="balanced")
    assert propose("ls").status == "approved"


def test_a_change_is_recorded_and_a_refusal_changes_nothing(owner, project, member):
    for _ in range(2):
        policies.configure(owner, project, autonomy="supervised", permissions={"deny": ["Terminal(rm:*)"]})
    with pytest.raises(Forbidden):
        policies.configure(member(MemberRole.DEVELOPER), project, autonomy="autonomous")
    with pytest.raises(Refusal):
        policies.configure(owner, project, autonomy="autonomous", permissions={"deny": ["rm"]})
    assert policies.in_force(project.pk).autonomy == "supervised"
    assert [event.sentence for event in sessions.standing(project).events.all()] == [
        "owner changed the policy: set the preset to supervised; added deny Terminal(rm:*)"
    ]
