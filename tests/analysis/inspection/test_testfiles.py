import pytest

from apps.analysis.inspection.outputs import ran_nothing
from apps.analysis.inspection.paths import is_doc, is_test
from apps.analysis.inspection.testfiles import changed_tests, warnings
from tests.analysis.inspection.commits import commit

# A test with {0} for its name and {1} for what it checks; then what to replace, and with what, to skip it.
LANGUAGES = {
    "tests/test_a.py": ("def test_{0}():\n    assert {1}\n\n", "def ", "@pytest.mark.xfail\ndef "),
    "a.test.ts": ("it('test_{0}', () => {{\n  expect({1})\n}})\n", "it(", "it.skip("),
    "spec/a_spec.rb": ("it 'test_{0}' do\n  expect({1})\nend\n", "it ", "xit "),
    "test/a_test.rb": ("def test_{0}\n  assert {1}\nend\n", "  assert", "  skip 'later'\n  assert"),
    "src/lib.rs": ("#[test]\nfn test_{0}() {{\n    assert!({1});\n}}\n", "fn ", "#[ignore]\nfn "),
    "a_test.go": ("func Test_{0}(t *testing.T) {{\n\tcheck({1})\n}}\n", "\tcheck", "\tt.Skip()\n\tcheck"),
    "src/test/A.java": ("  @Test\n  void test_{0}() {{\n    check({1});\n  }}\n", "  @Test", "  @Disabled\n  @Test"),
}


def warned(path, before, after):
    return warnings(*commit({path: after}, {path: before}))


def test_test_files_are_known_by_folder_or_name():
    tests = ["a/tests/b.json", "spec/a.rb", "__tests__/a.js", "testdata/a", "test_a.c", "a_test.go", "a.spec.ts"]
    assert all(map(is_test, [*tests, "conftest.py", "shop/tests.py"]))
    assert not any(map(is_test, ["latest/a.py", "contest.py", "testing.py", "test_data_dir/a.py", "bin/test"]))
    files, _ = commit({"tests/a.py": "1", "a.py": "1"}, {"tests/gone.py": "1"})
    assert changed_tests(files) == ["tests/a.py"]


@pytest.mark.parametrize("path", LANGUAGES)
def test_removed_and_skipped_tests_warn_but_moved_renamed_and_edited_ones_do_not(path):
    case, plain, skipped = LANGUAGES[path]
    one, two = case.format("one", 1), case.format("two", 2)
    [removed] = warned(path, one + two, one + case.format("other", 3))
    assert removed.lower() == f"removed tests from {path}: test_two.".lower()
    skip = [f"Newly skipped tests, or tests expected to fail, in {path}."]
    assert warned(path, one + two, one + two.replace(plain, skipped)) == skip
    assert warned(path, one.replace(plain, skipped) + two, one + two.replace(plain, skipped)) == skip
    assert warned(path, one.replace(plain, skipped) + two, two + one.replace(plain, skipped)) == []
    assert warned(path, one + two, case.format("renamed", 2) + case.format("one", 5)) == []
    assert warnings(*commit({path: one, f"b/{path}": two}, {path: one + two})) == []


def test_a_removed_test_warns_though_another_class_has_one_of_its_name():
    first, second = (f"class Test{n}:\n    def test_a(self):\n        assert {n}\n" for n in "AB")
    assert warned("test_a.py", first + second, second) == ["Removed tests from test_a.py: test_a."]


@pytest.mark.parametrize("seen", ["class TestCart:", "class Cart(unittest.TestCase):"])
def test_a_class_that_leaves_the_runners_sight_warns_but_a_mixin_or_a_helper_does_not(seen):
    body = "\n    def test_a(self):\n        assert 1\n"
    for hidden in ("class Cart:", "class _TestCart(object):"):
        assert "Newly skipped" in warned("test_a.py", seen + body, hidden + body)[0]
    assert warned("test_a.py", seen + body, f"class Mixin:{body}class TestBoth(\n    Mixin,\n):\n    pass\n") == []
    assert warned("test_a.py", seen + body, f"class Helper:\n    size = 1\n{seen}{body}") == []
    assert warned("test_a.py", f"class Shared:{body}", f"class Common:{body}") == []


