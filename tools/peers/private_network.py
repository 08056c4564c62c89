"""Two hosts on a network of their own, so that DDS reaches nothing else.

Each host is a network namespace, and a veth pair joins them. They also have their own shared
memory, which Fast DDS would otherwise use to find other nodes on this machine.
"""

import os
import shutil
import subprocess
from pathlib import Path

ADDRESSES = ("10.77.0.1", "10.77.0.2")
# These would change where DDS sends, or what it joins.
PREFIXES = ("ROS_", "RMW_", "CYCLONEDDS_", "FASTDDS_", "FASTRTPS_", "AMENT_", "PYTHONPATH")
TOOLS = os.environ.get("PATH", "") + ":/usr/sbin:/sbin"


class Unavailable(Exception):
    """This machine does not let us make namespaces."""


class Host:
    """It lasts as long as a `cat` does, which ends with us even if we are killed."""

    def __init__(self, unshare: list[str], as_user: bool) -> None:
        self.holder = subprocess.Popen(
            [*unshare, "sh", "-c", "echo made && exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert self.holder.stdout
        said = self.holder.stdout.readline().strip()
        if said != "made":
            self.close()
            raise Unavailable(said)
        self.entering = ["nsenter", f"--target={self.holder.pid}", "--net", "--ipc", "--mount"]
        self.entering += ["--user", "--preserve-credentials"] if as_user else []

    def line(self, *words: str | Path) -> list[str]:
        """The command line that runs `words` on this host, in the working folder."""
        return [*self.entering, f"--wd={os.getcwd()}", *map(str, words)]

    def set_up(self, script: str) -> None:
        done = subprocess.run(
            self.line("sh", "-ec", script), capture_output=True, text=True, env={"PATH": TOOLS}
        )
        if done.returncode:
            raise Unavailable(done.stderr.strip())

    def close(self) -> None:
        self.holder.communicate()


class Network:
    def __init__(self) -> None:
        for tool in ("unshare", "nsenter", "ip"):
            if not shutil.which(tool, path=TOOLS):
                raise Unavailable(f"there is no {tool}")
        self.hosts: list[Host] = []
        try:
            self.make(as_user=True)
        except Unavailable:
            self.make(as_user=False)
        self.controller, self.robot = self.hosts

    def make(self, as_user: bool) -> None:
        user = ["--user", "--map-root-user"] if as_user else []
        try:
            self.hosts.append(Host(["unshare", *user, "--net", "--ipc", "--mount"], as_user))
            self.hosts.append(
                Host(self.hosts[0].line("unshare", "--net", "--ipc", "--mount"), as_user)
            )
            other = self.hosts[1].holder.pid
            self.hosts[0].set_up(f"ip link add eth0 type veth peer name eth0 netns {other}")
            for host, address in zip(self.hosts, ADDRESSES, strict=True):
                host.set_up(
                    f"mount -t tmpfs tmpfs /dev/shm; ip link set lo up;"
                    f"ip address add {address}/24 dev eth0; ip link set eth0 up;"
                    f"ip route add 224.0.0.0/4 dev eth0"
                )
        except Unavailable:
            self.close()
            raise

    def close(self) -> None:
        while self.hosts:
            self.hosts.pop().close()


def environment(**variables: str) -> dict[str, str]:
    """Ours without ROS's settings, and with its logs in the working folder."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(PREFIXES)}
    return kept | {"ROS_HOME": os.getcwd(), "OPENBLAS_NUM_THREADS": "1"} | variables
