"""Addresses in the Code screen, and the places that an answer cites."""

import html
import re
from urllib.parse import unquote, urlencode

from django.urls import reverse
from django.utils.html import format_html, strip_tags
from django.utils.safestring import SafeString, mark_safe

from apps.core.failures import Failure
from apps.core.refusals import Refusal
from apps.repos.browsing import Revision
from apps.repos.mirror import Mirror

LINES_ON_A_PAGE = 1000
_LINE = r"(?:(?::|#L|,? lines? )(?P<line>\d{1,7})(?:[-–:,]L?\d+)*)?"
_PLACE = re.compile(rf"(?:\./|/workspace/)?(?P<path>.+?){_LINE}", re.S)
_PIECE = re.compile(
    r'<a(?P<attributes>(?: [\w-]+="[^"]*")*)>(?P<label>.*?)</a>|<pre>.*?</pre>|<code>(?P<code>[^<]*)</code>'
    r"|<[^>]*>|&#?\w+;"
    rf"|(?P<words>(?<![\w./@+-])[\w./@+-]*\w{_LINE.replace('?P<line>', '?:')})",
    re.S,
)
_LONGEST_PLACE = 500


def url(project_id: int, ref: str, path: str = "", line: int = 0, route: str = "code") -> str:
    later_page = (line - 1) // LINES_ON_A_PAGE + 1 if line > LINES_ON_A_PAGE else None
    query = {name: value for name, value in {"ref": ref, "path": path, "page": later_page}.items() if value}
    return f"{reverse(route, args=[project_id])}?{urlencode(query, safe='/')}" + (f"#L{line}" if line else "")


def _place(piece: re.Match[str]) -> re.Match[str] | None:
    """The file and line that a piece of HTML may name. A bare word, such as `test`, names none."""
    if piece["label"] is not None:
        address = re.match(r' href="([^"]*)"', piece["attributes"])
        text = unquote(html.unescape(address[1])) if address else html.unescape(strip_tags(piece["label"]))
    elif piece["words"] and not re.search(r"[./:# ]", piece["words"]):
        return None
    else:
        text = html.unescape(piece["code"] or piece["words"] or "")
    return _PLACE.fullmatch(text) if len(text) <= _LONGEST_PLACE else None


def cite(markup: SafeString, project_id: int, commit: str) -> SafeString:
    """Links each mention of a file of the commit in sanitised HTML: in a code span, in prose, or as a relative link."""
    if not (paths := [place["path"] for piece in _PIECE.finditer(markup) if (place := _place(piece))]):
        return markup
    try:
        files = Revision(Mirror.of(project_id), commit).files_among(paths)
    except (Failure, Refusal):
        return markup

    def link(piece: re.Match[str]) -> str:
        if not (place := _place(piece)) or place["path"] not in files:
            return piece[0]
        address = url(project_id, commit, place["path"], int(place["line"] or 0))
        return format_html('<a href="{}">{}</a>', address, mark_safe(piece["label"] or piece[0]))

    return mark_safe(_PIECE.sub(link, markup))
