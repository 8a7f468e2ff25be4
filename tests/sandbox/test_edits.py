"""The edit logic, on bytes."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from apps.sandbox.edits import EditProblem, replace, spans_after

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
any_bytes = st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\r", b"\xff", b"\xef\xbb\xbf", b"\0"])).map(b"".join)
text = st.text("ab é\n", max_size=12)
endings = st.sampled_from([b"\n", b"\r\n"])


@seeded
@given(any_bytes, any_bytes, text, st.text("ab é", max_size=5))
def test_every_byte_outside_the_match_is_kept(before, after, inner, new):
    old = f"<{inner}>"
    assert replace(before + old.encode() + after, old, new)[0] == before + new.encode() + after


@seeded
@given(text, text, text, endings)
def test_an_edit_is_str_replace_in_the_files_own_line_ending(content, old, new, ending):
    content += f"{old}\n"
    assume(old and old != new)
    data, expected = (each.encode().replace(b"\n", ending) for each in (content, content.replace(old, new)))
    assert replace(data, old, new, replace_all=True)[0] == expected


@seeded
@given(st.lists(endings, min_size=3, max_size=3))
def test_context_lines_keep_their_mixed_endings(mixed):
    edited, lines = replace(b"one%btwo%bthree%b" % tuple(mixed), "one\ntwo\nthree\n", "one\n2\nthree\n")
    assert (edited, lines) == (b"one%b2%bthree%b" % tuple(mixed), [1])


def test_crlf_text_matches_in_an_lf_file():
    assert replace(b"a\nb\n", "a\r\nb", "a\r\nx\r\ny")[0] == b"a\nx\ny\n"


def test_lines_added_to_an_unterminated_last_line_take_the_files_ending():
    assert replace(b"a\r\nb", "b", "b\nc")[0] == b"a\r\nb\r\nc"


@pytest.mark.parametrize(
    ("data", "old", "said"),
    [
        (b"x\r\ny\r\nx\r\n", "x", "at lines 1, 3"),
        (b"a\na\na\n", "a\na", "at lines 1, 2"),
        (b"x\n" * 50, "x", "9, 10 and more"),
        (
            b"import os\n\tdef total(cart):\n",
            "    def total(cart):",
            "only in white space. The most similar block:\n2\t\tdef total",
        ),
        (b"caf\xe9", "caf\ufffd", "not UTF-8"),
        (b"abc", "xyz", "Nothing in it is similar"),
        (b"abc", "", "empty"),
        (b"new", "new", "the same"),
    ],
)
def test_a_refusal_says_what_to_do(data, old, said):
    with pytest.raises(EditProblem, match=said):
        replace(data, old, "new")


def test_an_edit_cannot_multiply_into_gigabytes():
    with pytest.raises(EditProblem, match="too large"):
        replace(b"x" * 5000, "x", "y" * 1_000_000, replace_all=True)


def test_a_miss_shows_one_block_and_where_it_differs():
    function = "def {0}(cart):\n    total = 0\n    for item in cart:\n        total += item.{0}\n    return total\n\n"
    data = "".join(function.format(name) for name in ("price", "weight", "tax")).encode()
    with pytest.raises(EditProblem) as missed:
        replace(data, "def weight(cart):\n    total = 0\n    for one in cart:\n        total += one.weight\n", "new")
    assert str(missed.value).endswith(
        "first differs at line 9:\n7\tdef weight(cart):\n8\t    total = 0\n9\t    for item in cart:\n"
        "10\t        total += item.weight"
    )


@seeded
@given(st.permutations(range(6)), st.lists(st.integers(0, 3), min_size=6, max_size=6))
def test_the_changed_lines_are_known_after_edits_in_any_order(order, lengths):
    data, spans = "".join(f"-{at}\nkept\n" for at in range(6)).encode(), []
    for at in order:
        old, new = f"-{at}\n", "new\n" * lengths[at]
        data, lines = replace(data, old, new)
        spans = spans_after(spans, lines, old, new)
    covered = {number for first, last in spans for number in range(first, last + 1)}
    assert {number for number, line in enumerate(data.split(b"\n"), 1) if line == b"new"} <= covered
    assert len(covered) == sum(max(length, 1) for length in lengths)
