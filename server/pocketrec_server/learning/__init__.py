"""Models, their training and their export. Takes arrays; knows nothing of Flask, SQL or MQTT."""
