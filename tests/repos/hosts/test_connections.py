import base64
import logging
import os
import shutil
import socket

import pytest

from apps.accounts.models import Credential, MemberRole
from apps.core.refusals import Forbidden, Refusal
from apps.repos import publishing
from apps.repos.hosts import connections
from apps.repos.hosts.interface import HostFailure
from apps.repos.mirror import Mirror
from apps.repos.models import Connection
from apps.repos.process import GitFailure


@pytest.fixture
def connect(owner, workspace):
    return lambda *given: connections.connect(owner, workspace.pk, *given)


def refused(call, *given):
    with pytest.raises(Refusal) as caught:
        call(*given)
    return caught.value.field, str(caught.value)


def test_connecting_again_replaces_the_token_but_a_bad_one_changes_nothing(connect, any_host):
    kind, url, second = any_host.kind, any_host.url, any_host.new_token()
    first = connect(kind, url, any_host.token)

    again = connect(f" {kind.title()}", f" {url}/ ", f"\u200b {second[:9]}\n{second[9:]}\u00a0\r\n")
    field, message = refused(connect, kind, url, "0" * 40)

    assert (again.pk, again.url, again.login, first.token()) == (first.pk, url, "bot", second)
    assert second not in Credential.objects.get().ciphertext
    assert field == "token"
    assert "wrong, expired or revoked" in message


def test_an_address_with_no_such_host_is_refused(connect, any_host):
    field, message = refused(connect, any_host.kind, f"{any_host.url}/some/repository", any_host.token)
    assert (field, message.startswith("No Git")) == ("url", True)


@pytest.mark.parametrize(
    ("given", "field", "cause"),
    [
        (("bitbucket", "{url}", "t"), "kind", "github, gitlab or gitea"),
        (("gitea", "{url}", " "), "token", "blank"),
        (("gitea", "{url}", "abc…"), "token", "characters that no token has"),
        (("gitea", "{url}", "t" * 1001), "token", "limit"),
        (("gitea", "http://me:secret@{place}", "t"), "url", "no user name or password"),
        (("gitea", "ftp://{place}", "t"), "url", "web address"),
        (("gitea", "{url}x", "t"), "url", "its port"),
        (("forgejo", "{url}", "t"), "url", "cannot reach Gitea"),
    ],
)
def test_bad_input_names_its_field(connect, given, field, cause):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        named, message = refused(connect, *(one.format(url=f"http://{place}", place=place) for one in given))
    assert (named, cause in message, "secret" in message) == (field, True, False)
    assert not Connection.objects.exists()


def test_only_an_owner_connects(member, workspace, gitea):
    with pytest.raises(Forbidden):
        connections.connect(member(MemberRole.MAINTAINER), workspace.pk, "gitea", gitea.url, gitea.token)


@pytest.mark.parametrize(
    ("scopes", "missing"),
    [
        (["read:user", "read:repository"], "repository: Read and Write; issue: Read and Write."),
        (["write:repository", "write:issue"], "user: Read."),
    ],
)
def test_giteas_missing_scopes_are_named(connect, gitea, scopes, missing):
    field, message = refused(connect, "gitea", gitea.url, gitea.new_token(scopes))
    assert (field, f"permissions: {missing}" in message) == ("token", True)


def test_a_project_with_no_connection_has_no_host(mirror):
    assert connections.of(mirror.project_id) is None


def test_git_uses_the_token_without_showing_it_until_it_is_revoked(any_host, hosted, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    path, token = any_host.new_repository({"a": "1\n"}), any_host.new_token()
    repository = hosted(any_host, f"{any_host.url}/{path}/", token)
    spy = tmp_path / "git"
    spy.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/arguments\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    mirror = Mirror.of(repository.project_id)
    commit = mirror.commit(mirror.tree(mirror.tip("main")), [mirror.tip("main")], author="dev", message="More")

    publishing.push(mirror, "feature/one", commit)
    any_host.revoke(token)

    assert any_host.tip(path, "feature/one") == commit
    cure = "expired or revoked.*connect the host again"
    with pytest.raises(GitFailure, match=cure) as in_git:
        mirror.fetch()
    with pytest.raises(HostFailure, match=cure) as in_api:
        connections.of(repository.project_id).describe()
    arguments, config = (tmp_path / "arguments").read_text(), (mirror.path / "config").read_text()
    shown = f"{arguments} {config} {caplog.text} {in_git.value} {in_api.value} {mirror.source} {repository.location}"
    assert " push " in arguments
    assert token not in shown
    assert base64.b64encode(f"x-access-token:{token}".encode()).decode() not in shown
    assert refused(connections.locate, repository.connection, path)[0] == "repository"
    hosted(any_host, path)
    Mirror.of(repository.project_id).fetch()
    assert (
        "shows no repository bot/absent to bot" in refused(connections.locate, repository.connection, "bot/absent")[1]
    )
