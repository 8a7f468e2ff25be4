"""Detecting the test command, the tests by path, the linters and the set-up, as a repository grows tenfold."""

import subprocess
from statistics import median

from tests.benchmarks import inside
from tests.benchmarks.figures import Figure, spread
from tests.benchmarks.inside import seconds

SIZES = (100, 1000)
FILES = 100
ROUNDS = 3


def package(number):
    """Python and Node take turns, and each has a test command and a linter of its own."""
    if number % 2:
        own = {"package.json": '{"scripts": {"test": "jest"}, "dependencies": {"a": "1"}}', ".prettierrc": "{}"}
    else:
        own = {"pyproject.toml": "[tool.ruff]\n", f"tests/test_{number}.py": "def test_it(): pass\n"}
    return own | {f"src/module_{one}.{'js' if number % 2 else 'py'}": "" for one in range(FILES - len(own))}


def fill(repo, packages):
    stream = [f"commit refs/heads/size-{packages}\ncommitter Person <person@example.com> 0 +0000\ndata 5\nStart\n"]
    for number in range(packages):
        for path, text in package(number).items():
            stream.append(f"M 100644 inline packages/package_{number}/{path}\ndata {len(text)}\n{text}\n")
    subprocess.run(["git", "-C", repo, "fast-import", "--quiet"], input="".join(stream).encode(), check=True)


def test_detection(mirror_of, tmp_path):
    # These need Django, which pytest has started by now.
    from apps.delivery.checks import linting, tests_by_path
    from apps.delivery.state import project_settings
    from apps.environments import sandboxes
    from apps.projects.models import Project
    from tests.support.repos import bare

    def detect(mirror, packages):
        commit = mirror.tip(f"size-{packages}")
        whole = project_settings.test_command_for(Project.objects.get(pk=mirror.project_id), commit)
        assert (
            len(tests_by_path.routes_at(mirror, commit, whole)) == len(linting.linters_at(mirror, commit)) == packages
        )
        assert sandboxes.described(mirror, commit)["set_up"]

    source = bare(tmp_path / "large.git", None)
    for packages in SIZES:
        fill(source, packages)
    mirror, times = mirror_of(source), {}
    for packages in SIZES:
        times[f"{packages:,} packages of {FILES} files"] = [seconds(detect, mirror, packages) for _ in range(ROUNDS)]
    inside.hand_over(times)


def measure():
    times = inside.times_of(__file__)
    for name, values in times.items():
        yield Figure(name, spread(values))
    small, large = map(median, times.values())
    yield Figure("Ten times the packages", f"{large / small:.1f} × the time", "within 15 ×", large <= 15 * small)
