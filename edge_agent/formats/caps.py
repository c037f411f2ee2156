"""Caps on what one piece of input may hold, each set well above real use."""

import re

LINE_BYTES = 64 * 1024  # gpsd's sky view, the longest line in common use, is under 10 KiB.
PAYLOAD_BYTES = 1024 * 1024  # Zigbee2MQTT's device list runs to some hundreds of KiB.
TOPIC_CHARS = 1024
NESTING = 16
FIELDS = 1000
NAME_CHARS = 256  # A field with a longer path is passed on unrepaired.

# MQTT forbids these in a topic or a filter, and a broker hangs up on a client that sends one.
_FORBIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def is_fit_filter(text: str) -> bool:
    return len(text) <= TOPIC_CHARS and not _FORBIDDEN.search(text)


def is_fit_topic(text: str) -> bool:
    return "+" not in text and "#" not in text and is_fit_filter(text)
