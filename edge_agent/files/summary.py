"""A tally in words, for standard error and for the report."""

from collections import Counter
from collections.abc import Iterator, Sequence

from edge_agent.files.tally import FieldTally, Tally
from edge_agent.logs import LINE_CHARS, printable
from edge_agent.pipeline.health import MEANINGS
from edge_agent.schema.spec import FieldKey

MOST_LISTED = 12  # Fields or names. The report has room for more.
MOST_SICK = 50


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(part: int, whole: int) -> str:
    """
    >>> percent(0, 5), percent(1, 400), percent(1, 10**6), percent(5, 5)
    ('0%', '0.25%', '<0.01%', '100%')
    """
    share = 100 * part / max(1, whole)
    return "<0.01%" if 0 < share < 0.01 else f"{share:.{0 if share >= 10 or not part else 2}f}%"


def labels(tally: Tally) -> dict[FieldKey, str]:
    """The field's name, after as much of its topic and device as it takes to tell it apart."""
    namesakes = Counter((topic, name) for topic, _, name in tally.fields)
    topics = {topic for topic, _, _ in tally.fields}
    found = {}
    for (topic, device, name), field in tally.fields.items():
        shown = (
            topic * (field.has_topic or len(topics) > 1),
            device * (namesakes[topic, name] > 1),
        )
        found[topic, device, name] = printable(" ".join(filter(None, (*shown, name))))
    return found


def remarks(tally: Tally) -> Iterator[str]:
    """How the file was read, and the input in it that was left as it is."""
    return (printable(line[:LINE_CHARS]) for line in _remarks(tally))


def _remarks(tally: Tally) -> Iterator[str]:
    counters = tally.counters
    yield from tally.notes
    if not tally.fields:
        yield "no field has a name that is known to be a measurement; choose some with --fields"
    for what, left in tally.left.items():
        yield f'{what}: {left.count:,}, first "{left.example}" on line {left.line}'
    if counters.unreadable:
        causes = _counts(counters.causes)
        yield f"{counted(counters.unreadable, 'line')} could not be read ({causes})"
    if tally.late:
        late = counted(tally.late, tally.unit)
        yield f"{late} came out of time order; --set max_lateness=SECONDS waits for them"
    if counters.evicted:
        yield f"{counted(counters.evicted, 'device')} had to be forgotten to make room for others"


def totals(tally: Tally) -> str:
    counters = tally.counters
    modified = counters.modified - tally.parked
    parts = [counted(counters.received, tally.unit)]
    parts += [f"{modified:,} modified ({percent(modified, counters.received)})"]
    parts += [f"{counters.withheld:,} with a value withheld"] * bool(counters.withheld)
    return ", ".join(parts + [f"{tally.parked:,} parked"] * bool(tally.parked))


def diagnosis(tally: Tally, key: FieldKey) -> str:
    """A field's health at the end, and its earlier spells of sickness. Empty if it had none."""
    health = tally.health(key).health
    parts = [f"{health}: {MEANINGS[health]}"] * (health != "ok")
    if earlier := tally.fields[key].spells - Counter([health]):
        spells = (f"{each} {counted(count, 'time')}" for each, count in earlier.items())
        parts.append(f"earlier {', '.join(spells)}")
    return "; ".join(parts)


def summary(name: str, tally: Tally) -> str:
    head, names = f"{printable(name)}: {totals(tally)}", labels(tally)
    keys = sorted(tally.fields, key=lambda key: tally.health(key).rank)
    lines: list[str] = []
    for key in keys:
        sickness = diagnosis(tally, key)
        if len(lines) < MOST_LISTED or (sickness and len(lines) < MOST_SICK):
            line = f"{names[key]}: {_field(tally.fields[key])}"
            lines.append(f"{line}; {sickness}" if sickness else line)
    if len(keys) > len(lines):
        lines.append(f"and {counted(len(keys) - len(lines), 'more field')}")
    if untouched := tally.untouched:
        lines.append(printable(f"not repaired: {_some(untouched)}"[:LINE_CHARS]))
    return "\n  ".join([head, *lines, *remarks(tally)])


def _field(field: FieldTally) -> str:
    text = f"{field.repairs:,} of {field.readings:,} repaired"
    if field.reasons:
        text += f" ({_counts(field.reasons)})"
    if settings := field.settings:
        text += f"; {settings.kind}"
        if settings.method != "auto":
            used = ", ".join(f"{key}={value:.6g}" for key, value in field.limits.items())
            text += f", by {settings.method}" + (f" with {used}" if used else "")
    return text


def _counts(counts: Counter[str]) -> str:
    return ", ".join(f"{what} {count:,}" for what, count in counts.most_common())


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_LISTED]) + " and more" * (len(names) > MOST_LISTED)
