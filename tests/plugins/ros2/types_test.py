"""Each message type goes from a real ROS node into the model, and from the model back to it."""

import time

from ros_support import ARRAY, RosTest, main, model

HEADER = {"header": {"frame_id": "odd"}}


def xyz(first, axes="xyz"):
    return {axis: first + i for i, axis in enumerate(axes)}


def twist(first):
    return {"linear": xyz(first), "angular": xyz(first + 3)}


# Every message has the values 1.5, 2.5 and so on, in the order that the manual gives its fields.
# Each row has a type, how many it has, its entry's keys, and the message.
CASES = [
    (
        "sensor_msgs/JointState",
        6,
        {"joints": ["a", "b"], "field": ["position", "velocity", "effort"]},
        {"name": ["a", "b"], "position": [1.5, 2.5], "velocity": [3.5, 4.5], "effort": [5.5, 6.5]},
    ),
    (
        "sensor_msgs/Imu",
        10,
        {},
        {
            "orientation": xyz(1.5, "xyzw"),
            "angular_velocity": xyz(5.5),
            "linear_acceleration": xyz(8.5),
        },
    ),
    ("sensor_msgs/Joy", 3, {}, {"axes": [1.5, 2.5, 3.5]}),
    ("geometry_msgs/Twist", 6, {}, twist(1.5)),
    ("geometry_msgs/TwistStamped", 6, {}, {"twist": twist(1.5)}),
    ("geometry_msgs/WrenchStamped", 6, {}, {"wrench": {"force": xyz(1.5), "torque": xyz(4.5)}}),
    (
        "nav_msgs/Odometry",
        13,
        {},
        {
            "pose": {"pose": {"position": xyz(1.5), "orientation": xyz(4.5, "xyzw")}},
            "twist": {"twist": twist(8.5)},
        },
    ),
    ("std_msgs/Float32", 1, {}, {"data": 1.5}),
    ("std_msgs/Float64", 1, {}, {"data": 1.5}),
    ("std_msgs/Float32MultiArray", 3, {}, {"data": [1.5, 2.5, 3.5]}),
    ("std_msgs/Float64MultiArray", 2, {}, {"data": [1.5, 2.5]}),
]
STAMPED = ("JointState", "Imu", "Joy", "TwistStamped", "WrenchStamped", "Odometry")


def part(message, like):
    if not isinstance(like, dict):
        return message
    return {name: part(message[name], value) for name, value in like.items()}


class TypesTest(RosTest):
    def test_each_type_goes_in_and_comes_back(self):
        """An array shows what the input held, since an echo alone would hide a field astray."""
        subscribe, publish = {}, {}
        peer = self.peer()
        for kind, size, keys, message in CASES:
            name = kind.partition("/")[2]
            stamped = name in STAMPED
            subscribe[name] = {"topic": f"in/{name}", "type": name, "size": size, **keys}
            publish[f"{name}_back"] = {"topic": f"out/{name}", "type": kind, **keys}
            publish[f"{name}_back"] |= {"frame": "base"} if stamped else {}
            publish[name] = {
                "from": f"{name}_back",
                "topic": f"flat/{name}",
                "type": "std_msgs/msg/Float64MultiArray",
            }
            peer.publish(f"/in/{name}", kind, message | (HEADER if stamped else {}))
            peer.subscribe(f"/out/{name}", kind)
            peer.subscribe(f"/flat/{name}", ARRAY, "best_effort")
        publish["Odometry_back"]["child_frame"] = "foot"
        outputs = {f"{name}_back": name for name in subscribe}
        run = self.start(model({"subscribe": subscribe, "publish": publish}, None, outputs, "50ms"))
        for kind, size, _, message in CASES:
            name = kind.partition("/")[2]
            with self.subTest(name):
                flat = self.next_message(peer, f"/flat/{name}")
                self.assertEqual(flat["data"], [1.5 + i for i in range(size)])
                back = self.next_message(peer, f"/out/{name}")
                self.assertEqual(part(back, message), message)
                if name in STAMPED:
                    self.assertEqual(back["header"]["frame_id"], "base")
                    self.assertAlmostEqual(back["header"]["stamp"]["sec"], time.time(), delta=120)
                self.assertEqual(back.get("child_frame_id", "foot"), "foot")
                ours, theirs = peer.type_hashes(f"/out/{name}")
                self.assertEqual(ours, theirs)
        self.wait_for(lambda: ["neurotick", "/"] in peer.nodes())
        run.stop()

    def test_parts_of_messages(self):
        peer = self.peer()
        peer.publish("/joy", "sensor_msgs/Joy", {"axes": [0.25, 0.5, 0.75], "buttons": [0, 0, 3]})
        peer.publish("/padded", ARRAY, {"layout": {"data_offset": 2}, "data": [9.0, 9.0, 1.0, 2.0]})
        subscribe = {
            "stick": {"topic": "joy", "type": "Joy", "field": ["axes[1]", "buttons[2]"]},
            "padded": {"topic": "padded", "type": "Float64MultiArray", "size": 2},
        }
        publish = {
            "drive": {"topic": "cmd_vel", "type": "Twist", "field": ["linear.x", "angular.z"]},
            "pad": {"topic": "pad", "type": "Joy", "field": ["axes[1]", "buttons[0]"]},
            "rest": {"topic": "pad", "field": ["axes[0]", "axes[3]"]},
            "gyro": {
                "from": "rest",
                "topic": "imu",
                "type": "Imu",
                "field": ["angular_velocity.y", "angular_velocity.x"],
            },
        }
        outputs = {"drive": "stick", "pad": "stick", "rest": "padded"}
        peer.subscribe("/cmd_vel", "geometry_msgs/Twist")
        peer.subscribe("/pad", "sensor_msgs/Joy")
        peer.subscribe("/imu", "sensor_msgs/Imu")
        run = self.start(model({"subscribe": subscribe, "publish": publish}, None, outputs, "50ms"))
        self.assertEqual(
            self.next_message(peer, "/cmd_vel"),
            {"linear": {"x": 0.5, "y": 0, "z": 0}, "angular": {"x": 0, "y": 0, "z": 3}},
        )
        pad = self.next_message(peer, "/pad")
        self.assertEqual((pad["axes"], pad["buttons"]), ([1, 0.5, 0, 2], [3]))
        imu = self.next_message(peer, "/imu")
        self.assertEqual(imu["angular_velocity"], {"x": 2, "y": 1, "z": 0})
        self.assertEqual(imu["angular_velocity_covariance"][0], 0)
        self.assertEqual(imu["orientation_covariance"][0], -1)
        run.stop()


if __name__ == "__main__":
    main("rclpy")
