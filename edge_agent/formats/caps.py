"""Caps on what one piece of input may hold, each set well above real use."""

LINE_BYTES = 64 * 1024  # gpsd's sky view, the longest line in common use, is under 10 KiB.
PAYLOAD_BYTES = 1024 * 1024  # Zigbee2MQTT's device list runs to some hundreds of KiB.
TOPIC_CHARS = 1024
NESTING = 16
FIELDS = 1000
NAME_CHARS = 256  # A field with a longer path is passed on unrepaired.
