"""The person hears of an ignored file that the agent handed in without."""

from tests.support import repos
from tests.support.model import together
from tests.support.shop import DONE, write


def test_the_card_names_an_ignored_file_that_the_agent_left_out(start, store, client_of, owner):
    repos.commit(store, {".gitignore": "lib/\n"})
    work = start([together(write("web/lib/money.js", "1"), write("web/app.js", "2")), DONE], test_command="true")
    said = "since git ignores them: web/lib/money.js."
    assert any(said in warning for warning in work.round.warnings)
    assert said in client_of(owner).get(work.card("pr_open").get_absolute_url()).text
