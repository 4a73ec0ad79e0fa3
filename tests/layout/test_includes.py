"""Which part of the tree may include which."""

import re

import pytest

from harness import SOURCE


def includes_in(folder):
    sources = [path for path in (SOURCE / folder).rglob("*") if path.suffix in (".cpp", ".hpp")]
    pattern = r'#\s*include\s*["<]([^">]+)'
    found = [(path, name) for path in sources for name in re.findall(pattern, path.read_text())]
    assert found
    return found


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("interpose", "analysis/|launcher/|kernels/"),
        ("interpose/protocol", "interpose/(?!protocol/)"),
        ("analysis", "interpose/(?!protocol/)|launcher/"),
        ("launcher", "interpose/(?!protocol/)"),
        ("kernels", "interpose/(?!protocol/)|launcher/"),
    ],
)
def test_a_part_includes_only_what_lies_below_it(folder, forbidden):
    pattern = rf"{forbidden}|tests/|examples/|\.\./"
    assert [entry for entry in includes_in(folder) if re.match(pattern, entry[1])] == []
