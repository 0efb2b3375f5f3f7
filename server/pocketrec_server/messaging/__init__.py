"""MQTT: the embedded broker, and the server's own client that takes in what devices send."""
