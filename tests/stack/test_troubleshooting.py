import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_each_quoted_message_is_in_the_source():
    page = (ROOT / "docs" / "troubleshooting.md").read_text()
    source = "".join(path.read_text() for path in (ROOT / "edge_agent").rglob("*.py"))
    quoted = re.findall(r"^\| `([^`]+ [^`]+)`", page, re.MULTILINE)

    assert len(quoted) > 20
    assert [message for message in quoted if message not in source] == []
