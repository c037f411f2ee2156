"""Serial ports, gpsd, standard input and MQTT. Each reconnects by itself, and says why it must."""
