import json
import secrets

import pytest

from apps.accounts.models import MemberRole
from apps.core.refusals import Forbidden
from apps.delivery.commands import check_settings, reviews, tasks
from apps.delivery.models import Finding
from apps.onboarding import adoption
from tests.support import repos
from tests.support.model import Reply, call, together
from tests.support.shop import APPROVE, ASK, DONE, FIXED, NOTE, objection, terminal, write
from tests.support.waiting import drain


def leak():
    token = "ghp_" + secrets.token_hex(18)
    return token, write("store/keys.py", f'TOKEN = "{token}"  # pragma: allowlist secret\n')


def test_qa_cannot_write_and_its_copy_is_thrown_away(handed_in, scripts, store):
    by_shell = terminal("echo x > BY_SHELL && git add . && git commit -qm x")
    scripts.set(qa=[together(write("BY_TOOL", "x"), by_shell), APPROVE])
    work = handed_in.advance()
    seen = scripts.seen("qa")[-1]
    assert set(seen.tools) == {
        "terminal",
        "read_file",
        "search_workspace",
        "find_files",
        "read_command",
        "end_command",
        "look_at_page",
        "ask_person",
        "emit_qa_verdict",
    }
    assert "There is no tool" in seen.results[0] and "[Exit 0]" in seen.results[1]
    work.deliver()
    assert "BY_" not in repos.git(store, "ls-tree", "-r", "main")


def test_a_dev_agent_that_pushes_is_told_how_to_hand_in(go_on, scripts):
    go_on([terminal("git push"), ASK])
    assert "Call report_done" in scripts.seen("dev")[-1].results[-1]


def test_qa_is_told_of_no_tool_that_it_lacks(handed_in, scripts):
    mistakes = together(terminal("git push"), call("read_file", path="missing"), call("read_file", path="store"))
    scripts.set(qa=[mistakes, ASK])
    drain()
    dev, qa = scripts.seen("dev")[-1], scripts.seen("qa")[-1]
    assert "do not push" in qa.results[0]
    assert not [name for name in {*dev.tools} - {*qa.tools} if name in json.dumps(qa.body)]


def test_qa_suspends_for_a_decision_like_any_role(handed_in, scripts, owner, adopted):
    adoption.configure(owner, adopted, autonomy="supervised")
    scripts.set(qa=[terminal("cat README.md"), APPROVE])
    work = handed_in.advance()
    assert work.card("terminal").proposer == "qa" and work.task.status == "in_review"
    work.deny("terminal")
    assert work.card("pr_open")


def test_findings_go_to_the_same_conversation_and_each_review_has_the_whole_change(handed_in, without_suite, scripts):
    finding = {"path": "store/shipping.py", "line": 5, "message": "Zero parcels?"}
    dev = [together(write(name.upper(), f"{name} round\n"), DONE) for name in ("second", "third")]
    scripts.set(dev=dev, qa=[objection("Edges.", findings=[finding]), objection("More.", findings=["Docs."]), APPROVE])
    work = handed_in.advance()
    correction = scripts.seen("dev")[3]
    assert len(correction.results) == 3 and "store/shipping.py:5: Zero parcels?" in correction.messages[-1]["content"]
    _, second, third = (seen.text for seen in scripts.seen("qa"))
    assert "RATE * parcels" in second and "+second round" in second
    whole, news = third.split("## What changed since the review of round 2")
    assert all(part in whole for part in ("RATE * parcels", "+second round", "+third round", "Docs."))
    assert "+third round" in news and "+second round" not in news
    assert not work.round.verdicts.exclude(since="").exists()
    assert work.card("pr_open")


def test_a_reviewer_that_fails_blocks_with_its_own_origin_and_retry_resumes_it(handed_in, scripts):
    scripts.set(qa=[Reply(status=401, text="Incorrect API key provided."), APPROVE])
    work = handed_in.advance()
    assert work.failure[0] == "infra" and "qa gave no verdict" in work.failure[1]
    work.do(tasks.retry)
    assert work.card("pr_open") and len(scripts.seen("dev")) == 3


def test_a_secret_never_leaves_and_qa_sees_only_its_fix(go_on, without_suite, scripts, store):
    token, leaked = leak()
    work = go_on([together(leaked, *NOTE), together(terminal("rm store/keys.py"), DONE)])
    assert "store/keys.py:1" in scripts.seen("dev")[1].messages[-1]["content"] and len(scripts.seen("qa")) == 1
    work.deliver()
    assert token not in repos.git(store, "cat-file", "--batch-all-objects", "--batch").encode(errors="replace").decode()


def test_all_findings_go_back_in_one_message(go_on, scripts, owner, adopted):
    check_settings.configure(owner, adopted, protected=["README.md"])
    wrong = together(leak()[1], terminal("echo x >> README.md; sed -i s/490/1/ store/shipping.py"), DONE)
    work = go_on([wrong, ASK])
    told = scripts.seen("dev")[1].messages[-1]["content"]
    assert told.index("README.md: This path is protected") < told.index("store/keys.py:1") < told.index("test_cost")
    assert work.task.failed_rounds == 1 and not scripts.seen("qa")


def test_a_secret_in_the_commit_message_is_caught_too(go_on, without_suite):
    work = go_on([together(write("NOTE", "x"), call("report_done", summary=f"Tested with {leak()[0]}")), DONE])
    assert [round.outcome for round in work.task.change.rounds.all()] == ["failed", "passed"]


def test_a_scanner_that_fails_blocks_and_approves_nothing(submit_files, without_suite, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("apps.analysis.scanners.programs.DEADLINE", 0)
        broken.setattr("apps.analysis.scanners.bandit._verdicts", {})
        work = submit_files(FIXED)
    assert work.failure[0] == "infra" and not work.round.verdicts.filter(gate="secops").exists()
    work.do(tasks.retry)
    assert work.card("pr_open")


def test_a_maintainer_can_waive_a_finding(go_on, without_suite, member, api):
    work = go_on([together(leak()[1], DONE), DONE])
    assert "secops asked for changes" in work.failure[1]
    finding = Finding.objects.filter(blocks=True).last()
    with pytest.raises(Forbidden):
        reviews.waive(member(MemberRole.DEVELOPER), finding, "Mine.")
    work.do(reviews.waive, finding, "It is a revoked token for the tests.")
    assert work.card("pr_open")
    rounds = api.get(f"/api/v1/tasks/{work.pk}/rounds/").json()["results"]
    assert "revoked" in str(rounds[-1]["verdicts"][0]["findings"])
    work.do(reviews.request_changes, None, "Look again.")
    assert work.card("pr_open").payload["round"] == work.round.pk


def test_a_diff_too_large_to_review_goes_back_to_the_agent(go_on, without_suite, scripts):
    work = go_on([together(terminal("seq 300001 > dump.txt"), *NOTE), together(terminal("rm dump.txt"), DONE)])
    assert "dump.txt" in scripts.seen("dev")[1].messages[-1]["content"] and work.card("pr_open")


def test_a_change_to_workflows_always_asks(go_on, without_suite):
    flow = "on: push\npermissions: {}\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - run: make\n"
    work = go_on([together(write(".github/workflows/ci.yml", flow), DONE)], autonomy="autonomous")
    assert "workflows" in work.card("pr_open").policy_reason
