"""The agent that fixes a set-up."""

import os
import time

import pytest

from apps.actions import decisions
from apps.actions.models import Action
from apps.analysis.runners.report import Case, Report
from apps.core.models import Job
from apps.delivery.models import DeliverySettings, Suite
from apps.environments import configuring, layers
from apps.environments.changes import plain_variables
from apps.environments.models import Environment
from apps.llm.models import Budget
from apps.onboarding import adoption, trial_results
from apps.onboarding.fixing.card import builds
from apps.onboarding.fixing.role import SetUpFixer
from apps.repos import checkout_folders
from tests.support import repos
from tests.support.model import call, in_turn, together
from tests.support.states import stored
from tests.support.waiting import drain

TESTS = "python3 -m unittest"
FILES = {
    "test_shop.py": """\
import os, unittest

class Shop(unittest.TestCase):
    def test_stock(self):
        self.assertEqual(open(".stock").read(), os.environ["STOCK"])

    def test_sum(self):
        self.assertEqual(1 + 1, 3)
""",
    "test_bank.py": "import unittest\n\nclass Bank(unittest.TestCase):\n    def test_pay(self):\n        self.fail()\n",
}
SET_UP = 'printf %s "$STOCK" > .stock'
TRY = call(
    "try_environment",
    set_up_command=SET_UP,
    test_command=f"{TESTS} test_shop",
    variables=[{"name": "STOCK", "value": " 7 "}],
)
WRONG = {"tests": "", "cause": "code", "why": "One and one make <b>two</b>."}
PROPOSE = call("propose_environment", try_number=1, summary="The tests need their stock.", failures=[WRONG])
QUICK = (
    call("try_environment", test_command="test $A = 1", variables=[{"name": "A", "value": "1"}]),
    call("propose_environment", try_number=1, summary="It needs A."),
)


def after_a_trial(owner, api, folder, tests):
    project = adoption.adopt(owner, str(repos.bare(folder / "red.git", FILES)), test_command=tests)
    api.post(f"/api/v1/projects/{project.pk}/trial/", {})
    drain()
    return project


class Red:
    """A project whose trial has failed."""

    def __init__(self, owner, api, model, project):
        self.owner, self.api, self.model, self.project = owner, api, model, project
        self.url = f"/api/v1/projects/{project.pk}/trial/"

    @property
    def trial(self):
        return self.api.get(self.url).json()

    @property
    def standing(self):
        return self.trial["status"], self.trial["fix"]["status"]

    def fix(self, *replies):
        self.model.respond = in_turn(*replies)
        assert self.api.post(f"{self.url}fix/").json()["status"] == "running"
        drain()

    def decide(self, approve=True, reason=""):
        decisions.decide(self.owner, Action.objects.pending().get(), approve=approve, reason=reason)
        assert self.trial["status"] == "running"
        drain()


@stored
def failed_trial(owner, api, model, tmp_path):
    return after_a_trial(owner, api, tmp_path, "false")


@pytest.fixture
def red(owner, api, model, failed_trial):
    return Red(owner, api, model, failed_trial)


