"""What the fakes share: repositories that real git serves over HTTP, routes, tokens, paging and ETags."""

import base64
import hashlib
import json
import os
import re
import secrets
import subprocess
import tempfile
import threading
import traceback
from copy import deepcopy
from dataclasses import dataclass, field
from email.utils import format_datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from types import SimpleNamespace as Row
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support import repos
from tests.support.hosts.issues import Issues
from tests.support.hosts.person import Hosted

LASTING = ("server", "seen", "lock", "ids", "described")
"""The attributes of a fake that are no part of a stored state."""


@dataclass
class Reply(Exception):
    """A route returns its JSON, or returns or raises one of these."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


def route(method, template):
    def mark(function):
        function.routes = [*getattr(function, "routes", []), (method, template)]
        return function

    return mark


@cache
def _conflict(folder, *commits):
    command = ["git", "-C", folder, "merge-tree", "--write-tree", *commits]
    return subprocess.run(command, capture_output=True).returncode != 0


class Listener:
    """Gives each request to `answer`, and keeps it in `seen`."""

    def __init__(self, answer):
        self.seen = seen = []

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                url = urlsplit(self.path)
                request = Row(method=self.command, path=url.path, query=dict(parse_qsl(url.query)))
                request.headers, request.data = self.headers, self.body()
                seen.append(request)
                reply = answer(request)
                request.status = reply.status
                data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                self.send_response_only(reply.status)
                for name, value in (reply.headers | {"Content-Length": len(data)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

            def body(self):
                data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                while "Transfer-Encoding" in self.headers and (
                    piece := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]
                ):
                    data += piece
                return data

            def log_message(self, *args):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *given: None
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()


class Fake(Issues, Hosted, Listener):
    """`upcoming` holds replies that the next API requests get instead. Leaving it checks that nothing went wrong."""

    def __init__(self, home, prefix=""):
        self.home, self.prefix, self.ids, self.lock = home, prefix, count(100), threading.RLock()
        self.repositories, self.tokens, self.upcoming, self.faults = {}, {}, [], []
        self.token, self.extra_headers = self.new_token(), {}
        super().__init__(self.answer)
        self.url += prefix

    def __exit__(self, *error):
        super().__exit__()
        assert not self.faults, "\n".join(self.faults)

    def keep(self):
        """What a stored state holds of it, besides its folder."""
        return deepcopy({name: value for name, value in vars(self).items() if name not in LASTING})

    def resume(self, kept):
        self.__dict__ = {name: value for name, value in vars(self).items() if name in LASTING} | deepcopy(kept)
        self.seen.clear()

    @classmethod
    @cache
    def routes(cls):
        return {key: name for name in dir(cls) for key in getattr(getattr(cls, name), "routes", ()) if name != "routes"}

    def answer(self, request):
        path = request.path.removeprefix(self.prefix) if request.path.startswith(self.prefix) else ""
        if git := re.fullmatch(r"/(.+)\.git(/info/refs|/git-(?:upload|receive)-pack)", path):
            return self.serve_git(request, *git.groups())
        try:
            with self.lock:
                return self.upcoming.pop(0) if self.upcoming else self.serve_api(request, path)
        except Exception:
            self.faults.append(f"{request.method} {request.path}: {traceback.format_exc()}")
            return Reply(400, {"message": self.faults[-1][-400:]})

    def serve_api(self, request, path):
        for (method, template), name in self.routes().items():
            found = re.fullmatch(self.api + re.sub(r"\{\w+\}", "([^/]+)", template), path)
            if found and method == request.method:
                request.template, request.body = template, json.loads(request.data or "{}")
                request.scopes = self.tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "), 401)
                try:
                    if request.scopes == 401:
                        raise self.error(401)
                    reply = getattr(self, name)(request, *self.arguments(template, [*map(unquote, found.groups())]))
                except Reply as raised:
                    reply = raised
                reply = reply if isinstance(reply, Reply) else Reply(201 if method == "POST" else 200, reply)
                self.inspect(request, reply)
                tag = f'W/"{hashlib.sha256(repr(reply.body).encode()).hexdigest()}"'
                if (method, reply.status) == ("GET", 200):
                    reply.headers["ETag"] = tag
                reply = Reply(304) if request.headers.get("If-None-Match") == tag else reply
                reply.headers |= {"Date": format_datetime(self.now(), usegmt=True), **self.extra_headers}
                return reply
        return self.error(404)

    def inspect(self, request, reply):
        """Raises if either breaks the API's description."""

    def paged(self, request, items, key=None, **more):
        size, page = min(int(request.query.get("per_page", 20)), 100), int(request.query.get("page", 1))
        link = f"<{self.url}{request.path.removeprefix(self.prefix)}?{urlencode(request.query | {'page': page + 1})}>"
        part = items[(page - 1) * size : page * size]
        headers = {"Link": f'{link}; rel="next"'} if page * size < len(items) else {}
        return Reply(200, {key: part, "total_count": len(items), **more} if key else part, headers)

    def serve_git(self, request, path, rest):
        secret = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if secret.partition(":")[2] not in self.tokens:
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        if path.lower() not in self.repositories:
            return Reply(404)
        closed = [f"receive.hideRefs=refs/heads/{name}" for name, rule in self.repo(path).rules.items() if rule.closed]
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": self.folder(path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": self.login,
            "PATH_INFO": rest,
            "REQUEST_METHOD": request.method,
            "QUERY_STRING": urlencode(request.query),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        command = ["git", *(part for setting in closed for part in ("-c", setting)), "http-backend"]
        output = subprocess.run(command, input=request.data, env=variables, capture_output=True).stdout
        head, _, data = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Reply(int(headers.pop("Status", "200")[:3]), data, headers)

    def repo(self, path):
        return self.found(self.repositories.get(path.lower()))

    def found(self, thing):
        if not thing:
            raise self.error(404)
        return thing

    def folder(self, path):
        return self.home / f"{path.lower()}.git"

    remote = folder

    def branches(self, repo):
        rows = repos.git(
            self.folder(repo.path), "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
        )
        return dict(row.split() for row in rows.splitlines())

    def tip(self, path, branch):
        """Most replies name a branch's tip, so git is asked only for one that has no file of its own."""
        loose = self.folder(path) / "refs/heads" / branch
        return loose.read_text().strip() if loose.is_file() else super().tip(path, branch)

    def head(self, repo, pull):
        if pull.state == "open":
            pull.head = self.tip(repo.path, pull.branch) or pull.head
        return pull.head

    def is_behind(self, repo, pull):
        return bool(repos.git(self.folder(repo.path), "rev-list", "-1", f"{self.head(repo, pull)}..{pull.target}"))

    def conflicts(self, repo, pull):
        return _conflict(self.folder(repo.path), self.tip(repo.path, pull.target) or pull.target, self.head(repo, pull))

    def open_pull(self, repo, branch, target, title, body):
        pull = self.new_topic(repo, title, body, "bot")
        vars(pull).update(branch=branch, target=target, head="", merged=None, method=None, approvals=0, fork=False)
        repo.pulls[pull.number] = pull
        return pull

    def set_default(self, repo, branch):
        repo.default = branch
        repos.git(self.folder(repo.path), "symbolic-ref", "HEAD", f"refs/heads/{branch}")

    def new_token(self, scopes=("repo", "api")):
        token = secrets.token_hex(20)
        self.tokens[token] = scopes
        return token

    def revoke(self, token):
        del self.tokens[token]

    def new_repository(self, files, branch="main"):
        return self.create(f"shop-{len(self.repositories) + 1}", branch, files=files)

    def create(self, name, branch, owner="bot", private=True, files=None):
        path = f"{owner}/{name}"
        repos.bare(self.folder(path), files, branch)
        repo = Row(id=next(self.ids), path=path, default=branch, private=private, methods=("merge", "squash", "rebase"))
        vars(repo).update(rules={}, pulls={}, issues={}, checks=[], statuses=[], rulesets=[], uploads={}, admin=True)
        self.repositories[path.lower()] = repo
        return path

    def require(self, path, branch, reviews=0, up_to_date=False):
        self.repo(path).rules[branch] = Row(reviews=reviews, up_to_date=up_to_date, closed=False)

    def allow(self, path, *methods):
        self.repo(path).methods = methods

    def set_check(self, path, commit, name, state):
        self.repo(path).checks.append(Row(id=next(self.ids), commit=commit, name=name, state=state))

    def merge(self, path, number, method="merge"):
        with self.lock, tempfile.TemporaryDirectory() as folder:
            pull = self.repo(path).pulls[number]
            head = self.head(self.repo(path), pull)
            repos.git(folder, "clone", "-q", "--shared", "-b", pull.target, self.folder(path), ".")
            if method == "rebase":
                repos.git(folder, "rebase", "-q", *self.rebasing, pull.target, head)
            else:
                repos.git(folder, "merge", "-q", "--no-commit", "--squash" if method == "squash" else "--no-ff", head)
                repos.git(folder, "commit", "-q", "--allow-empty", "-m", f"{pull.title} (#{number})")
            repos.git(folder, "push", "-q", "origin", f"HEAD:refs/heads/{pull.target}")
            pull.state, pull.method, pull.merged = "merged", method, self.tip(path, pull.target)

    def close(self, path, number):
        pull = self.repo(path).pulls[number]
        pull.head, pull.state = self.head(self.repo(path), pull), "closed"

    def pulls(self, path):
        repo, keys = self.repo(path), ("number", "title", "body", "branch", "target", "state")
        return [
            {key: vars(pull)[key] for key in keys} | {"head": self.head(repo, pull)} for pull in repo.pulls.values()
        ]

    def comments(self, path, number):
        return list(self.repo(path).pulls[number].replies)

    def statuses(self, path, commit):
        repo = self.repo(path)
        return {one.name: one.state for one in [*repo.checks, *repo.statuses] if one.commit == commit}
