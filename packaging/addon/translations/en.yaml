configuration:
  observe:
    name: Only observe
    description: Publish values unchanged, and only say what would have been repaired.
  topics:
    name: Topics
    description: The MQTT topics to read. Each is published again under clean/.
  discovery:
    name: Create entities
    description: Have Home Assistant create an entity for each repaired field.
  max_hold:
    name: Longest wait
    description: The seconds that a doubtful reading may wait for later ones. 30 if empty.
  serial_port:
    name: Serial port
    description: A sensor or GPS to read as well. Never choose your Zigbee or Z-Wave stick.
  baud:
    name: Baud rate
    description: Of the serial port. 9600 if empty.
