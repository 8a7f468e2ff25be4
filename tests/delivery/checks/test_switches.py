from types import SimpleNamespace

from apps.delivery.checks import switches
from apps.delivery.checks.interface import Check, Item, Result, Subject
from apps.delivery.checks.switches import Switch
from apps.delivery.commands import check_settings
from tests.delivery.review.test_gates import leak
from tests.support import notes_check


class Blames(Check):
    name = title = "blames"

    def __init__(self, *paths):
        self.paths = paths

    def run(self, subject):
        self.saw = [one.path for one in subject.files], len(subject.all_files)
        return Result(
            outcome="failed",
            summary="Bad.",
            headline="3 tests pass",
            items=[Item(text="bad", path=path) for path in self.paths],
        )


def run(check, *changed):
    files = [SimpleNamespace(old_path=one.split(">")[0], path=one.split(">")[-1]) for one in changed]
    return switches.run(check, Subject(None, None, files, "", None, None), Switch("blames", ["vendor/**"], "Ada"))


def test_paths_that_are_off_are_left_out_of_the_diff_and_of_the_items():
    result = run(check := Blames("vendor/x", "a"), "a", "vendor/b", "c>vendor/c", "vendor/d>d")
    assert check.saw == (["a", "vendor/c", "d"], 4)
    assert (result.outcome, [one.path for one in result.items]) == ("failed", ["a"])
    assert result.summary == "Bad. Switched off for vendor/** by Ada."
    result = run(Blames("vendor/x"), "a")
    assert (result.outcome, result.headline) == ("passed", "3 tests pass, where that is checked")
    assert run(Blames(), "a", "vendor/b").outcome == "failed"
    assert run(Blames("a"), "a").summary == "Bad."
    assert run(Blames("a"), "vendor/b").outcome == "not_run"


def test_a_check_that_is_off_says_so(submit_files, owner, adopted, api, client, monkeypatch):
    notes_check.install(monkeypatch, "secops")
    check_settings.configure(
        owner, adopted, switched_off=[{"check": "notes"}, {"check": "secops", "paths": ["store/"]}]
    )
    work = submit_files({"store/keys.py": f'TOKEN = "{leak()[0]}"\n', "NOTES": "failure a\n"})
    found = api.get(f"/api/v1/tasks/{work.pk}/").json()["evidence"]
    secops, notes = found["checks"]
    assert (notes["result"], notes["summary"]) == ("not_run", f"Switched off for this project by {owner.display_name}.")
    assert secops["result"] == "passed" and "Switched off for store/" in secops["summary"] and not found["warnings"]
    client.force_login(owner)
    card = client.get(f"/actions/{work.card('pr_open').pk}/").text
    assert notes["summary"] in card and "switched off for store/keys.py" in card
