"""What test runners say of how much they ran."""

import re

_NONE = re.compile(
    r"^Ran 0 tests|^running 0 tests|\[no test files\]|No tests (?:to run|found)|^[#\u2139] tests 0$|:test NO-SOURCE",
    re.M,
)
_SOME = re.compile(r"^(?:Ran|running|[#\u2139] tests) [1-9]|^ok\s|Tests run: [1-9]|\b[1-9]\d* pass|:test$", re.M)


def ran_nothing(output: str) -> bool:
    """Whether the output says that no test ran. Several runners exit with 0 when they find no test."""
    return bool(_NONE.search(output)) and not _SOME.search(output)
