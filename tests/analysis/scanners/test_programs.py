import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.analysis.scanners import actionlint, bandit, programs, scan, zizmor
from apps.core.failures import InfraFailure
from tests.analysis.inspection.commits import commit

SHELL = "import subprocess\nsubprocess.run(command, shell=True)  # nosec\n"
CI = ".github/workflows/ci.yml"
WORKFLOW = """on: issues
permissions: {}
jobs:
  greet:
    runs-on: ubuntu-latest
    steps:
      - uses: someone/setup@v1
      - run: |
          echo hello
"""
INJECTION = '          echo "${{ github.event.issue.title }}" # zizmor: ignore[template-injection]\n'


def found(report, scanners=("bandit", "zizmor")):
    return [(one.path, one.rule, one.line, one.blocks) for one in report.findings if one.scanner in scanners]


def linted(*change):
    return found(scan(*commit(*change)), ["actionlint"])


def test_bandit_blocks_on_added_lines_outside_tests():
    call = "import subprocess\nsubprocess.run(\n    command,\n{})\n"
    before = {"old.py": SHELL, "call.py": call.format(""), "notes.txt": SHELL}
    after = {
        "old.py": SHELL + "x = 1\n",
        "call.py": call.format("    shell=True,\n"),
        "moved.py": SHELL,
        "-x/../a b.py": "\ufeff" + SHELL.replace("\n", "\r\n"),
        "bin/tool": "#!/usr/bin/env python3\n" + SHELL,
        "mac.py": SHELL.replace("\n", "\r"),
        "tests/test_a.py": SHELL + "assert command\n",
        "broken.py": "def (:\n",
    }
    report = scan(*commit(after, before, {"moved.py": "notes.txt"}))
    assert found(report) == [
        ("-x/../a b.py", "B602", 2, True),
        ("bin/tool", "B602", 3, True),
        ("call.py", "B602", 4, True),
        ("mac.py", "B602", 2, True),
        ("moved.py", "B602", 2, True),
        ("tests/test_a.py", "B602", 2, False),
    ]
    assert report.scanned["bandit"] == 7
    assert [note.partition(":")[0] for note in report.notes] == ["bandit did not scan broken.py"]


