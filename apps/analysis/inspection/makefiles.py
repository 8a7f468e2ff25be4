"""Reading a Makefile's `test` target."""

import re

NAMES = ("GNUmakefile", "makefile", "Makefile")
MOST_FOLLOWED = 20
_RULE = re.compile(r"^([^\s:=#][^:=#\n]*)::?(?![:=])([^\n]*(?:\n(?:\t[^\n]*|#[^\n]*|(?=\n)))*)", re.MULTILINE)


def test_rule(text: str, target: str = "test") -> str | None:
    """The target's prerequisites on the first line and its recipe below, or None if there is no such target."""
    rules = [body for targets, body in _RULE.findall(text.replace("\\\n", " ")) if target in targets.split()]
    if not rules:
        return None
    first, *recipe = (line.partition("#")[0].strip() for line in "\n".join(rules).split("\n"))
    return "\n".join([first, *filter(None, recipe)])


def all_that_test_runs(text: str) -> str:
    """Its rule, and those of the targets that it has as prerequisites or makes."""
    targets = ["test"]
    rules: list[str] = []
    for target in targets:  # The list grows.
        if len(rules) < MOST_FOLLOWED and (rule := test_rule(text, target)):
            rules.append(rule)
            named = " ".join([rule.partition("\n")[0], *re.findall(r"(?:\$[({]MAKE[)}]|\bmake) (.*)", rule)])
            targets += [one for one in dict.fromkeys(named.split()[:MOST_FOLLOWED]) if one not in targets]
    return "\n".join(rules)
