"""Hosts on a LAN of their own: network namespaces on a bridge, with no route out. Needs root."""

import os
import subprocess
from pathlib import Path

from harness import require, until, words


class Namespace:
    """`prefix` runs a command inside: lab.worker("w1", prefix=host.prefix)."""

    def __init__(self, lab):
        # It ends when its standard input closes, even if this process is killed.
        holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        lab.cleanups.enter_context(holder)
        self.pid = holder.pid
        handle = f"/proc/{self.pid}/ns/net"
        until(lambda: os.readlink(handle) != os.readlink("/proc/self/ns/net"), "a namespace")
        self.prefix = ("nsenter", f"--net={handle}")
        self.ip("link set lo up")

    def ip(self, *commands):
        batch = "\n".join(commands).encode()
        subprocess.run(words([*self.prefix, "ip", "-batch", "-"]), input=batch, check=True)


class Host(Namespace):
    def __init__(self, lab, switch, number):
        super().__init__(lab)
        self.switch, self.port = switch, f"port{number}"
        switch.ip(
            f"link add {self.port} type veth peer name eth0 netns {self.pid}",
            f"link set {self.port} master lan up",
        )
        self.set_address(f"10.77.0.{number}")

    def set_address(self, address):
        self.address = address
        self.ip(
            "address flush dev eth0",
            f"address add {address}/24 broadcast + dev eth0",
            "link set eth0 up",
        )

    def limit(self, mbit, queue="burst 128k latency 20ms"):
        """Its port carries this many Mbit/s each way."""
        for namespace, device in (self, "eth0"), (self.switch, self.port):
            shape = f"tc qdisc replace dev {device} root tbf rate {round(mbit * 1000)}kbit {queue}"
            subprocess.run([*namespace.prefix, *shape.split()], check=True)

    def carried(self):
        """The bytes that its port has carried so far: "down" to it, and "up" from it."""
        table = Path(f"/proc/{self.pid}/net/dev").read_text()
        counters = table.partition("eth0:")[2].split()
        return {"down": int(counters[0]), "up": int(counters[8])}

    def cut(self):
        """Its packets vanish, and neither side is told."""
        self.switch.ip(f"link set {self.port} nomaster")

    def mend(self):
        self.switch.ip(f"link set {self.port} master lan")


class Network:
    def __init__(self, lab):
        require("unshare", "--net", "ip", "link", "add", "lan", "type", "bridge")
        self.lab, self.hosts = lab, []
        self.switch = Namespace(lab)
        self.switch.ip("link add lan up type bridge")

    def host(self, mbit=None):
        self.hosts.append(Host(self.lab, self.switch, len(self.hosts) + 1))
        if mbit:
            self.hosts[-1].limit(mbit)
        return self.hosts[-1]

    def manager(self, *flags):
        """Starts one on a new host, where jm then runs too."""
        host = self.host()
        self.lab.client_prefix = host.prefix
        return self.lab.manager(*flags, address=f"{host.address}:27350", prefix=host.prefix)