def test_the_card_shows_what_brabo_saw_and_approving_saves_just_that(owner, api, model, tmp_path, client_of):
    red = Red(owner, api, model, after_a_trial(owner, api, tmp_path, TESTS))
    pk, client = red.project.pk, client_of(owner)
    for path in ("", "trial/"):
        assert "Let an agent fix the set-up" in client.get(f"/projects/{pk}/{path}").text
    look = call("terminal", command="cat .stock; echo 8 > .stock; echo > test_shop.py")
    red.fix(TRY, look, call("propose_environment", try_number=1, summary="All is well."), PROPOSE)

    tried, looked, refused = model.requests[-1].results
    assert "3 failed" in model.requests[0].text and "1 passed, 1 failed" in tried and looked.startswith("7")
    assert "whether the code or the environment is at fault" in refused and "test_sum" in refused
    assert red.standing == ("running", "proposed") and not plain_variables(pk) and not Environment.objects.exists()
    card = Action.objects.pending().get().proposal
    assert [(row.before, row.after) for row in card.differences] == [
        ("", SET_UP),
        (TESTS, f"{TESTS} test_shop"),
        ("", "STOCK=7"),
    ]
    groups = (card.passed, card.failures[0].tests, card.left_out, card.never_run)
    assert [[name[-8:] for name in one.first] for one in groups] == [["st_stock"], ["test_sum"], ["test_pay"], []]
    page = client.get(f"/projects/{pk}/trial/").text
    assert "which leaves out 1 test" in page and "Really fails" in page and "&lt;b&gt;two" in page

    red.decide()
    assert red.standing == ("failed", "applied") and red.trial["summary"] == "1 passed, 1 failed."
    assert (Environment.of(pk).set_up_command, plain_variables(pk)) == (SET_UP, {"STOCK": "7"})
    assert DeliverySettings.of(pk).test_command == f"{TESTS} test_shop"
    built = red.project.sessions.get(kind="standing").events.filter(type="set_up_began")
    assert built.count() == 1, "the saved set-up is built anew, and takes nothing from the agent's"
    assert red.project.sessions.get(kind="set_up").status == "closed" and not Job.objects.open().exists()


def test_a_reason_goes_back_to_the_agent_and_settings_that_changed_meanwhile_stay(red, owner):
    red.fix(*QUICK)
    assert Action.objects.pending().get().proposal.sentence().endswith("which may leave out 3 tests")
    red.decide(approve=False, reason="Is A needed?")
    assert "Is A needed?" in red.model.requests[-1].text and red.standing == ("running", "proposed")

    configuring.give(owner, red.project, "variable", "B", "2", secret=False)
    red.decide()
    assert red.standing == ("failed", "not_applied") and "settings changed" in red.trial["fix"]["summary"]
    assert plain_variables(red.project.pk) == {"B": "2"} and DeliverySettings.of(red.project.pk).test_command == "false"


def test_what_cannot_be_tried_or_proposed_is_refused_and_the_agent_may_change_nothing(red, owner, client_of):
    configuring.give(owner, red.project, "variable", "TOKEN", "hush-hush-hush", secret=True)
    red.fix(
        together(
            *(call("try_environment", variables=[{"name": name, "value": "x"}]) for name in ("TOKEN", "PATH")),
            call("try_environment", set_up_command="npm publish"),
            call("try_environment", test_command="true"),
        ),
        *(call("propose_environment", try_number=number, summary="Green.") for number in (1, 2)),
        call("report_no_change", cause="code", summary="The command is `false`."),
    )
    said = ("is a secret", "depends on PATH", "Denied by policy", "No test ran", "cannot be proposed", "no try 2")
    assert [words in result for words, result in zip(said, red.model.requests[-1].results, strict=True)] == [True] * 6
    assert "hush" not in red.model.requests[-1].text
    assert red.standing == ("failed", "no_change") and red.trial["fix"]["cause"] == "code"
    assert "finds the environment sound" in client_of(owner).get(f"/projects/{red.project.pk}/trial/").text


def test_it_asks_under_supervised_and_ends_at_stop_its_cap_and_its_budget(red, owner, monkeypatch):
    adoption.configure(owner, red.project, autonomy="supervised")
    red.fix(QUICK[0])
    assert Action.objects.pending().get().payload["command"] == "export A=1\ntest $A = 1"
    red.api.post(f"/api/v1/sessions/{red.trial['fix']['session']}/stop/")
    drain()
    assert red.standing == ("failed", "stopped") and not Action.objects.pending() and not Job.objects.open().exists()

    monkeypatch.setattr(SetUpFixer, "step_cap", 1)
    red.fix(call("propose_environment", try_number=1, summary="Done."))
    assert red.standing == ("failed", "stopped") and "cap of 1 steps" in red.trial["fix"]["summary"]

    Budget.objects.update_or_create(workspace=red.project.workspace, project=None, defaults={"task": 0})
    red.fix(QUICK[1])
    assert Action.objects.pending().get().kind == "spend" and red.trial["status"] == "running"
    assert red.project.sessions.filter(kind="set_up").count() == 1


