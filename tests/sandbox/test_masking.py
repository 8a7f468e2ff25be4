"""A project's secrets stay out of what a model or a person is shown."""

import re
from dataclasses import replace

import pytest

from apps.sandbox import files, search
from apps.sandbox.kinds import Edit
from apps.sandbox.masking import HIDDEN, Mask

TOKEN = 'QZ"XJ/' + "QXJZ" * 50
KEY = "{\n  QQQQXXXXJJJJ\n  ZZZZQQQQXXXX\n}"


@pytest.fixture
def guarded(open_box, layout):
    with open_box(replace(layout, variables={"TOKEN": TOKEN, "KEY": KEY}, secrets=(TOKEN, KEY, ""))) as box:
        yield box


def leaks(text):
    return re.findall("[QXJZ]{2,}", text)


def test_output_and_errors_are_masked_and_an_exchange_keeps_its_bytes(either, guarded):
    assert guarded.run('echo "a $TOKEN b" >&2').output == f"a {HIDDEN} b\n"
    assert (
        guarded.run('echo "$KEY" | sed "s/^/log: /"').output == f"log: {{\nlog:   {HIDDEN}\nlog:   {HIDDEN}\nlog: }}\n"
    )
    raw = guarded.exchange('printf %s "$TOKEN"; for n in {1..99}; do echo "$TOKEN" >&2; done', limit=1000)
    assert raw.stdout == TOKEN.encode() and HIDDEN in raw.stderr and not leaks(raw.stderr)


def test_no_part_of_a_secret_shows_where_long_output_is_cut(guarded):
    for limit in range(700, 1000, 60):
        output = guarded.run('for n in {1..200}; do echo "$TOKEN"; done', limit=limit).output
        assert "left out" in output and HIDDEN in output and not leaks(output)


def test_file_tools_mask_before_they_cut_and_edits_keep_the_secret(guarded, layout):
    text = f"KEY={KEY}\nTOKEN={TOKEN}\nnear={'.' * 1990}{TOKEN}\nmany={TOKEN * 9}\nDEBUG=0\n"
    (env := layout.workspace / ".env").write_text(text)
    read, found = files.read(guarded, ".env"), search.lines(guarded, "=")
    assert f"5\tTOKEN={HIDDEN}\n" in read and f".env:5:TOKEN={HIDDEN}\n" in found and not leaks(read + found)
    with pytest.raises(files.FileProblem, match="holds a masked secret"):
        files.edit(guarded, Edit(path=".env", old_text=f"TOKEN={HIDDEN}", new_text="TOKEN="))
    with pytest.raises(files.FileProblem, match="TOKEN") as missed:
        files.edit(guarded, Edit(path=".env", old_text="TOKEN = masked secret", new_text="TOKEN="))
    assert not leaks(str(missed.value))
    files.edit(guarded, Edit(path=".env", old_text="DEBUG=0", new_text="DEBUG=1"))
    assert env.read_text() == text.replace("DEBUG=0", "DEBUG=1")
    shown = files.edit(guarded, Edit(path=".env", old_text="near", new_text="far"))
    assert f"5\tTOKEN={HIDDEN}\n" in shown and not leaks(shown + search.lines(guarded, "far", context=9))


def test_a_secret_that_a_background_command_prints_across_two_reads_is_masked(either, guarded):
    halves = 'printf "a ${TOKEN:0:9}"; touch half; until [ -e go ]; do sleep 0.02; done; echo "${TOKEN:9} b"'
    first = guarded.start(1, halves, 0).output
    guarded.run("until [ -e half ]; do sleep 0.02; done")
    first += guarded.read(1, 0).output
    guarded.run("touch go")
    assert (first, guarded.read(1, 20).output) == ("a ", f"{HIDDEN} b\n")


def test_a_secret_is_also_known_in_json_and_in_a_url():
    shown = Mask(['p"ß/w d\n', "p"]).text('p"ß/w d {"a": "p\\"\\u00df/w d"} ?a=p%22%C3%9F%2Fw%20d')
    assert shown == f'{HIDDEN} {{"a": "{HIDDEN}"}} ?a={HIDDEN}'
