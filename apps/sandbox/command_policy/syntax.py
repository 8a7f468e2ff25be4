"""Finds the simple commands in a bash script, with tree-sitter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

NESTING_LIMIT = 16
# Where it is derailed, as by `coproc NAME`, the grammar takes a compound command's keywords for the names of programs.
OPENERS = ("!", "{", "if", "then", "elif", "else", "while", "until", "do")
_CLOSERS = ("}", "fi", "done", "esac")

_BASH = Language(tree_sitter_bash.language())
_BUILTINS = ("declaration_command", "unset_command")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_PREFIX = re.compile(rb"(?:(?:!|time(?: +-p)?|coproc) +)+(?=(?:\{|if|while|until|for|case|select)\s)")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


@dataclass(frozen=True)
class Word:
    text: str
    """Without its quotes. Expansions stay as they were written."""
    known: bool = True
    """False when its value is only settled as the command runs."""
    glob: bool = False


@dataclass(frozen=True)
class Call:
    words: tuple[Word, ...]
    stdin: Word | None = None
    """The here-document or here-string that feeds it."""


@dataclass
class Script:
    calls: list[Call] = field(default_factory=list)
    assignments: list[Word] = field(default_factory=list)
    mentions: list[Word] = field(default_factory=list)
    """Words that may name files but are no command's arguments: the targets of redirects, the operands of tests."""
    understood: bool = True


def parse(text: str) -> Script:
    root = _tree(text.encode(errors="replace"))
    script = Script(understood=not root.has_error)
    redirects: dict[int, list[Node]] = {}
    piped: dict[int, Word] = {}
    for node, nesting in _walk(root):
        if nesting > NESTING_LIMIT or _misread(node):
            script.understood = False
        match node.type:
            case "redirected_statement":
                _assign_redirects(node, redirects)
            case "command" | "declaration_command" | "unset_command":
                script.calls += _calls(node, redirects.get(node.id, []), piped.get(node.id))
            case "heredoc_redirect":
                piped |= _piped_heredoc(node)
            case "variable_assignment":
                script.assignments.append(_word(node))
            case "for_statement" if variable := node.child_by_field_name("variable"):
                script.assignments.append(Word(f"{_text(variable)}=…", known=False))
            case "file_redirect":
                script.mentions += map(_word, node.children_by_field_name("destination")[:1])
            case "test_command":
                script.mentions += [
                    _word(part) for part, _ in _walk(node) if part.type in ("word", "raw_string", "string")
                ]
    return script


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _walk(root: Node) -> Iterator[tuple[Node, int]]:
    stack = [(root, 0)]
    while stack:
        node, nesting = stack.pop()
        yield node, nesting
        if nesting <= NESTING_LIMIT:
            stack += [(child, nesting + (node.type in _SUBSTITUTIONS)) for child in reversed(node.named_children)]


def _tree(source: bytes) -> Node:
    """Parses a script. Lines that the grammar runs together, as after a pipeline of three, get a semicolon."""
    source, root = _without_prefixes(source)
    ends = [end for node, _ in _walk(root) for end in _swallowed_line_ends(node)]
    if not ends:
        return root
    cuts = [0, *sorted(ends), len(source)]
    return Parser(_BASH).parse(b" ;".join(source[start:end] for start, end in pairwise(cuts))).root_node


def _without_prefixes(source: bytes) -> tuple[bytes, Node]:
    """`!`, `time` and `coproc` derail the grammar before a compound command, and change nothing about what runs."""
    root = Parser(_BASH).parse(source).root_node
    for _ in range(NESTING_LIMIT):
        starts = (node.start_byte for node, _ in _walk(root) if node.type in ("negated_command", "command"))
        if not (found := next(filter(None, (_PREFIX.match(source, start) for start in starts)), None)):
            break
        source = source[: found.start()] + source[found.end() :]
        root = Parser(_BASH).parse(source).root_node
    return source, root


def _gaps(node: Node) -> Iterator[tuple[Node, bytes]]:
    """Each word of a command, and what lies between it and the next."""
    if node.type in ("command", "file_redirect", *_BUILTINS):
        source, start = node.text or b"", node.start_byte
        for left, right in pairwise(child for child in node.children if child.type != "comment"):
            gap = source[left.end_byte - start : right.start_byte - start]
            yield left, gap + b"\n" * source.startswith(b"\n", right.start_byte - start)


