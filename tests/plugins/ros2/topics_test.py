"""What the plugin does as topics come, go and go wrong, against a real ROS node."""

import math
import os
import subprocess
import time
import unittest
from pathlib import Path

from peers.private_network import environment
from ros_support import ARRAY, JOINTS, NEUROTICK, NUMBER, PATIENCE, RosTest, main, model

DIAGNOSTICS = "diagnostic_msgs/DiagnosticArray"
# Long enough that a busy machine does not make an input stale by itself.
PATIENT = {"timeout": "20s"}


def number(topic, **keys):
    return {"topic": topic, "type": "Float64", **keys}


def echo(subscription=None, publication=None, output=None, **keys):
    plugin = {
        "subscribe": {"x": number("x", **subscription or {})},
        "publish": {"y": number("y", **publication or {})},
    }
    return model(plugin | keys, None, {"y": {"from": "x", **(output or {})}})


class TopicsTest(RosTest):
    def test_joints_go_by_name_and_come_from_several_publishers(self):
        columns = {"columns": ["hip", "knee", "grip"]}
        state = {"topic": "joint_states", "type": "JointState", "timeout": "500ms"}
        plugin = {
            "subscribe": {"angle": state, "speed": state | {"field": "velocity"}},
            "publish": {
                "a": {"topic": "a", "type": "Float64MultiArray", "joints": ["grip", "hip"]},
                "s": {"topic": "s", "type": "JointState", "field": "effort"},
            },
        }
        outputs = {"a": {"from": "angle", **columns}, "s": {"from": "speed", **columns}}
        peer = self.peer()
        peer.subscribe("/a", ARRAY)
        peer.subscribe("/s", JOINTS, "best_effort")
        leg = {"name": ["knee", "tail", "hip"], "position": [2.0, 9.0, 1.0]}
        peer.publish("/joint_states", JOINTS, leg | {"velocity": [5.0, 9.0, 4.0]}, name="leg")
        run = self.start(model(plugin, {"angle": columns, "speed": columns}, outputs))
        run.expect("/joint_states has no joint 'grip'; its others are: 'tail'")

        hand = {"name": ["grip"], "position": [3.0]}
        peer.publish("/joint_states", JOINTS, hand, "best_effort", name="hand")
        run.expect("/joint_states has no 'velocity' for joint 'grip'")
        peer.publish("/joint_states", JOINTS, hand | {"velocity": [math.nan]}, name="hand")
        run.expect("/joint_states has no finite 'velocity' for joint 'grip'")
        self.assertEqual(peer.take("/a"), [])

        peer.publish("/joint_states", JOINTS, hand | {"velocity": [6.0]}, name="hand")
        self.assertEqual(self.next_message(peer, "/a")["data"], [3, 1])
        sent = self.next_message(peer, "/s")
        self.assertEqual(
            (sent["name"], sent["effort"], sent["position"]), (columns["columns"], [4, 5, 6], [])
        )
        turned = {"name": ["hip", "knee"], "position": [7.0, 8.0], "velocity": [0.0, 0.0]}
        peer.publish("/joint_states", JOINTS, turned, name="leg")
        self.wait_for_data(peer, "/a", [3, 7])

        peer.pause("hand")
        run.expect("joint 'grip' has gone quiet on /joint_states")
        self.assert_silent(peer, "/a")
        run.stop()

    def test_what_is_sent_before_the_inputs_come_and_once_they_are_stale(self):
        plugin = {
            "subscribe": {
                "x": number("x", timeout="500ms"),
                "stick": number("stick", timeout="500ms", fallback=-3),
            },
            "publish": {
                "quiet": number("quiet"),
                "falling": number("falling", when_stale="fallback"),
                "going": number("going", when_stale="output"),
                "steer": number("steer"),
            },
        }
        outputs = {
            "quiet": {"from": "x", "fallback": -4, "max_rate": 25},
            "falling": {"from": "x", "fallback": -1},
            "going": "x",
            "steer": "stick",
        }
        peer = self.peer()
        for name in outputs:
            peer.subscribe(f"/{name}", NUMBER)
        run = self.start(model(plugin, None, outputs))
        run.expect("nobody publishes /x in domain 0")
        for name in outputs:
            self.wait_for(lambda name=name: peer.count_publishers(f"/{name}"))
            self.assertEqual(peer.take(f"/{name}"), [])

        for _ in range(2):
            peer.publish("/x", NUMBER, {"data": 2.0})
            # The rate starts from the fallback, and not from outputs that were never sent.
            self.assertLess(self.wait_for_data(peer, "/quiet", 2)[0], -2)
            self.wait_for_data(peer, "/falling", 2)
            self.wait_for_data(peer, "/steer", -3)
            peer.pause("/x")
            run.expect("input 'x' is stale")
            run.expect("/x has gone quiet")
            self.assert_silent(peer, "/quiet")
            self.wait_for_data(peer, "/falling", -1)
            peer.take("/going")
            self.assertEqual(self.next_message(peer, "/going")["data"], 2)

        peer.publish("/x", NUMBER, {"data": 2.0})
        peer.publish("/stick", NUMBER, {"data": 5.0})
        self.wait_for_data(peer, "/steer", 5)
        self.wait_for_data(peer, "/falling", 2)
        self.assertGreater(run.stop()["stale_inputs"], 0)
        self.wait_for_data(peer, "/falling", -1)

    def test_each_fault_is_reported_by_name(self):
        peer = self.peer()
        peer.publish("/typed", "std_msgs/Float32", {"data": 1.0})
        peer.publish("/left/spaced", NUMBER, {"data": 1.0})
        peer.publish("/short", ARRAY, {"data": [1.0, 2.0]})
        peer.publish("/huge", NUMBER, {"data": 1e300})
        peer.publish("/lossy", NUMBER, {"data": 1.0}, "best_effort")
        peer.publish("/imu", "sensor_msgs/Imu", {"orientation_covariance": [-1.0] + [0.0] * 8})
        peer.subscribe("/y", "std_msgs/Float32")
        subscribe = {name: number(name, **PATIENT) for name in ("typed", "spaced", "huge")}
        subscribe["lossy"] = number("lossy", qos="reliable")
        subscribe["short"] = {"topic": "short", "type": "Float64MultiArray", "size": 3}
        subscribe["imu"] = {"topic": "imu", "type": "Imu"}
        publish = {"y": number("y"), "z": number("z", **{"from": "y"})}
        run = self.start(model({"subscribe": subscribe, "publish": publish}, None, {"y": "typed"}))
        for line in (
            "/typed is published as std_msgs/msg/Float32, and the model says std_msgs/msg/Float64",
            "nobody publishes /spaced in domain 0 (did you mean /left/spaced?)",
            "/short has 2 values in 'data', and input 'short' needs 3",
            "/huge has a value in 'data' that is not finite or beyond 1e12",
            "/lossy has a publisher whose QoS does not match",
            "/imu marks its 'orientation' as not measured",
            "/y is subscribed to as std_msgs/msg/Float32, and the model says std_msgs/msg/Float64",
            "nobody subscribes to /z",
        ):
            run.expect(f"robot: {line}")
        peer.publish("/short", ARRAY, {"data": [1.0, 2.0, 3.0]})
        run.expect("/short is in order now")
        run.stop()

    def test_it_is_a_node_with_diagnostics(self):
        plugin = {
            "namespace": "left/arm",
            "node": "brain",
            "diagnostics": "100ms",
            "subscribe": {
                "x": number("x", timeout="never", qos="transient_local"),
                "label": number("/label", kind="target"),
            },
            "publish": {"y": number("~/y")},
        }
        nodes = {"fit": {"op": "rls", "from": "x", "target": "label"}}
        peer = self.peer()
        peer.publish("/left/arm/x", NUMBER, {"data": 2.0}, "transient_local", once=True)
        peer.publish("/label", NUMBER, {"data": 7.0})
        peer.subscribe("/left/arm/brain/y", NUMBER)
        peer.subscribe("/diagnostics", DIAGNOSTICS)
        # With this lease, the node leaves the graph only by saying so.
        lease = "<Discovery><LeaseDuration>600s</LeaseDuration></Discovery>"
        outputs = {"y": {"from": "fit", "max": 5}}
        run = self.start(model(plugin, None, outputs, nodes=nodes), CYCLONEDDS_URI=lease)
        self.wait_for_data(peer, "/left/arm/brain/y", 5)
        self.wait_for(lambda: ["brain", "/left/arm"] in peer.nodes())
        float64 = ["std_msgs/msg/Float64"]
        self.assertEqual(
            peer.topics_of("brain", "/left/arm"),
            {
                "publishes": {
                    "/left/arm/brain/y": float64,
                    "/diagnostics": ["diagnostic_msgs/msg/DiagnosticArray"],
                },
                "subscribes": {"/left/arm/x": float64, "/label": float64},
            },
        )

        def is_settled(seen):
            first, *_, last = seen[-1]["status"]
            return first["message"] == "output_limited" and len(last["values"]) == 4

        peer.take("/diagnostics")
        report = self.messages(peer, "/diagnostics", is_settled)[-1]["status"]
        subjects = ("model", "/left/arm/x", "/label", "/left/arm/brain/y")
        self.assertEqual([s["name"] for s in report], [f"left/arm/brain: {s}" for s in subjects])
        self.assertEqual([s["level"] for s in report], [1, 0, 0, 0])
        whole, x, label, y = ({v["key"]: v["value"] for v in s["values"]} for s in report)
        self.assertEqual((whole["output_limited"], whole["input_stale"]), ("True", "False"))
        self.assertTrue(0 <= float(whole["loss.fit"]) <= 49)
        self.assertTrue(0 < float(whole["act_p50_us"]) <= float(whole["act_p99_us"]))
        self.assertTrue(0 < float(y["response_mean_us"]) <= float(y["response_max_us"]))
        self.assertEqual((x["publishers"], x["received"], y["subscribers"]), ("1", "1", "1"))
        self.assertGreater(int(label["received"]), 0)
        run.stop()
        self.wait_for(lambda: ["brain", "/left/arm"] not in peer.nodes())
        self.wait_for(lambda: not peer.count_publishers("/diagnostics"))

    def test_a_topic_clocks_the_ticks(self):
        peer = self.peer()
        peer.subscribe("/y", NUMBER)
        peer.publish("/x", NUMBER, {"data": 0.0})
        run = self.start(echo(PATIENT, clock="x", clock_every=2))
        run.expect("and the model's period is 10 ms; change 'period' or 'clock_every'")
        peer.pause("/x")
        self.assert_silent(peer, "/y")
        before = self.stats()["ticks"]
        for value in range(1, 11):
            for _ in range(2):
                peer.publish("/x", NUMBER, {"data": float(value)}, once=True)
            self.assertEqual(len(self.messages(peer, "/y", bool)), 1)
        self.assertEqual(run.stop()["ticks"], before + 10)

    def test_an_edit_of_the_plugin_hands_over_with_no_fallback_or_stale_tick(self):
        peer = self.peer()
        peer.subscribe("/y", NUMBER)
        peer.publish("/x", NUMBER, {"data": 2.0})
        peer.publish("/other", NUMBER, {"data": 3.0})
        falling = (PATIENT, {"when_stale": "fallback"}, {"fallback": -1})
        run = self.start(echo(*falling, clock="x"))
        self.wait_for_data(peer, "/y", 2)
        stale = self.stats()["stale_inputs"]
        edited = echo(*falling, clock="other")
        edited["plugins"]["robot"]["subscribe"]["x"]["topic"] = "other"
        self.write(edited)
        self.call("ctl", "reload", "--socket", "m.ctl")
        sent = self.wait_for_data(peer, "/y", 3)
        time.sleep(0.3)
        self.assertGreaterEqual(min(sent + self.wait_for_data(peer, "/y", 3)), 2)
        self.assertEqual(run.stop()["stale_inputs"], stale)

    @unittest.skipIf(os.environ["SANITIZED"], "a sanitizer has its own allocator")
    def test_the_ticking_thread_does_not_allocate_lock_or_send(self):
        peer = self.peer()
        peer.subscribe("/y", NUMBER)
        self.write(echo(None, {"when_stale": "fallback"}, {"fallback": -1}, clock="x"))
        host = subprocess.Popen(
            self.network.controller.line(Path(NEUROTICK).parent / "ros2_counting_host", "m.yaml"),
            stdout=subprocess.PIPE,
            text=True,
            env=environment(),
        )
        self.addCleanup(host.kill)
        for _ in range(2):
            peer.publish("/x", NUMBER, {"data": 2.0})
            self.messages(peer, "/y", lambda seen: sum(m["data"] == 2 for m in seen) > 20)
            peer.pause("/x")
            self.wait_for_data(peer, "/y", -1)
        host.terminate()
        counts = [line.split() for line in host.communicate(timeout=PATIENCE)[0].splitlines()]
        self.assertEqual([name for name, _, _ in counts], ["allocations", "locks", "sends"])
        for name, in_ticks, elsewhere in counts:
            self.assertEqual(int(in_ticks), 0, name)
            self.assertGreater(int(elsewhere), 40, name)


if __name__ == "__main__":
    main("rclpy")
