"""A JSON object, as one line or as an MQTT payload."""

from edge_agent.formats.influx import is_metric
from edge_agent.formats.objects import parse_object
from edge_agent.formats.reader import Reader, make_record
from edge_agent.formats.record import Arrival, Record


class JsonReader(Reader):
    fits_payloads = True

    def read(self, arrival: Arrival, text: str) -> list[Record] | None:
        if text[:1] != "{" or (text[-1] != "}" and is_metric(text)):  # A measurement may be "{a".
            return None
        return [make_record(arrival, "json", parse_object(text))]
