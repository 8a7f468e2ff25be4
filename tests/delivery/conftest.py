from tests.support import repos, shop
from tests.support.model import together
from tests.support.states import stored


@stored
def on_a_red_base(start, store, new_tests_checked):
    """A task under `autonomous` whose base has a failing test, and whose agent deleted another. `pr_open` waits."""
    repos.commit(store, {"tests/test_old.py": shop.unit_test("cost(1)", 1)})
    hand_in = together(shop.terminal("rm tests/test_one.py"), shop.FIX, shop.DONE)
    return start([hand_in, shop.DONE], autonomy="autonomous")
