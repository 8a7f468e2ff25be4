"""Comparing source apart from its comments, docstrings and layout."""

import re

from apps.analysis.syntax.trees import Node

_LAYOUT = ("(", ")", ",", ";", "'", '"', "\n", "string_end", "line_continuation", "empty_statement")
_DIRECTIVE = re.compile(r"//go:|// *\+build|//export |#!|#.*coding[:=]|/[/*][*\s]*@(?:jsx|\w+-environment)")


def outline(top: Node) -> list[tuple[int, str]]:
    """The kinds and words of a node and all below it, each with its depth."""
    found, stack = [], [(0, top)]
    while stack:
        depth, node = stack.pop()
        if node.kind == "comment":
            found += [(0, node.text.rstrip())] if _DIRECTIVE.match(node.text) else []
        elif node.is_docstring:
            continue
        elif not node.children:
            found += [(depth, text)] if (text := word(node)) else []
        else:
            is_layout = node.kind in ("parenthesized_expression", "formal_parameters")
            found += [] if is_layout else [(depth, node.kind)]
            stack += ((depth + (not is_layout), child) for child in reversed(node.children))
    return found


def word(leaf: Node) -> str:
    """A leaf's text, without what a formatter may change. Blank if that is all of it."""
    if leaf.kind == "," and leaf.parent and leaf.parent.kind == "subscript":
        return ","
    if leaf.kind in (*_LAYOUT, "comment"):
        return ""
    if leaf.kind == "string_start":
        return leaf.text.rstrip("'\"").lower().replace("u", "")
    return " ".join(leaf.text.split()) if leaf.kind == "jsx_text" else leaf.text
