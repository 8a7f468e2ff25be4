"""The Code screen and its API."""

from pathlib import Path

import pytest
from django.test import Client

from apps.repos import browsing
from apps.web.code import links
from tests.support import repos

ODD = "--output=é *:(top) #1.py"
FILES = {
    "src/app.py": "\ufeffname = '<b>Ação</b>'\r\n\x0cprice = 1\r\n",
    ODD: "-e odd\n",
    "logo.png": b"\x89PNG\0",
    "empty": "",
    "out": Path("../elsewhere"),
    "long.txt": "".join(f"line {at}\n" for at in range(1, 1501)),
}


@pytest.fixture
def origin(tmp_path):
    return repos.bare(tmp_path / "shop.git", FILES)


@pytest.fixture
def read(api, project, mirror):
    return lambda route, **query: api.get(f"/api/v1/projects/{project.pk}/code/{route}/", query)


@pytest.fixture
def client(owner):
    client = Client()
    client.force_login(owner)
    return client


def test_files_are_read_as_people_save_them(read):
    assert [entry["path"] for entry in read("tree").json()["entries"]][:2] == ["src", ODD]
    lines = {
        path: read("file", path=path).json()["lines"] for path in ("/src//app.py", ODD, "logo.png", "empty", "out")
    }
    assert list(lines.values()) == [["name = '<b>Ação</b>'", "\x0cprice = 1"], ["-e odd"], None, [], ["../elsewhere"]]


def test_refs_paths_and_queries_are_text(read):
    for ref in ("--all", "main~0", "main:src", "HEAD", "*", "f" * 40):
        assert read("tree", ref=ref).status_code == 404, ref
    for path in ("../shop.git", "src/*.py", ":(top)empty", "--help", "empty/x"):
        assert read("file", path=path).status_code == 404, path
    for query in ({"path": "a\0"}, {"path": "a" * 5000}, {"path": "src"}, {"ref": "\0"}):
        assert read("file", **query).json().keys() == query.keys()
    assert read("search", q="-e o").json()["matches"] == [{"path": ODD, "line": 1, "text": "-e odd"}]
    assert len(read("search", q="AÇÃO").json()["matches"]) == 1 and not read("search", q=".*").json()["matches"]
    assert read("search", q=" ").status_code == 400 and read("blame", path=ODD).json()["stretches"][0]["count"] == 1


def test_fetch_brings_a_branch_whose_lines_are_blamed(read, client, project, origin):
    sha = repos.commit(origin, {ODD: "-e odd\nnew\n"}, "Add a line", branch="topic/é")
    client.post(f"/projects/{project.pk}/code/fetch/")
    assert {branch["name"] for branch in read("branches").json()["branches"]} == {"main", "topic/é"}
    old, new = read("blame", ref="topic/é", path=ODD).json()["stretches"]
    assert (old["line"], new["line"], new["commit"]["sha"], new["commit"]["subject"]) == (1, 2, sha, "Add a line")
    assert read("tree", ref=sha[:8]).json()["commit"] == sha


def test_what_is_large_is_cut_and_says_so(read, monkeypatch):
    found = read("search", q="line").json()
    assert found["truncated"] and len(found["matches"]) == browsing.MATCHES
    monkeypatch.setattr(browsing, "FILE_BYTES", 14)
    monkeypatch.setattr(browsing, "LISTING_BYTES", 200)
    file, tree = read("file", path="long.txt").json(), read("tree").json()
    assert (file["lines"], file["truncated"]) == (["line 1", "line 2"], True)
    assert tree["truncated"] and len(tree["entries"]) == 2


def test_a_link_reaches_its_line_and_every_kind_of_file_has_a_page(client, project, mirror):
    assert 'id="L1200"' in client.get(links.url(project.pk, "main", "long.txt", 1200, "code-blame")).text
    for path in (*FILES, "src"):
        page = client.get(links.url(project.pk, "main", path, route="code-blame"))
        assert page.status_code == 200 and "<b>" not in page.text, path
    assert "Tasks merge here" in client.get(f"/projects/{project.pk}/code/branches/").text
    assert "path=long.txt&amp;page=2#L1200" in client.get(f"/projects/{project.pk}/code/search/?q=line+1200").text
    missing = client.get(links.url(project.pk, "main", "gone"))
    assert missing.status_code == 404 and "There is no “gone” in main." in missing.text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_search_looks_into_utf16(read, origin, mirror, encoding):
    repos.commit(origin, {"run.ps1": "\ufeffone\r\nGet-Café\r\n".encode(encoding)})
    mirror.fetch()
    assert read("search", q="get-café").json()["matches"] == [{"path": "run.ps1", "line": 2, "text": "Get-Café"}]
