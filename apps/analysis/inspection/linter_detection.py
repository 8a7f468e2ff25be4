"""Finding a project's formatters, linters and hooks from its files. A formatter counts only where it is in use."""

import re
from collections.abc import Iterator

from apps.analysis import globs
from apps.analysis.globs import PathCommand
from apps.analysis.inspection.contents import Read, dig, parsed
from apps.analysis.inspection.paths import name_of
from apps.analysis.inspection.suite_detection import Tree, project_folders, within

PYTHON, SCRIPTS = "*.{py,pyi}", "*.{js,jsx,mjs,cjs,ts,tsx,vue,svelte}"
PRE_COMMIT, HUSKY = ".pre-commit-config.yaml", ".husky/pre-commit"
_RECIPES = re.compile(r"(?:Makefile|justfile|tox\.ini|noxfile\.py|\.gitlab-ci\.yml|\.github/workflows/[^/]+)")


def linters(paths: list[str], read: Read) -> list[PathCommand]:
    """The linters that a project uses. Hooks go last, so that the versions which they pin have the last word."""
    whole = Tree(frozenset(paths), read)
    recipes = "\n".join(whole.text(path) for path in paths if path == PRE_COMMIT or _RECIPES.fullmatch(path))
    ruff_formats, lint_staged = bool(re.search(r"ruff[ -]format", recipes)), _has_lint_staged(whole)
    found = [PathCommand([glob], command) for glob, command in _tools(whole, ruff_formats, lint_staged)]
    at_root = {one.command for one in found}
    for folder in project_folders(Tree.of(paths, read)):
        found += [
            PathCommand([f"{globs.literal(folder)}/{glob}"], within(folder, command))
            for glob, command in _tools(whole.under(folder), ruff_formats, lint_staged)
            if command not in at_root
        ]
    return [*found, *(PathCommand(["*"], command) for command in _hooks(whole))]


def _tools(tree: Tree, ruff_formats: bool, lint_staged: bool) -> Iterator[tuple[str, str]]:
    yield from ((PYTHON, command) for command in _python(tree, ruff_formats))
    # lint-staged knows better which files its tools are meant for.
    if not lint_staged:
        yield from _node(tree)
    if tree.has("Cargo.toml"):
        yield "*.rs", "{ cargo fmt --version >/dev/null || exit 127; } && cargo fmt --all"
    if tree.has("go.mod"):
        yield "*.go", "gofmt -w {files}"


def _python(tree: Tree, ruff_formats: bool) -> Iterator[str]:
    tools = dig(parsed("pyproject.toml", tree.text("pyproject.toml")), "tool")
    ini = "\n".join(map(tree.text, ("setup.cfg", "tox.ini")))
    own = next(filter(tree.has, ("ruff.toml", ".ruff.toml")), "")
    ruff = parsed(own, tree.text(own)) if own else dig(tools, "ruff")
    if ruff is not None:
        yield "ruff check --fix --force-exclude --no-cache {files}"
    if dig(tools, "isort") is not None or tree.has(".isort.cfg") or "[isort]" in ini:
        yield "isort --filter-files {files}"
    if dig(tools, "black") is not None:
        yield "black --quiet {files}"
    elif ruff is not None and (dig(ruff, "format") is not None or ruff_formats):
        yield "ruff format --force-exclude --no-cache {files}"
    if tree.has(".flake8") or "[flake8]" in ini:
        yield "flake8 {files}"


def _node(tree: Tree) -> Iterator[tuple[str, str]]:
    if _configured(tree, "eslintConfig", ".eslintrc", "eslint.config."):
        yield SCRIPTS, "eslint --fix {files}"
    if tree.has("biome.json", "biome.jsonc"):
        yield "*.{js,jsx,mjs,cjs,ts,tsx,json,css}", "biome check --write --no-errors-on-unmatched {files}"
    uses_prettier = dig(parsed("package.json", tree.text("package.json")), "devDependencies", "prettier")
    if uses_prettier or _configured(tree, "prettier", ".prettierrc", "prettier.config."):
        yield "*.{js,jsx,mjs,cjs,ts,tsx,vue,css,scss,less,json}", "prettier --write --log-level=warn {files}"


def _configured(tree: Tree, key: str, *starts: str) -> bool:
    in_manifest = dig(parsed("package.json", tree.text("package.json")), key) is not None
    return in_manifest or any(path.startswith(starts) and path == name_of(path) for path in tree.paths)


def _has_lint_staged(tree: Tree) -> bool:
    return _configured(tree, "lint-staged", ".lintstagedrc", "lint-staged.config.")


def _hooks(tree: Tree) -> Iterator[str]:
    hook = tree.text(HUSKY)
    # A hook of husky 8 begins by reading a file that only `husky install` makes.
    if hook:
        yield f"""sh -ec "$(sed /husky.sh/d {HUSKY})" {HUSKY}""" if "husky.sh" in hook else f"sh -e {HUSKY}"
    elif _has_lint_staged(tree):
        yield "lint-staged --no-stash"
    if tree.has(PRE_COMMIT):
        yield "SKIP=no-commit-to-branch pre-commit run --files {files}"