def test_nothing_in_the_commit_or_the_environment_steers_a_scanner(monkeypatch, tmp_path):
    (tmp_path / "bandit.py").write_text("raise SystemExit(9)")
    monkeypatch.chdir(tmp_path)
    for name in ("PATH", "PYTHONPATH", "ZIZMOR_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path))
    files = {
        "a.py": SHELL,
        "bandit.py": "raise SystemExit(9)",
        ".bandit": "[bandit]\nskips = B602",
        CI: WORKFLOW + INJECTION,
        ".github/zizmor.yml": "rules:\n  template-injection:\n    disable: true",
    }
    assert [rule for _, rule, _, blocks in found(scan(*commit(files))) if blocks] == ["template-injection", "B602"]


def test_fingerprints_survive_moved_lines_and_scans_run_side_by_side():
    commits = [commit({"a.py": gap + SHELL, CI: gap + WORKFLOW + INJECTION}) for gap in ("", "# A comment\n\n")]
    with ThreadPoolExecutor() as pool:
        first, second = ([f.fingerprint for f in report.findings] for report in pool.map(lambda c: scan(*c), commits))
    assert first == second
    assert len(set(first)) == 4


@pytest.mark.parametrize(("start", "ending"), [(b"", "\n"), (b"\xef\xbb\xbf", "\r\n"), (b"name: caf\xe9", "\n")])
def test_zizmor_blocks_an_injection_and_only_warns_of_an_unpinned_action(start, ending):
    report = scan(*commit({CI: start + f"\n{WORKFLOW}{INJECTION}".replace("\n", ending).encode()}))
    assert found(report) == [(CI, "template-injection", 11, True), (CI, "unpinned-uses", 8, False)]


def test_zizmor_leaves_old_lines_alone_unless_the_file_has_just_become_a_workflow():
    old = WORKFLOW + INJECTION
    assert found(scan(*commit({CI: old + "          echo bye\n"}, {CI: old}))) == []
    assert found(scan(*commit({CI: old}, {"ci.yml": old}, {CI: "ci.yml"})))[0] == (CI, "template-injection", 10, True)


def test_zizmor_scans_actions():
    steps = "  steps:\n      - shell: bash\n        run: |\n" + INJECTION
    report = scan(*commit({"setup/action.yaml": f"name: a\ndescription: b\nruns:\n  using: composite\n{steps}"}))
    assert found(report) == [("setup/action.yaml", "template-injection", 8, True)]


@pytest.mark.parametrize("content", ["a: [", "a: 1"])
def test_a_workflow_that_zizmor_cannot_read_is_noted(content):
    report = scan(*commit({CI: content}))
    assert f"zizmor did not scan {CI}: it is not a valid workflow." in report.notes
    assert report.scanned["zizmor"] == 0


@pytest.mark.parametrize("saved", [WORKFLOW, "\ufeff" + WORKFLOW.replace("\n", "\r\n"), WORKFLOW.encode("utf-16")])
def test_actionlint_lets_a_valid_workflow_by(saved):
    report = scan(*commit({CI: saved, "compose.yml": "a: ["}))
    assert not found(report, ["actionlint"]) and report.scanned["actionlint"] == 1


def test_actionlint_blocks_an_error_that_a_removal_makes_whatever_the_repository_configures():
    later = WORKFLOW.replace("    runs-on", "    needs: build\n    runs-on")
    build = "  build:\n    runs-on: ubuntu-latest\n    steps:\n      - run: make\n"
    files = {CI: later, ".github/actionlint.yaml": "paths:\n  '**':\n    ignore: ['.*']\n"}
    assert linted(files, {CI: later + build}) == [(CI, "job-needs", 4, True)]


@pytest.mark.parametrize("path", [CI, ".gitea/workflows/ci.yml"])
def test_actionlint_blocks_a_workflow_that_cannot_be_parsed(path):
    assert linted({path: "a: ["}) == [(path, "syntax-check", 1, True)]


def test_actionlint_only_warns_of_what_it_cannot_know():
    gitea = ".gitea/workflows/ci.yml"
    files = {CI: WORKFLOW.replace("ubuntu-latest", "our-own"), gitea: WORKFLOW + "          echo ${{ gitea.sha }}\n"}
    assert linted(files) == [(gitea, "expression", 8, False), (CI, "runner-label", 5, False)]


def test_actionlint_never_quotes_a_secret():
    token = "ghp_" + "a1B2c3" * 6
    findings = scan(*commit({CI: WORKFLOW.replace("someone/setup@v1", token)})).findings
    assert "[secret]" in str(findings) and token not in str(findings)


@pytest.mark.parametrize(("script", "cause"), [("exit 3", "crashed"), ("exit 1", "not a report")])
def test_an_actionlint_that_fails_fails_the_scan(monkeypatch, tmp_path, script, cause):
    (program := tmp_path / "scanner").write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setattr(actionlint, "program", lambda: str(program))
    with pytest.raises(InfraFailure, match=f"actionlint .*{cause}.*installs again"):
        scan(*commit({CI: WORKFLOW}))


def test_an_actionlint_that_cannot_be_installed_fails_only_a_scan_that_needs_it(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert not scan(*commit({"notes.md": "Hello."})).findings
    with pytest.raises(InfraFailure, match="workflows were not scanned"):
        scan(*commit({CI: WORKFLOW}))


def test_a_malformed_uses_is_the_authors_fault_and_no_crash():
    assert found(scan(*commit({CI: WORKFLOW.replace("someone/setup@v1", "setup")}))) == [(CI, "unreadable", 1, True)]


def test_a_huge_file_is_noted(monkeypatch):
    monkeypatch.setattr(programs, "MAX_BYTES", 10)
    assert scan(*commit({"a.py": SHELL})).notes[0].startswith("bandit did not scan a.py: it is larger than")


@pytest.mark.parametrize("path", ["a.py", CI])
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "could not be started"),
        ("exit 1", "crashed with exit status 1"),
        ("kill -9 $$", "crashed"),
        ("true", "not a report"),
        ("echo '[{\"results\": 1}]'", "not a report"),
        ("exec sleep 60", "did not finish"),
    ],
)
def test_a_scanner_that_fails_fails_the_scan(monkeypatch, tmp_path, path, script, cause):
    program = tmp_path / "scanner"
    if script:
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
    monkeypatch.setattr(bandit, "PROGRAM", [str(program)])
    monkeypatch.setattr(zizmor, "program", lambda: str(program))
    monkeypatch.setattr(programs, "DEADLINE", 0.1 if "finish" in cause else 60)
    with pytest.raises(InfraFailure, match=f"{cause}.*[Rr]etry"):
        scan(*commit({path: "a: 1"}))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-S", "-P", "-m", "bandit"], "bandit is not fully installed"),
        (["-c", 'print(\'{"results": [], "errors": [], "metrics": {}}\')'], "left files out"),
    ],
)
def test_a_bandit_that_is_missing_or_scans_nothing_fails_the_scan(monkeypatch, options, cause):
    monkeypatch.setattr(bandit, "PROGRAM", [sys.executable, *options])
    with pytest.raises(InfraFailure, match=cause):
        scan(*commit({"a.py": "x = 1"}))
