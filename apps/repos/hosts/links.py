"""Reading the addresses of a host, of its repositories and of their issues, as people type or copy them."""

import re
from urllib.parse import SplitResult, unquote, urlsplit

from apps.core.refusals import Refusal
from apps.core.text import typed
from apps.repos import addresses
from apps.repos.models import Connection, Repository

PUBLIC = {"github": "https://github.com", "gitlab": "https://gitlab.com", "gitea": "https://gitea.com"}
_ALIASES = re.compile(r"(?:www|api|ssh|altssh)\.(?=git(?:hub|lab)\.com$|[\w-]+\.ghe\.com$)")
_HOST_FIRST = re.compile(r"\w[^/]*\.[^/]+/[^/]+/[^/]")
_NAME = re.compile(r"(?!\.+$)[\w.+-]+")


def host_url(kind: str, text: str) -> str:
    """A host's own address. A blank one is the public service."""
    text = typed(text, "url", limit=500) or PUBLIC[kind]
    parts = _split(text if "://" in text else f"https://{text}", "url")
    if parts.scheme not in ("http", "https") or "@" in parts.netloc or re.search(r"[\s\x00-\x1f]", text):
        raise Refusal(f"Type the host's web address, with no user name or password, such as {PUBLIC[kind]}.", "url")
    public = f"https://{_hostname(parts)}"
    if public in PUBLIC.values():
        return public
    return _origin(parts) + re.sub(r"/api(/v\d)?$", "", parts.path.rstrip("/"))


def base_url(kind: str, text: str) -> str:
    """The host of a repository's URL. A GitLab's sub-path cannot be told from a group, so it is left out."""
    text = _tidy(text)
    if not addresses.is_url(text):
        return base_url(kind, f"https://{text}") if _HOST_FIRST.match(text) else PUBLIC[kind]
    parts = _readings(text)[-1]
    if parts.scheme not in ("http", "https"):
        return host_url(kind, f"https://{parts.netloc.rpartition('@')[2].removesuffix(f':{parts.port}')}")
    return host_url(kind, _origin(parts) + ("" if kind == "gitlab" else "/".join(parts.path.split("/")[:-2])))


def paths(connection: Connection, text: str) -> list[str]:
    """The paths on the host that the text can mean, likeliest first."""
    text, base = _tidy(text), urlsplit(connection.url)
    if not addresses.is_url(text) or text.lower().startswith(f"{base.netloc}/"):
        # A GitLab group's name can have a dot in it, as a host's has.
        named = text.lower().startswith(f"{base.netloc}/") or (connection.kind != "gitlab" and _HOST_FIRST.match(text))
        text = f"{base.scheme}://{text}" if named else f"{connection.url}/{text.lstrip('/')}"
    found = []
    for parts in _readings(text):
        web, name = parts.scheme in ("http", "https"), _hostname(parts)
        if name != base.hostname and (web or not name.endswith(f".{base.hostname}")):
            raise Refusal(
                f"That repository is on {name}, and this connection is to {connection.url}. Connect that host first.",
                "repository",
            )
        names = unquote(parts.path.removeprefix(f"{base.path}/") if web else parts.path).strip("/").split("/")
        names = names if connection.kind == "gitlab" else names[:2]
        if len(names) > 1 and all(map(_NAME.fullmatch, names)):
            found.append("/".join(names))
    if not found:
        raise Refusal("That does not name a repository. Type owner/name, or paste the repository's URL.", "repository")
    return list(dict.fromkeys(found))


def issue_number(repository: Repository, url: str) -> int | None:
    """The number in the URL of one of this repository's issues. None for any other URL."""
    place = re.escape(repository.web_url.partition("://")[2])
    issue = rf"(?:https?://)?(?:www\.)?{place}(?:/-)?/(?:issues|work_items)/(\d{{1,9}})/?(?:[?#]\S*)?"
    found = re.fullmatch(issue, url.strip(), re.IGNORECASE | re.ASCII)
    return int(found[1]) if found and place else None


def _tidy(text: str) -> str:
    text = typed(text, "repository", limit=2000).strip("'\"")
    if not text or re.search(r"[\s\x00-\x1f]", text):
        raise Refusal("Type the repository as owner/name, or paste its URL, with no spaces.", "repository")
    return text


def _readings(url: str) -> list[SplitResult]:
    """The paths that it can mean: the whole, then without what may be a page of the repository."""
    plain = [one for one in addresses.meanings(url) if not one.endswith(".git")] or [url]
    return [_split(one if "://" in one else f"ssh://{one.replace(':', '/', 1)}", "repository") for one in plain]


def _split(url: str, field: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.port != 0 and re.fullmatch(rb"[\w.:-]+", (parts.hostname or "").encode("idna")):
            return parts
    except ValueError:
        pass
    raise Refusal("That is not a valid address. Check its host and its port.", field)


def _hostname(parts: SplitResult) -> str:
    return _ALIASES.sub("", parts.hostname or "")


def _origin(parts: SplitResult) -> str:
    name = _hostname(parts)
    port = "" if parts.port in (None, 443 if parts.scheme == "https" else 80) else f":{parts.port}"
    return f"{parts.scheme}://{f'[{name}]' if ':' in name else name}{port}"
