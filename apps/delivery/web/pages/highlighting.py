"""Source lines as HTML, coloured by class, with nothing in them left unseen."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from django.utils.safestring import SafeString, mark_safe
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, _TokenType

from apps.core.templatetags.text import visible

# Some lexers take quadratic time over a long line.
LONGEST_COLOURED = 500
CLASSES = {
    Token.Comment: "t-comment",
    Token.Keyword: "t-keyword",
    Token.Operator.Word: "t-keyword",
    Token.String: "t-string",
    Token.Number: "t-constant",
    Token.Name.Builtin: "t-constant",
    Token.Name.Constant: "t-constant",
    Token.Name.Attribute: "t-constant",
    Token.Name.Function: "t-name",
    Token.Name.Class: "t-name",
    Token.Name.Decorator: "t-name",
    Token.Name.Tag: "t-name",
    Token.Generic.Heading: "t-name",
    Token.Generic.Subheading: "t-name",
}


def highlight(path: str, lines: Sequence[str]) -> list[SafeString]:
    """Gives each line as coloured HTML. They are lexed together, since a string or a comment may span them."""
    source, lexer = "".join(f"{line}\n" for line in lines), _lexer(PurePosixPath(path).name)
    colourable = lexer and all(len(line) <= LONGEST_COLOURED for line in lines)
    tokens = [token[1:] for token in lexer.get_tokens_unprocessed(source)] if lexer and colourable else []
    # A lexer that drops or rewrites text must not change what the reviewer reads.
    if "".join(text for _, text in tokens) != source:
        return [visible(line) for line in lines]
    html = "".join("\n".join(_span(kind, part) for part in text.split("\n")) for kind, text in tokens)
    return [mark_safe(line) for line in html.split("\n")[:-1]]


def _span(kind: _TokenType, text: str) -> str:
    name = _class_of(kind)
    return f'<span class="{name}">{visible(text)}</span>' if name and text else visible(text)


@lru_cache(maxsize=512)
def _class_of(kind: _TokenType) -> str:
    return next((name for family, name in CLASSES.items() if kind[: len(family)] == family), "")


@lru_cache(maxsize=1024)
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found() if found else None
