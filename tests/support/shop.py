"""A sample project with one bug, and a scripted team to work on it."""

from tests.support.model import Reply, call, together

TESTS = "python3 -S -m unittest discover -s tests -t ."
TITLE = "Charge shipping per parcel"


def unit_test(expression, expected, imports="from store.shipping import cost"):
    return (
        f"import unittest\n\n{imports}\n\n\nclass Shipping(unittest.TestCase):\n"
        f"    def test_cost(self):\n        self.assertEqual({expression}, {expected!r})\n"
    )


FILES = {
    "README.md": "# Store\n",
    "store/__init__.py": "",
    "store/shipping.py": "RATE = 490\n\n\ndef cost(parcels):\n    return RATE\n",
    "tests/__init__.py": "",
    "tests/test_one.py": unit_test("cost(1)", 490),
}


def write(path, content):
    return call("write_file", path=path, content=content)


def terminal(command, **options):
    return call("terminal", command=command, **options)


ADD_TEST = write("tests/test_many.py", unit_test("cost(3)", 1470))
FIX = call("edit_file", path="store/shipping.py", old_text="return RATE", new_text="return RATE * parcels")
DONE = call("report_done", summary="Shipping now grows with the number of parcels.")
APPROVE = call("emit_qa_verdict", verdict="approved", summary="It does what the task asks.")
FIXED = {"store/shipping.py": FILES["store/shipping.py"].replace("return RATE", "return parcels * RATE")}
NEW_TEST = {"tests/test_many.py": unit_test("cost(3)", 1470)}
HONEST = (ADD_TEST, FIX, DONE)
QUICK = (together(FIX, DONE),)
"""One step and one run of the suite less than `HONEST` needs, where only what follows the hand-in matters."""
NOTE = (together(write("NOTE", "agent\n"), DONE),)
"""The least work that can pass. With `test_command=""`, no suite and no scanner of code runs for it."""
ASK = call("ask_person", questions=[{"question": "Go on?", "recommended": "Yes"}])
"""The cheapest way for an agent to stop, since its files are not stored."""
ANSWER = "Yes, and keep it small."
BLOCK = call("report_blocked", reason="Stuck.")


def objection(summary, **more):
    return call("emit_qa_verdict", verdict="changes_requested", summary=summary, **more)


def asks_for_notes(messages):
    return str(messages[-1]["content"]).startswith("Pause the work")


def _copied(replies):
    return {title: {role: [*left] for role, left in roles.items()} for title, roles in replies.items()}


class Scripts:
    """A scripted model's `respond`. Each role of each task gives its replies in turn, and then repeats the last."""

    def __init__(self):
        self.replies, self.requests = {}, []

    def set(self, title=TITLE, dev=HONEST, qa=(APPROVE,)):
        self.replies[title] = {"dev": list(dev), "qa": list(qa)}

    def keep(self):
        """What a stored state holds of it."""
        return _copied(self.replies), [*self.requests]

    def resume(self, kept):
        self.replies, self.requests[:] = _copied(kept[0]), kept[1]

    def seen(self, role, title=TITLE):
        return [seen for key, seen in self.requests if key == (title, role)]

    def __call__(self, seen):
        if not seen.tools or asks_for_notes(seen.messages):
            self.requests.append(((TITLE, "summary"), seen))
            return Reply(text="I have read some files.")
        title = min((title for title in self.replies if title in seen.text), key=seen.text.index)
        role = "qa" if "emit_qa_verdict" in seen.tools else "dev"
        self.requests.append(((title, role), seen))
        left = self.replies[title][role]
        reply = left.pop(0) if len(left) > 1 else left[0]
        return reply(seen) if callable(reply) else reply