def _swallowed_line_ends(node: Node) -> list[int]:
    return [word.end_byte for word, gap in _gaps(node) if b"\n" in gap.replace(b"\\\n", b"") or b"#" in gap]


def _misread(node: Node) -> bool:
    """Where the grammar reports no error, and still sees something other than bash does."""
    match node.type:
        case "command_name":
            return _text(node) in _CLOSERS
        case "command_substitution":
            return _text(node).startswith("`") and "`" in _text(node)[1:-1]
        case "word" | "regex" | "extglob_pattern":
            return _substitutions_in(_text(node)) > 0
        case "heredoc_redirect" if not _is_literal(node):
            bodies = [child for child in node.children if child.type == "heredoc_body"]
            found = sum(part.type == "command_substitution" for body in bodies for part, _ in _walk(body))
            return sum(_substitutions_in(_text(body)) for body in bodies) > found
    # A backslash that ends a line in the middle of a word joins its halves.
    joined = any(gap and not gap.replace(b"\\\n", b"") for _, gap in _gaps(node))
    return joined or bool(_swallowed_line_ends(node))


def _substitutions_in(text: str) -> int:
    return len(re.findall(r"`|\$\((?!\()", _ESCAPE.sub("", text)))


def _is_literal(heredoc: Node) -> bool:
    return any(child.type == "heredoc_start" and re.search(r"['\"\\]", _text(child)) for child in heredoc.children)


def _assign_redirects(statement: Node, redirects: dict[int, list[Node]]) -> None:
    """Gives a chain's redirect to its last command, as bash does. The grammar hangs it on the whole chain."""
    owner = statement.child_by_field_name("body")
    while owner and owner.type in ("list", "pipeline", "negated_command"):
        owner = owner.named_children[-1] if owner.named_children else None
    for redirect in statement.named_children[1:]:
        if owner and redirect.type.endswith("_redirect"):
            redirects.setdefault(owner.id, []).extend([redirect, *redirect.children_by_field_name("redirect")])


def _calls(command: Node, outer_redirects: list[Node], stdin: Word | None) -> list[Call]:
    if command.type in _BUILTINS:
        return [Call(tuple(map(_word, command.children)))]
    parts = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    for redirect in [*command.children_by_field_name("redirect"), *outer_redirects]:
        # The grammar also takes the arguments after a redirect for part of it, as in `git 2>log push`.
        parts += [*redirect.children_by_field_name("destination")[1:], *redirect.children_by_field_name("argument")]
        stdin = _fed_by(redirect) or stdin
    words = tuple(_word(part) for part in sorted(parts, key=lambda part: part.start_byte) if _text(part))
    return [Call(words, stdin)] if words else []


def _fed_by(redirect: Node) -> Word | None:
    if redirect.type == "herestring_redirect" and redirect.named_children:
        return _word(redirect.named_children[-1])
    for body in (_text(child) for child in redirect.children if child.type == "heredoc_body"):
        return Word(body, known=_is_literal(redirect) or not re.search(r"[$`\\]", body))
    return None


def _piped_heredoc(heredoc: Node) -> dict[int, Word]:
    """For `cat <<EOF | sh`. What stands before the pipe may change the text, so it is not known for certain."""
    readers = [reader for child in heredoc.children if child.type == "pipeline" for reader in child.named_children]
    body = _fed_by(heredoc)
    return {reader.id: Word(body.text, known=False) for reader in readers if body}


def _word(node: Node) -> Word:
    text = _text(node)
    match node.type:
        case "command_name" | "concatenation" | "variable_assignment":
            parts = [_word(child) for child in node.children]
            unquoted = "".join(_text(child) for child in node.children if child.type == "word")
            known = all(part.known for part in parts) and not re.search(r"\{[^{}]*(,|\.\.)", unquoted)
            return Word("".join(part.text for part in parts), known, any(part.glob for part in parts))
        case "raw_string":
            return Word(text[1:-1])
        case "ansi_c_string":
            return Word(text[2:-1], known="\\" not in text)
        case "string":
            known = all(child.type == "string_content" or _text(child) == "$?" for child in node.named_children)
            return Word(re.sub(r'\\([$`"\\])|\\\n', r"\1", text[1:-1]), known)
        case "word" | "number" | "variable_name":
            return Word(_ESCAPE.sub(r"\1", text), glob=bool(re.search(r"[*?]|\[.", _ESCAPE.sub("", text))))
    return Word(text, known=text == "$?" or not (node.is_named or text == "$"))
