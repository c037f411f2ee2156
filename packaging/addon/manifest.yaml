name: edge-agent
slug: edge_agent
version: "@VERSION@"
description: Repairs sensor and GPS readings as they stream, and flags every change
arch: [aarch64, amd64]
stage: experimental
services: ["mqtt:need"]
uart: true
# The outbox is a database, which a copy made while it runs could tear.
backup: cold
options:
  observe: true
  topics: ["zigbee2mqtt/#", "tele/+/SENSOR"]
  discovery: false
schema:
  observe: bool
  topics: [str]
  discovery: bool
  max_hold: "float(0,)?"
  serial_port: "device(subsystem=tty)?"
  baud: "int(50,)?"
