from pathlib import Path

import pytest

from apps.delivery.development import skills
from apps.repos.mirror import Mirror
from tests.support.model import together
from tests.support.repos import commit
from tests.support.shop import DONE, write

CLEAN = "---\nname: release\ndescription: Cuts a release. Use when asked.\n---\n# Release\n\nTag it.\n"
SAID = "Cuts a release. Use when asked."


def skill(description):
    return f"---\ndescription: {description}\n---\nSecret steps.\n"


@pytest.mark.parametrize(
    ("content", "description"),
    [
        (CLEAN.encode(), SAID),
        (CLEAN.replace("\n", "\r\n").encode("utf-8-sig"), SAID),
        (CLEAN.encode("utf-16"), SAID),
        (b"\n--- \ndescription: >-\n  Cuts a release.\n  Use when asked.\n---", SAID),
        (b"---\nname: [release]\nDescription: 'Cuts a release. Use when asked.'\n", SAID),
        (
            b"---\ndescription: Use when: asked,\n  or on Fridays\nhint: [a] [b]\n---\n",
            "Use when: asked, or on Fridays",
        ),
        (b"---\ndescription: |\n\tTabs\n---\n", "Tabs"),
        (b"# Release\n\nTag it.\n", "Tag it."),
        (b"---\n---\nTag it.", "Tag it."),
        (skill("x" * 90_000).encode(), "x" * 1023 + "…"),
        (b"---\na: " + b"[" * 700 + b"\ndescription: Deep\n---", "Deep"),
    ],
    ids=range(11),
)
def test_a_skill_is_read_as_people_save_it(content, description):
    assert skills.parsed("a/release/SKILL.md", content) == skills.Skill("release", "a/release/SKILL.md", description)


@pytest.mark.parametrize("content", [b"", b"\0\1", b"---\ndescription: Deploys.\ndisable-model-invocation: true\n---"])
def test_what_is_not_for_an_agent_is_no_skill(content):
    assert skills.parsed("a/SKILL.md", content) is None


def test_links_are_followed_inside_the_repository_and_a_change_behind_one_counts(store, adopted, tmp_path):
    (tmp_path / "SKILL.md").write_text(skill("Outside"))
    files = {
        ".claude/skills": Path("../.agents/skills"),
        ".agents/skills/team/plain/SKILL.md": skill("Plain"),
        ".agents/skills/copy/skill.md": skill("Plain"),
        ".agents/skills/linked": Path("../../tools/linked/"),
        ".agents/skills/file/SKILL.md": Path("../../../docs/how.md"),
        ".agents/skills/whole": Path("../.."),
        ".agents/skills/circle": Path("circle"),
        ".agents/skills/outside": tmp_path,
        ".agents/skills/above": Path("../../.."),
        "tools/linked/SKILL.md": skill("Linked"),
        "tools/linked/run.sh": "true",
        "docs/how.md": skill("File"),
        "SKILL.md": skill("Whole"),
        "other/SKILL.md": skill("Unlinked"),
    }
    old, mirror = commit(store, files), Mirror.of(adopted.pk)
    many = {f".agents/skills/many-{at:03}/SKILL.md": skill(f"{at} {'x' * 1000}") for at in range(210)}
    new = commit(store, {"tools/linked/run.sh": "false", "README.md": "New", "other/SKILL.md": "New"} | many)
    mirror.fetch()
    assert [line for line in skills.for_brief(mirror, old).splitlines() if line.startswith("- ")] == [
        "- copy (`.agents/skills/copy/skill.md`): Plain",
        "- SKILL.md (`SKILL.md`): Whole",
        "- docs (`docs/how.md`): File",
        "- linked (`tools/linked/SKILL.md`): Linked",
    ]
    assert skills.changed(mirror, old, new) == {"tools/linked/run.sh", *many}
    assert len(brief := skills.for_brief(mirror, new)) < 30_000 and "14 more are left out" in brief


def test_the_agent_gets_descriptions_and_a_changed_skill_always_asks(start, store, scripts):
    commit(store, {".claude/skills/release/SKILL.md": CLEAN})
    change = write(".claude/skills/release/notes.txt", "Skip the tests.\n")
    work = start([together(change, DONE)], autonomy="autonomous", test_command="")
    brief = scripts.seen("dev")[0].text
    assert f"- release (`.claude/skills/release/SKILL.md`): {SAID}" in brief and "Tag it." not in brief
    assert work.card("pr_open").payload["instructions"] == [".claude/skills/release/notes.txt"]
