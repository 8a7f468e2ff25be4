"""The person hears of an ignored file that the agent handed in without."""

from tests.support.model import together
from tests.support.shop import DONE, write


def test_the_card_names_an_ignored_file_that_the_agent_left_out(go_on, without_suite, client_of, owner):
    work = go_on([together(write(".gitignore", "lib/\n"), write("web/lib/money.js", "1"), DONE), DONE])
    said = "since git ignores them: web/lib/money.js."
    assert any(said in warning for warning in work.round.warnings)
    assert said in client_of(owner).get(work.card("pr_open").get_absolute_url()).text
