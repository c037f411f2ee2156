"""A JSON object, as one line or as an MQTT payload."""

from edge_agent.formats.objects import parse_object
from edge_agent.formats.reader import Reader, make_record
from edge_agent.formats.record import Arrival, Record


class JsonReader(Reader):
    def read(self, arrival: Arrival, text: str) -> list[Record] | None:
        return [make_record(arrival, "json", parse_object(text))] if text[:1] == "{" else None