def test_a_deleted_test_file_warns_unless_its_tests_moved():
    case = "def test_a():\n    assert 1\n"
    assert warnings(*commit({}, {"tests/test_a.py": case})) == ["Deleted test files: tests/test_a.py."]
    assert warnings(*commit({"tests/test_b.py": case}, {"tests/test_a.py": case})) == []
    [hidden] = warnings(*commit({"tests/a.py": case}, {"tests/test_a.py": case}, {"tests/a.py": "tests/test_a.py"}))
    assert "may no longer run" in hidden


def test_only_warns_and_lookalikes_do_not():
    assert "run alone" in warned("a.spec.js", "describe('a', f)", "describe.only('a', f)")[0]
    assert warned("a.spec.js", "", "query.skip(1)\nfit(model)\n// it.skip('a')") == []
    assert warned("spec/a_spec.rb", "", "pending = 1\nget :index, skip: 2\n# xit 'a'") == []
    assert warned("test_a.py", "", "users.only('id')\n# pytest.skip()") == []


FILLER = "".join(f"k{n} = {n}\n" for n in range(20))
PYPROJECT = f"[project]\nversion = '1.0'\ndependencies = ['pytest']\n[tool.pytest.ini_options]\n{FILLER}x = 'all'\n"
SUREFIRE = (
    "<plugin><artifactId>maven-surefire-plugin</artifactId><version>1.0</version>\n<include>all</include></plugin>"
)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", PYPROJECT),
        ("pyproject.toml", "\ufeff" + PYPROJECT.replace("\n", "\r\n")),
        ("setup.cfg", f"[metadata]\nversion = 1.0\n[tool:pytest]\n{FILLER}testpaths = all\n"),
        ("web/package.json", '{"devDependencies": {"jest": "1.0"}, "scripts": {"test": "jest all"}}'),
        ("Makefile", "VERSION = 1.0\ntest:\n\ttrue\n\n\tpytest all\n"),
        ("Makefile", "VERSION = 1.0\nSUITE ?= all\ntest:\n\tpytest $(SUITE)\n"),
        ("pom.xml", SUREFIRE),
        ("build.gradle", "test {\n    include 'all'\n}\nversion = '1.0'\n"),
        ("vite.config.ts", "  test: {\n    dir: 'all',\n  },\n  base: '1.0',\n"),
    ],
)
def test_a_manifest_warns_only_when_its_test_settings_change(path, text):
    assert warned(path, text, text.replace("all", "few")) == [f"Changed the test configuration in {path}."]
    assert warned(path, text, text.replace("1.0", "2.0")) == []


@pytest.mark.parametrize("path", ["pytest.ini", "tox.ini", "a/conftest.py", "jest.config.js", ".mocharc.yml"])
def test_a_test_runners_own_file_warns_even_without_its_whole_text(path):
    assert warnings(commit({path: "b"}, {path: "a"})[0]) == [f"Changed the test configuration in {path}."]


def test_a_broken_manifest_is_judged_by_its_changed_lines():
    assert warned("package.json", "{", '{\n"test": "true"')
    assert not warned("package.json", "{", '{\n"name": "a"')


def test_docs_are_prose_and_its_pictures():
    assert all(map(is_doc, ["README.md", "LICENSE", "docs/a.txt", "docs/a.png"]))
    others = ["requirements.txt", "docs/requirements.txt", "docs/conf.py", "tests/expected.md", "logo.png"]
    assert not any(map(is_doc, others))


@pytest.mark.parametrize(
    ("path", "text", "command"),
    [
        ("scripts/test.sh", "pytest", ""),
        ("bin/test", "pytest", ""),
        ("ci/verify", "pytest", "cd . && ./ci/verify -q"),
        ("tools/check.py", "pytest", "python3 tools/check.py"),
        ("Makefile", "test: unit\nunit:\n\tpytest\n", ""),
        ("package.json", '{"scripts": {"test": "npm run unit", "unit": "pytest"}}', ""),
    ],
)
def test_rewriting_what_runs_the_tests_warns(path, text, command):
    changed = commit({path: text.replace("pytest", "true")}, {path: text})
    assert warnings(*changed, command) == [f"Changed the test configuration in {path}."]


def test_a_run_that_found_no_test_is_told_from_one_that_found_some():
    none = ["Ran 0 tests in 0.000s\n\nOK", "?   \tshop\t[no test files]", "running 0 tests", "[INFO] No tests to run."]
    some = ["", "Ran 10 tests", "?   \tcmd\t[no test files]\nok  \tshop\t0.1s", "running 2 tests\nrunning 0 tests"]
    assert all(map(ran_nothing, none)) and not any(map(ran_nothing, some))
