"""The server of `neurotick view`: whom it answers, and with what."""

import http.client
import re
import signal
import socket
import unittest

from running import PATIENCE
from scratch import ROOT
from streaming import URL, StreamingTest

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


class ViewTest(StreamingTest):
    def ask(self, port, path="/", method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        self.addCleanup(connection.close)
        connection.request(method, path, headers=headers)
        answer = connection.getresponse()
        self.addCleanup(answer.close)
        return answer

    def watch(self, port, part):
        """Opens the WebSocket, and reads it until `part` has come."""
        answer = self.ask(port, "/stream", **UPGRADE)
        seen = b""
        while part not in seen:
            self.assertTrue(more := answer.fp.read1())
            seen = seen[-100:] + more
        return answer

    def test_it_serves_its_page_and_nothing_else(self):
        _, port = self.view()
        for path in (ROOT / "tools/viewer").iterdir():
            answer = self.ask(port, f"/{path.name}")
            self.assertEqual(answer.read(), path.read_bytes())
            self.assertIn("default-src 'self'", answer.headers["Content-Security-Policy"])
            self.assertFalse(re.search(r"innerHTML|https?://(?!www\.w3\.org)", path.read_text()))
        self.assertIn(b"<title>", self.ask(port).read())
        for path in "/m.yaml", "/../m.yaml", "/stream/more":
            self.assertEqual(self.ask(port, path).status, 404)
        self.assertEqual(self.ask(port, method="PUT").status, 405)

    def test_leaked_pages_leave_room_to_load_one(self):
        _, port = self.view()
        leaked = []
        with self.assertRaises(ConnectionError):
            for _ in range(60):
                leaked.append(self.ask(port, "/stream", **UPGRADE))
        self.assertGreaterEqual(len(leaked), 32)
        self.assertIn(b"<title>", self.ask(port).read())

    def test_it_binds_loopback_alone(self):
        _, port = self.view()
        with self.assertRaises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", port))

    def test_a_foreign_origin_or_host_is_refused(self):
        _, port = self.view("--allow-host", "robot.test")
        own = f"127.0.0.1:{port}"
        for host, origin, welcome in (
            (own, f"http://{own}", True),
            ("localhost:9000", "http://localhost:9000", True),
            ("[::1]:9000", "http://[::1]:9000", True),
            ("Robot.test", "https://robot.test", True),
            (own, "http://other.test", False),
            (own, "http://127.0.0.1:1", False),
            (own, f"http://{own}.other.test", False),
            (own, "null", False),
            ("other.test", "http://other.test", False),
            ("localhost.other.test", "http://localhost.other.test", False),
            ("127.0.0.1.other.test", "http://127.0.0.1.other.test", False),
        ):
            headers = {"Host": host, "Origin": origin}
            statuses = [self.ask(port, **headers), self.ask(port, "/stream", **headers, **UPGRADE)]
            expected = [200, 101] if welcome else [403, 403]
            self.assertEqual([answer.status for answer in statuses], expected, headers)
        self.assertEqual(self.ask(port, Host="other.test").status, 403)

    def test_a_frame_from_a_page_or_the_viewers_death_is_nothing_to_the_run(self):
        viewer, port = self.view(URL)
        run = self.publish()
        with socket.fromfd(self.watch(port, b"spikes.net\0").fileno(), 0, 0) as page:
            page.sendall(b"\x82\x81\0\0\0\0x")
        self.watch(port, b"spikes.net\0")
        viewer.kill()
        ticks = self.stats()["ticks"]
        self.wait_for(lambda: self.stats()["ticks"] > ticks + 50)
        run.stop()
        self.assertEqual(run.process.wait(), 0)

    def test_it_ends_cleanly_with_a_page_open(self):
        viewer, port = self.view()
        self.watch(port, b"--publish auto")
        viewer.process.send_signal(signal.SIGINT)
        self.assertEqual(viewer.process.wait(PATIENCE), 0)

    def test_wrong_calls_are_explained(self):
        _, port = self.view()
        self.assertIn("in use", self.call("view", "--port", str(port), status=1))
        self.assertIn("IP address", self.call("view", "--bind", "everywhere", status=2))
        self.assertIn("1 to 107 bytes", self.call("view", "ipc://" + "x" * 108, status=2))


if __name__ == "__main__":
    unittest.main()
