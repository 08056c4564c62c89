"""Domains, keeping to localhost, and static peers, as ROS's variables and the model's keys say."""

import subprocess
from pathlib import Path

from peers.private_network import ADDRESSES, environment
from ros_support import NEUROTICK, NUMBER, PATIENCE, RosTest, main, model

LOCALHOST = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}


def echo(**keys):
    plugin = {
        "subscribe": {"x": {"topic": "x", "type": "Float64"}},
        "publish": {"y": {"topic": "y", "type": "Float64"}},
    }
    return model(plugin | keys, None, {"y": "x"})


class DiscoveryTest(RosTest):
    def talker(self, value, host=None, **variables):
        peer = self.peer(host, **variables)
        peer.publish("/x", NUMBER, {"data": value})
        peer.subscribe("/y", NUMBER)
        return peer

    def udp_arrivals(self, host):
        """The datagrams that reached it, for an open port or not."""
        lines = subprocess.check_output(host.line("cat", "/proc/net/snmp"), text=True).splitlines()
        names, values = (line.split() for line in lines if line.startswith("Udp:"))
        return sum(int(values[names.index(name)]) for name in ("InDatagrams", "NoPorts"))

    def test_the_domain_is_the_keys_or_else_the_variables(self):
        peer = self.talker(1.0, ROS_DOMAIN_ID="7")
        run = self.start(echo(), ROS_DOMAIN_ID="7")
        self.wait_for_data(peer, "/y", 1)
        run.stop()
        run = self.start(echo(domain=8), ROS_DOMAIN_ID="7")
        run.expect("nobody publishes /x in domain 8")

    def test_localhost_finds_this_host_and_not_the_other(self):
        near = self.talker(1.0, self.network.controller, **LOCALHOST)
        far = self.talker(2.0)
        for keys, variables in (
            ({}, LOCALHOST),
            ({}, {"ROS_LOCALHOST_ONLY": "1"}),
            ({"discovery": "localhost"}, {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}),
        ):
            with self.subTest(keys=keys, variables=variables):
                run = self.start(echo(**keys), **variables)
                seen = self.messages(near, "/y", lambda seen: len(seen) > 100)
                self.assertEqual({message["data"] for message in seen}, {1})
                self.assertEqual((far.take("/y"), far.count_publishers("/y")), ([], 0))
                run.stop()
                self.assert_silent(near, "/y")
        run = self.start(echo())
        self.wait_for_data(far, "/y", 2)

    def test_a_static_peer_is_found_with_no_multicast(self):
        far = self.talker(2.0, **LOCALHOST, ROS_STATIC_PEERS=ADDRESSES[0])
        self.start(echo(), **LOCALHOST, ROS_STATIC_PEERS=f"{ADDRESSES[1]};")
        self.wait_for_data(far, "/y", 2)

    def test_off_finds_nobody(self):
        near = self.talker(1.0, self.network.controller, **LOCALHOST)
        self.start(echo(discovery="off")).expect("nobody publishes /x")
        self.assertEqual(near.count_publishers("/y"), 0)

    def test_only_a_run_sends_anything(self):
        self.write(echo(discovery="localhost"))
        self.call("check", "m.yaml")
        self.assertEqual(self.udp_arrivals(self.network.controller), 0)
        self.start(echo(discovery="localhost")).expect("joined domain 0 as /neurotick")
        self.wait_for(lambda: self.udp_arrivals(self.network.controller))

    def test_with_publish_left_out_it_only_listens(self):
        far = self.talker(2.0)
        self.start(echo(), "--set", "plugins.robot.publish=null")
        self.wait_for(lambda: ["neurotick", "/"] in far.nodes())
        topics = far.topics_of("neurotick", "/")
        self.assertEqual(
            ([*topics["subscribes"]], [*topics["publishes"]]), (["/x"], ["/diagnostics"])
        )

    def test_a_node_as_of_humble_is_told_in_its_own_layout(self):
        self.start(echo(namespace="a"))
        line = self.network.robot.line(Path(NEUROTICK).parent / "ros2_old_node")
        told = subprocess.check_output(line, text=True, timeout=PATIENCE, env=environment())
        self.assertEqual(told, "/a neurotick, readers: 1, writers: 2\n")

    def test_it_joins_once_its_interface_is_there(self):
        far = self.talker(2.0)
        self.network.controller.set_up("ip link set eth0 down; ip link set eth0 name early")
        xml = '<General><Interfaces><NetworkInterface name="eth0"/></Interfaces></General>'
        run = self.start(echo(), CYCLONEDDS_URI=xml)
        self.assertIn("eth0", run.expect("robot: cannot join domain 0, and will try again"))
        self.network.controller.set_up("ip link set early name eth0; ip link set eth0 up")
        self.wait_for_data(far, "/y", 2)
        run.stop()
        self.assertEqual([line for line in run.lines.queue if "interface" in line], [])


if __name__ == "__main__":
    main("rclpy")
