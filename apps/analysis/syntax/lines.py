"""The statements of a file that do something, and so are worth a test's running them."""

import re
from dataclasses import dataclass

from apps.analysis.syntax import meaning
from apps.analysis.syntax.trees import BLOCKS, TYPES, Node, Tree

EXCLUSION = re.compile(
    r"pragma[: ]\s*no ?cover|coverage[:-]\s*ignore"
    r"|(?:istanbul|[cv]8|node:coverage) "
    r"(?:ignore(?: (?P<what>\w+)(?: (?P<count>\d{1,4}))?)?|(?P<switch>disable|enable))",
    re.IGNORECASE,
)
_CASES = (
    *("case_clause", "switch_case", "switch_default", "else_clause", "except_clause"),
    *("expression_case", "default_case", "type_case", "communication_case"),
)
_NO_CODE = ("ambient_declaration", "interface_declaration", "decorator", "comment")


@dataclass(frozen=True, eq=False)
class Step:
    """A statement, without the statements inside it."""

    node: Node
    nodes: list[Node]
    head: range
    """The lines of which one must have run."""
    excluded_by: Node | None
    """The comment that takes it out of coverage."""

    @property
    def words(self) -> list[Node]:
        return [node for node in self.nodes if not node.children and meaning.word(node)]

    @property
    def lines(self) -> set[int]:
        """Those that hold more of it than brackets."""
        worded = (word for word in self.words if word.named or (word.kind.isalpha() and word.kind != "else"))
        return {line for word in worded for line in word.lines}


def steps(tree: Tree) -> list[Step]:
    """All but declarations, logging and what tests are not meant to enter, in the order of the text."""
    language, excluded, found = tree.language, _excluded(tree), []

    def is_left_out(node: Node) -> bool:
        if node.kind in (*language.steps, *language.functions):
            return node.starts(language.not_for_tests) or only_logs(tree, node)
        return node.kind in _NO_CODE

    def is_not_own(node: Node) -> bool:
        return node.kind in (*BLOCKS, *TYPES, *_CASES, "class_body") or _is_statement(tree, node)

    for node in tree.root.walk(is_left_out):
        if _is_statement(tree, node) and not _is_idle(tree, node):
            inner = (one for one in node.walk() if one is not node and (one.kind in BLOCKS or _is_statement(tree, one)))
            head = range(node.line, _end_of_head(node, next(inner, None)) + 1)
            found.append(Step(node, list(node.walk(is_not_own)), head, excluded.get(node.line)))
    return found


def only_logs(tree: Tree, node: Node) -> bool:
    """Whether it is a call of a logger, or an `if` around nothing else."""
    if node.kind != "if_statement":
        return node.starts(tree.language.logging)
    body = node.fields.get("consequence")
    if not body or body.end < node.end or not body.statements:
        return False
    return all(one.starts(tree.language.logging) for one in body.statements)


def _is_statement(tree: Tree, node: Node) -> bool:
    if not (parent := node.parent):
        return False
    if parent.kind in tree.language.functions:
        return node is parent.fields.get("body") and node.kind not in BLOCKS
    if node.kind == "pass_statement":
        return bool(parent.parent and parent.parent.kind == "except_clause" and tree.function_of(node))
    if node.kind not in tree.language.steps or parent.kind == "for_clause":
        return False
    body = parent.fields.get("consequence") or parent.fields.get("body")
    return not (parent.kind in tree.language.steps and body and node.end <= body.start)


def _is_idle(tree: Tree, node: Node) -> bool:
    if node.is_docstring or node.starts(tree.language.idle) or only_logs(tree, node):
        return True
    return node.bare.kind in tree.language.declarations and not tree.function_of(node)


def _end_of_head(node: Node, inner: Node | None) -> int:
    """The last line before the statements inside it begin. A Python block begins with its first statement."""
    if not inner:
        return node.last_line
    return inner.line if inner.source[inner.start : inner.start + 1] == "{" else max(node.line, inner.line - 1)


def _excluded(tree: Tree) -> dict[int, Node]:
    """The lines that a comment takes out of coverage, each with that comment."""
    marks = [(comment, found) for comment in tree.comments if (found := EXCLUSION.search(comment.text))]
    widest: dict[int, Node] = {}
    for node in tree.root.walk() if marks else ():
        if node.named and node.kind not in (*BLOCKS, "comment"):
            widest.setdefault(node.line, node)
    excluded: dict[int, Node] = {}
    opened = None
    for comment, found in marks:
        what, span = (found["what"] or found["switch"] or "").lower(), range(0)
        if what == "file":
            span = tree.root.lines
        elif what in ("start", "disable"):
            opened = opened or comment
        elif what in ("stop", "end", "enable"):
            span, comment, opened = range((opened or comment).line, comment.line), opened or comment, None
        elif found["count"]:
            span = range(comment.line, comment.line + int(found["count"]) + 1)
        elif marked := _marked(comment, widest):
            span = _clause(marked, what)
        excluded |= dict.fromkeys(span, comment)
    return excluded | (dict.fromkeys(range(opened.line, tree.root.last_line + 1), opened) if opened else {})


def _marked(comment: Node, widest: dict[int, Node]) -> Node | None:
    """The statement that a comment ends the head of, or else the one on its line or the next."""
    holder = comment.parent
    if holder and comment.text.startswith("#") and holder.kind not in BLOCKS:
        body = next((part for part in holder.parts if part.kind == "block"), None)
        if body and comment.end <= body.start:
            return holder
    return widest.get(comment.line) or widest.get(comment.last_line + 1)


def _clause(node: Node, what: str) -> range:
    """A marked statement's lines. Of an `if`, the mark takes one branch, unless it is for the `next` statement."""
    if not (branch := node.fields.get("consequence")) or what == "next":
        return node.lines
    return range(branch.last_line, node.last_line + 1) if what == "else" else range(node.line, branch.last_line + 1)
