"""HTML in which every string is text, unless it was built here."""

import html
from importlib.resources import files
from string import Template

from edge_agent.logs import printable


class Html(str):
    """Markup, which is not escaped again."""


def join(*parts: str) -> Html:
    return Html("".join(each if isinstance(each, Html) else _escape(each) for each in parts))


def _escape(text: str) -> str:
    return html.escape("\n".join(map(printable, text.split("\n"))))


def tag(name: str, /, *children: str, **attributes: str) -> Html:
    """An underscore after an attribute's name is dropped.

    >>> tag("td", "<b>", tag("i", "&"), class_='"')
    '<td class="&quot;">&lt;b&gt;<i>&amp;</i></td>'
    """
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escape(value)}"'
        for key, value in attributes.items()
    )
    return Html(f"<{name}{pairs}>{join(*children)}</{name}>")


def asset(name: str) -> Html:
    return Html((files(__package__) / "assets" / name).read_text(encoding="utf-8"))


def fill(template: str, /, **values: str) -> Html:
    """The named asset, with a value in place of each `$name`."""
    escaped = {key: join(value) for key, value in values.items()}
    return Html(Template(asset(template)).substitute(escaped))
