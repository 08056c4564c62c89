"""A real ROS node that a test steers, by a line of JSON for each call of one of Peer's methods."""

import importlib
import json
import queue
import sys
import threading

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

QOS = {
    "reliable": QoSProfile(depth=100),
    "best_effort": QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT),
    "transient_local": QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}


def message_class(name):
    package, _, name = name.partition("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def fill(message, fields):
    for name, value in fields.items():
        if isinstance(value, dict):
            fill(getattr(message, name), value)
        else:
            setattr(message, name, value)
    return message


def plain(value):
    if hasattr(value, "get_fields_and_field_types"):
        return {name: plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if isinstance(value, bytes):
        return value[0]
    if hasattr(value, "tolist"):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list) else value


class Peer:
    def __init__(self):
        self.node = rclpy.create_node("peer", enable_rosout=False, start_parameter_services=False)
        self.publishers = {}
        self.repeated = {}
        self.inboxes = {}
        self.node.create_timer(0.02, self.repeat)

    def repeat(self):
        for name, message in self.repeated.items():
            self.publishers[name].publish(message)

    def publish(self, topic, kind, fields, qos="reliable", name=None, once=False):
        """Fifty times a second, unless `once`. Publishers of one topic differ by `name`."""
        name = name or topic
        if name not in self.publishers:
            self.publishers[name] = self.node.create_publisher(message_class(kind), topic, QOS[qos])
        message = fill(message_class(kind)(), fields)
        if once:
            self.publishers[name].publish(message)
        else:
            self.repeated[name] = message

    def pause(self, name):
        del self.repeated[name]

    def subscribe(self, topic, kind, qos="reliable"):
        inbox = self.inboxes[topic] = []
        self.node.create_subscription(message_class(kind), topic, inbox.append, QOS[qos])

    def take(self, topic):
        taken = plain(self.inboxes[topic])
        self.inboxes[topic].clear()
        return taken

    def count_publishers(self, topic):
        return self.node.count_publishers(topic)

    def nodes(self):
        return self.node.get_node_names_and_namespaces()

    def topics_of(self, name, space):
        return {
            "publishes": dict(self.node.get_publisher_names_and_types_by_node(name, space)),
            "subscribes": dict(self.node.get_subscriber_names_and_types_by_node(name, space)),
        }

    def type_hashes(self, topic):
        """As each of the topic's endpoints states it."""
        endpoints = self.node.get_publishers_info_by_topic(topic)
        endpoints += self.node.get_subscriptions_info_by_topic(topic)
        return [str(each.topic_type_hash) for each in endpoints]


def main():
    rclpy.init()
    peer = Peer()
    calls = queue.Queue()

    def answer():
        while not calls.empty():
            line = calls.get()
            if not line:
                sys.exit()
            method, arguments, options = json.loads(line)
            print(json.dumps(getattr(peer, method)(*arguments, **options)), flush=True)

    called = peer.node.create_guard_condition(answer)

    def listen():
        while True:
            calls.put(line := sys.stdin.readline())
            called.trigger()
            if not line:
                return

    threading.Thread(target=listen, daemon=True).start()
    rclpy.spin(peer.node)


if __name__ == "__main__":
    main()
