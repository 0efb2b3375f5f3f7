"""Every MQTT topic, and who may use it."""

#: The identity of the server's own MQTT client. Devices' ids are hexadecimal, so none can have it.
SERVER = "server"
#: From the server to every device.
EVERYONE = "pocketrec/all"
#: What the server subscribes to.
FROM_DEVICES = "pocketrec/up/+/+"
EVENTS = "events"
STATUS = "status"


def up(device: str, channel: str) -> str:
    return f"pocketrec/up/{device}/{channel}"


def down(device: str) -> str:
    return f"pocketrec/down/{device}"


def sender(topic: str) -> tuple[str, str]:
    """The device and the channel of a topic that `FROM_DEVICES` matched."""
    _, _, device, channel = topic.split("/")
    return device, channel


def may_publish(client: str, topic: str) -> bool:
    return client == SERVER or topic in (up(client, EVENTS), up(client, STATUS))


def may_subscribe(client: str, topic: str) -> bool:
    return client == SERVER or topic in (down(client), EVERYONE)