def test_only_a_trial_that_did_not_pass_is_fixed(api, adopted):
    answer = api.post(f"/api/v1/projects/{adopted.pk}/trial/fix/")
    assert answer.status_code == 409 and "Run the trial first" in answer.text


def test_layers_that_were_only_tried_go_after_a_day_and_displace_none(db):
    folder, kept = layers.root() / "999999", "saved-1"
    for days, name in enumerate([*(f"{layers.TRIED}{number}-1" for number in range(3)), kept], 2):
        (folder / name).mkdir(parents=True)
        os.utime(folder / name, (time.time() - days * layers.IDLE_SECONDS,) * 2)
    checkout_folders.root().mkdir(exist_ok=True)
    layers.prune()
    assert [layer.name for layer in folder.iterdir()] == [kept]


def case(name, outcome="passed", runner="pytest", **more):
    return Case(runner=runner, name=name, outcome=outcome, path=more.pop("path", name.partition("::")[0]), **more)


@pytest.mark.parametrize(
    ("command", "outcomes", "complete", "status"),
    [
        ("pytest", ["passed", "skipped"], True, "passed"),
        ("./check", None, True, "passed"),
        ("true", None, True, "not_run"),
        ('echo "no tests yet"', None, True, "not_run"),
        ("go test ./...", [], True, "not_run"),
        ("pytest", ["skipped"], True, "not_run"),
        ("pytest || true", ["passed", "failed"], True, "failed"),
        ("pytest", ["passed"], False, "failed"),
    ],
)
def test_an_exit_code_of_0_is_green_only_if_tests_passed(command, outcomes, complete, status):
    suite, report = Suite(command=command, outcome="passed", exit_code=0), None
    if outcomes is not None:
        suite.counts = {name: outcomes.count(name) for name in ("passed", "failed", "skipped")}
        report = Report(runners=["pytest"], cases=[case("t", one) for one in outcomes], complete=complete)
    assert trial_results.read(suite, report).status == status


def test_a_test_is_left_out_if_it_is_gone_or_skipped_and_not_if_it_is_renamed_or_now_loads():
    earlier = [
        case("a.py::test_gone", "failed"),
        case("a.py::test_skipped", "failed"),
        case("a.py::test_always_skipped", "skipped"),
        case("b.py", "failed", how="did_not_load"),
        case("c.py", "failed", how="did_not_load"),
        case("d.Case.test_same", runner="unittest", path="d.py"),
    ]
    now = [case("a.py::test_skipped", "skipped"), case("b.py::test_b"), case("d.py::Case::test_same")]
    assert trial_results.left_out(earlier, now) == ["a.py::test_gone", "a.py::test_skipped", "c.py"]


def test_tests_that_no_run_reported_are_found_in_their_files():
    sources = {
        "test_a.py": "def test_one():\n    pass\ndef test_one_more():\n    pass\n",
        "test_b.py": "def test_one_more():\n    pass\n",
        "tests/__init__.py": "class Mixin:\n    def test_one_more(self):\n        pass\n",
        "a.test.js": "it('adds up', () => {})\nit('pays out', () => {})\nit(`takes ${n}`, () => {})\n",
    }
    reported = [case("test_a.py::test_one_more[1]"), case("a.test.js > adds up", path="a.test.js")]
    missing = ["test_a.py: test_one", "test_b.py: test_one_more", "a.test.js: pays out"]
    assert trial_results.never_run(sources, reported) == missing


def test_a_set_up_that_builds_is_told_from_one_that_installs():
    building = ["npm ci && npm run build", "pnpm -r build", "./configure; make -j4\n", "python setup.py build_ext -i"]
    installing = ["pip install build cmake", "make deps", "npm ci && npm rebuild", "cp tsconfig.json a"]
    assert [one for one in building + installing if builds(one)] == building
