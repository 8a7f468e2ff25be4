"""The Code screen: a folder or a file, blame, search and branches."""

from collections.abc import Callable
from itertools import accumulate, groupby
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRefresh

from apps.accounts import access
from apps.accounts.authentication import person
from apps.accounts.models import MemberRole
from apps.core.failures import Failure
from apps.core.refusals import Conflict, Refusal
from apps.delivery.state.project_settings import target_of
from apps.delivery.web.pages.highlighting import highlight
from apps.planning.web.pages.shared import show
from apps.projects.lookups import project_of
from apps.repos import browsing
from apps.repos.browsing import Entry, Revision
from apps.repos.mirror import Mirror
from apps.web.code.links import LINES_ON_A_PAGE

ENTRIES_ON_A_PAGE = 300
LONGEST_LINE = 2000
Shown = tuple[str, dict[str, Any]]


def _screen(read: Callable[[HttpRequest, Revision], Shown]) -> Callable[[HttpRequest, int], HttpResponse]:
    """Makes a view that says inside the screen what cannot be read, so its search box and branches still lead on."""

    @require_GET
    def view(request: HttpRequest, pk: int) -> HttpResponse:
        project, status = project_of(request, pk), 200
        ref = request.GET.get("ref") or target_of(project)
        try:
            revision = Revision(Mirror.of(project.pk), ref)
            template, context = read(request, revision)
        except (Refusal, Failure) as error:
            template, context, status = "problem", {"problem": error}, getattr(error, "status", 503)
        response = show(request, f"code/{template}.html", project, ref=ref, **context)
        response.status_code = status
        return response

    return view


def _place(request: HttpRequest, revision: Revision, blame: bool = False) -> Shown:
    entry = revision.entry(request.GET.get("path", ""))
    parts = entry.path.split("/") if entry.path else []
    crumbs = list(zip(parts, accumulate(parts, "{}/{}".format), strict=True))
    context = {"entry": entry, "crumbs": crumbs, "head": revision.head()}
    if entry.kind != "folder":
        return "file", context | _file(revision, entry, request.GET.get("page"), blame)
    entries, truncated = revision.children(entry)
    page = Paginator(entries, ENTRIES_ON_A_PAGE).get_page(request.GET.get("page"))
    return "folder", context | {"page": page, "truncated": truncated}


def _file(revision: Revision, file: Entry, number: str | None, blame: bool) -> dict[str, Any]:
    if file.kind == "submodule" or not (lines := revision.lines(file)):
        return {}
    page = Paginator(lines, LINES_ON_A_PAGE).get_page(number)
    coloured = highlight(file.path, [line[:LONGEST_LINE] for line in page])
    stretches = revision.blame(file, page.start_index(), page.end_index()) if blame else []
    commits = {stretch.line: stretch.commit for stretch in stretches}
    rows = [
        (at, html, max(len(lines[at - 1]) - LONGEST_LINE, 0), commits.get(at))
        for at, html in enumerate(coloured, page.start_index())
    ]
    return {"page": page, "rows": rows, "blame": blame}


def _search(request: HttpRequest, revision: Revision) -> Shown:
    found = revision.search(request.GET.get("q", ""))
    by_file = [(path, list(matches)) for path, matches in groupby(found.matches, lambda match: match.path)]
    return "search", {"found": found, "by_file": by_file}


place = _screen(_place)
blame = _screen(lambda request, revision: _place(request, revision, blame=True))
search = _screen(_search)
branches = _screen(lambda request, revision: ("branches", {"branches": browsing.branches(revision.mirror)}))


@require_POST
def fetch(request: HttpRequest, pk: int) -> HttpResponse:
    project = project_of(request, pk)
    access.require(person(request), project.workspace_id, MemberRole.DEVELOPER)
    try:
        Mirror.of(project.pk).fetch()
    except Failure as failure:
        raise Conflict(str(failure)) from failure
    return HttpResponseClientRefresh()
