"""Models that the plugin refuses, each with the place and the cause."""

import re

from ros_support import RosTest, main

MODEL = """version: 1
period: 10ms
inputs: {angle: {columns: [hip, knee]}, plain: 2, turn: {columns: [qw, qx, qy, qz]}}
nodes: {twice: {op: scale, from: angle, by: 2}}
outputs: {torque: {from: twice, columns: [hip, knee]}, bare: twice}
plugins:
  robot:
    use: ros2
    %s
"""
STATE = "topic: s, type: JointState"
ARRAY = "topic: c, type: Float64MultiArray"

# A caret stands where the message must point.
MISTAKES = {
    "^subscibe: {}": "unknown key 'subscibe' in plugin 'robot' (did you mean 'subscribe'?)",
    "subscribe: ^[angle]": "'subscribe' takes a mapping, not a list",
    "subscribe: {angle: ^joint_states}": "'subscribe.angle' takes a mapping",
    "subscribe: {angle: ^{}}": "'angle' needs a 'topic' and a 'type'",
    "subscribe: {angle: {topic: s}}": "needs the key 'subscribe.angle.type'",
    f"subscribe: {{angle: {{{STATE}, ^feild: effort}}}}": "(did you mean 'field'?)",
    f"subscribe: {{^angel: {{{STATE}}}}}": "(did you mean 'angle'?)",
    "subscribe: {angle: {topic: s, type: ^Pose}}": "unknown type 'Pose'; it knows JointState, Imu",
    "subscribe: {angle: {topic: s, type: ^std_msgs/Imu}}": "unknown type 'std_msgs/Imu'",
    "subscribe: {angle: {topic: ^a-b, type: Imu}}": "'a-b' is no topic's name",
    "subscribe: {angle: {topic: ^a//b, type: Imu}}": "'a//b' is no topic's name",
    "subscribe: {angle: {topic: ^a/2b, type: Imu}}": "'a/2b' is no topic's name",
    f"subscribe: {{angle: {{{STATE}, field: ^speed}}}}": "it has position, velocity, effort",
    "subscribe: {v: {topic: v, type: Twist, field: ^linear.w}}": "has no field 'linear.w'",
    "subscribe: {v: {topic: v, type: Joy, field: ^'axes[-1]'}}": "has no field 'axes[-1]'",
    "subscribe: {v: ^{topic: v, type: Joy, size: 4, field: [axes, buttons]}}": "two fields of any",
    "subscribe: {^plain: {topic: v, type: Twist}}": "'plain' has size 2, and plugin 'robot' needs",
    "subscribe: {turn: ^{topic: i, type: Imu, field: orientation}}": "ROS puts w last",
    f"subscribe: {{plain: ^{{{STATE}}}}}": "'plain' needs 'joints'",
    f"subscribe: {{angle: {{{STATE}, joints: ^[hip, hip]}}}}": "joint 'hip' is listed twice",
    f"subscribe: {{angle: {{{STATE}, joints: ^[hip, toe]}}}}": "column 'knee' of 'angle' is not",
    f"subscribe: {{angle: {{{STATE}, timeout: ^0ms}}}}": "above 0",
    f"subscribe: {{angle: {{{STATE}, fallback: ^[1, 2, 3]}}}}": "has 3 numbers; give one, or 2",
    f"subscribe: {{angle: {{{STATE}}}, b: {{topic: /s, type: ^Imu}}}}": "/s has another 'type'",
    "subscribe: {t: {topic: t, type: Float64, kind: target, fallback: ^0}}": "kind `level`",
    f"publish: {{torque: {{{ARRAY}, joints: ^[hip, toe]}}}}": "joint 'toe' is not among the col",
    f"publish: {{bare: {{{ARRAY}, joints: ^[hip, knee]}}}}": "'bare' needs `columns`",
    f"publish: {{torque: {{{ARRAY}, when_stale: ^fallback}}}}": "'torque' has no 'fallback'",
    f"publish: {{torque: {{{ARRAY}}}, bare: ^{{topic: c}}}}": "is published twice",
    f"publish: {{torque: {{{ARRAY}, ^frame: base}}}}": "unknown key 'frame'",
    "publish: {torque: ^{topic: c, type: Twist}}": "has size 2, and its fields of geometry_msgs",
    "publish: {torque: {topic: c, type: Twist, joints: ^[a]}}": "is for a JointState or a Multi",
    f"publish: {{torque: ^{{{STATE}}}, bare: {{topic: s, field: effort, joints: [a, b]}}}}": (
        "/s would have no 'position' for joint 'a'"
    ),
    "clock: ^s": "the clock /s is no topic under 'subscribe'",
    "clock_every: ^2": "'clock_every' needs a 'clock'",
    "domain: ^233": "232",
    "namespace: ^/a/": "'/a/' is no namespace",
    "node: ^a/b": "'a/b' is no node's name",
    "discovery: ^local": "localhost",
    "peers: ^['a\"/>']": "is no host's name or address",
}


class KeysTest(RosTest):
    def test_each_mistake(self):
        for line, cause in MISTAKES.items():
            with self.subTest(line):
                self.write(MODEL % line.replace("^", ""))
                said = self.call("check", "m.yaml", status=1)
                self.assertIn(cause, said)
                place = f"9:{5 + line.index('^')}" if "^" in line else "7:3"
                self.assertEqual(re.search(r"m\.yaml:(\d+:\d+):", said)[1], place, said)

    def test_variables_that_make_no_sense(self):
        self.write(MODEL % f"subscribe: {{angle: {{{STATE}}}}}")
        self.call("check", "m.yaml", ROS_DOMAIN_ID="")
        for variables in (
            {"ROS_DOMAIN_ID": "two"},
            {"ROS_DOMAIN_ID": "-1"},
            {"ROS_AUTOMATIC_DISCOVERY_RANGE": "localhost"},
            {"ROS_SECURITY_STRATEGY": "Enforce", "ROS_SECURITY_ENABLE": "true"},
        ):
            self.assertIn([*variables][0], self.call("check", "m.yaml", status=1, **variables))

    def test_commands_go_out_only_in_real_time(self):
        self.write(MODEL % f"publish: {{torque: {{{ARRAY}}}}}")
        for words in ["bench", "m.yaml"], ["run", "m.yaml", "--free-run"]:
            self.assertIn("only in real time", self.call(*words, "--ticks", "5", status=1))
            self.call(*words, "--ticks", "5", "--set", "plugins.robot.publish=null")

    def test_a_batch(self):
        self.write(MODEL % "node: a" + "batch: 2\n")
        self.assertIn("'batch' of 1", self.call("check", "m.yaml", status=1))


if __name__ == "__main__":
    main()
