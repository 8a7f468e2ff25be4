from dataclasses import replace

import pytest
from django.test import Client

from apps.accounts.models import MemberRole, User
from apps.actions import decisions
from apps.actions.models import Action
from apps.core.leases import Wait
from apps.delivery.checks.browser import comparison, page_loader
from apps.delivery.commands import check_settings
from apps.delivery.models.checks import Look, Shot
from apps.llm.models import Model
from tests.support import repos
from tests.support.model import call, together
from tests.support.shop import APPROVE, DONE, write

SERVE = "python3 -S -m http.server $PORT"
PAGE = '<!doctype html><title>Shop</title><div id="app"></div><img src="old.png" hidden><script src="app.js"></script>'
APP = 'document.getElementById("{}").textContent = "Parcels: {}";'


def test_a_change_that_passes_the_tests_and_blanks_a_page_is_caught(owner, adopted, store, start, scripts, member):
    repos.commit(store, {"index.html": PAGE, "app.js": APP.format("app", 1)})
    check_settings.configure(owner, adopted, start_command=SERVE)
    Model.objects.update(sees_images=True)
    blanking, mending = write("app.js", 'fetch("/cart");' + APP.format("ap", 2)), write("app.js", APP.format("app", 2))
    dev = [together(blanking, DONE), together(mending, DONE)]
    work = start(dev, qa=[call("look_at_page"), APPROVE], test_command="true")

    first, second = work.task.change.rounds.all()
    told = scripts.seen("dev")[1].messages[-1]["content"].partition("The server printed")[0]
    assert (first.test_result, first.outcome, second.outcome) == ("passed", "failed", "passed"), second.warnings
    assert "/: The page is blank." in told and "TypeError" in told and "GET /cart answered 404" in told
    assert "old.png" not in told and Look.objects.count() == 3

    reviewer = scripts.seen("qa")[-1]
    assert "/ shows 10 characters" in reviewer.results[0] and "GET /old.png answered 404" in reviewer.results[0]
    assert reviewer.messages[-1]["content"][1]["image_url"]["url"].startswith("data:image/png;base64,")

    viewer, stranger = Client(), Client()
    viewer.force_login(member(MemberRole.VIEWER))
    stranger.force_login(User.objects.create_user("stranger"))
    before, after = (look.shots.get().get_absolute_url() for look in (second.base_look, second.look))
    page = viewer.get(work.task.get_absolute_url()).text
    assert f'src="{before}"' in page and f'src="{after}"' in page
    assert viewer.get(after).content.startswith(b"\x89PNG") and viewer.get(after).content != viewer.get(before).content
    assert (stranger.get(after).status_code, Client().get(after).status_code) == (404, 302)


def test_without_a_start_command_a_change_to_pages_is_marked(go_on, without_suite, scripts):
    work = go_on([together(write("index.html", PAGE), call("look_at_page")), DONE])
    assert work.round.warnings[0].startswith("Not seen in a browser: it changes index.html") and work.card("pr_open")
    assert "has no start command" in scripts.seen("dev")[-1].results[-1]


def test_a_server_that_starts_on_neither_side_is_said_and_does_not_hold_the_work(
    owner, adopted, submit_files, without_suite
):
    check_settings.configure(owner, adopted, start_command="echo No settings; exit 3")
    work = submit_files({"index.html": PAGE})
    assert work.round.warnings == ["Not seen in a browser. The start command ended with exit 3, and served nothing."]
    assert work.round.look.output == "No settings\n" and not Look.objects.filter(kept=True) and work.card("pr_open")


def test_a_page_asks_about_its_hosts_and_is_then_seen_with_what_they_serve(online, internet, lease, owner):
    internet.site.files["/lib.js"] = b'document.body.append("From afar")'
    online.run("echo '<body><script src=http://cdn.test/lib.js></script>' > index.html")
    with pytest.raises(Wait):
        page_loader.see(online, lease, SERVE, None, ["/"])
    [card] = Action.objects.pending()
    decisions.decide(owner, card, approve=True)
    [shot] = page_loader.see(online, lease, SERVE, None, ["/"]).shots
    assert "cdn.test" in card.sentence and (shot.characters, shot.failed_requests) == (9, [])


def test_a_machine_without_chromium_says_so(open_box, layout, lease):
    with open_box() as box:
        box.run("mkdir bin; for one in bash cat mkdir rm; do ln -s $(command -v $one) bin; done")
    with open_box(replace(layout, variables={"PATH": "/workspace/bin"})) as box:
        sight = page_loader.see(box, lease, SERVE, None, ["/"])
    assert sight.outcome == "no_browser" and "has no Chromium" in sight.problem


@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [
        ("Uncaught Error: x\n at app.js:1:2", "Uncaught Error: x\n at app.js:9:4", False),
        ("GET /assets/index-Bx3kQ9_a.js?v=1 answered 404", "GET /assets/index-C7hhWm2z.js?v=2 answered 404", False),
        ("GET /cart answered 404", "GET /cart answered 500", True),
        ("GET /checkout.js answered 404", "GET /products.js answered 404", True),
    ],
)
def test_the_same_fault_in_another_build_is_not_new(before, after, is_new):
    assert bool(comparison.Pair(Shot(errors=[before]), Shot(errors=[after])).new_errors) == is_new


def test_a_page_that_keeps_its_frame_and_loses_its_text_counts_as_emptied():
    full = Shot(blank=False, characters=400)
    assert comparison.Pair(full, Shot(blank=False, characters=8)).emptied
    assert not comparison.Pair(full, Shot(blank=False, characters=200)).emptied
