"""What a path says about a file."""

import re

_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|spec|__tests__|testdata)/", re.IGNORECASE)
_TEST_NAME = re.compile(r"^test_|_test\.|\.test\.|\.spec\.|^(?:conftest|tests)\.py$")
_PROSE = re.compile(
    r"\.(?:md|mdx|markdown|rst|adoc)$"
    r"|(?:^|/)(?:readme|licen[cs]e|copying|notice|authors|contributors|change(?:s|log)|history|news)(?:\.txt)?$",
    re.IGNORECASE,
)
_IN_MANUAL = re.compile(
    r"(?:^|/)(?:docs?|documentation)/(?!.*(?:requirements|constraints|cmakelists)).*\.(?:txt|png|jpe?g|gif|svg|webp|pdf)$",
    re.IGNORECASE,
)
_PAGE = re.compile(
    r"\.(?:x?html?|css|scss|sass|less|jsx|tsx|vue|svelte|astro|erb|haml|slim|hbs|ejs|pug|twig|heex|cshtml|blade\.php)$"
    r"|(?:^|/)(?:static|public|assets|components|pages|frontend|client)/.*\.(?:m?js|ts)$",
    re.IGNORECASE,
)


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def is_named_as_test(path: str) -> bool:
    return bool(_TEST_NAME.search(name_of(path)))


def is_test(path: str) -> bool:
    return is_named_as_test(path) or bool(_TEST_FOLDER.search(path))


def is_doc(path: str) -> bool:
    """Whether it is documentation. Prose among the tests is not: it may be a fixture."""
    return bool(_PROSE.search(path) or _IN_MANUAL.search(path)) and not _TEST_FOLDER.search(path)


def is_page(path: str) -> bool:
    """Whether it plainly shapes what a browser shows."""
    return bool(_PAGE.search(path)) and not is_test(path)
