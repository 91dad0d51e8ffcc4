"""For tests that speak the protocol themselves, or stand between a client and its manager."""

import contextlib
import itertools
import json
import select
import socket
import sys
import threading

import zmq
from harness import BUILD, PATIENCE
from zmq.utils import z85

sys.path.append(str(BUILD / "gen" / "proto"))
import jm_pb2 as pb

PROTOCOL_VERSION = 2
request_ids = itertools.count(1)


class Peer:
    """A connection with the keys of a profile."""

    def __init__(self, lab, profile, **replaced):
        self.lab, self.profile = lab, profile
        fields = json.loads(profile.read_text()) | replaced
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        lab.cleanups.callback(self.socket.close, linger=0)
        self.socket.curve_serverkey = bytes.fromhex(fields["manager_key"])
        self.socket.curve_publickey = bytes.fromhex(fields["public_key"])
        self.socket.curve_secretkey = bytes.fromhex(fields["secret_key"])
        self.socket.rcvtimeo = self.socket.sndtimeo = PATIENCE * 1000
        self.monitor = self.socket.get_monitor_socket()
        lab.cleanups.callback(self.monitor.close, linger=0)
        lab.cleanups.callback(self.socket.disable_monitor)
        address = fields["address"]
        self.socket.connect(("ipc://" if address.startswith("/") else "tcp://") + address)

    def send(self, **fields):
        message = pb.Message(**{"version": PROTOCOL_VERSION, "request": next(request_ids)} | fields)
        self.socket.send(message.SerializeToString())
        return message.request

    def ask(self, **fields):
        request = self.send(**fields)
        while (reply := pb.Message.FromString(self.socket.recv())).request != request:
            pass
        return reply

    def enrol_worker(self):
        """Another connection, with a new worker's key."""
        public, secret = (z85.decode(key) for key in zmq.curve_keypair())
        assert self.ask(join={"key": public, "expect": pb.WORKER}).HasField("joined")
        return Peer(self.lab, self.profile, public_key=public.hex(), secret_key=secret.hex())

    def until_event(self, event):
        self.monitor.rcvtimeo = PATIENCE * 1000
        while int.from_bytes(self.monitor.recv_multipart()[0][:2], sys.byteorder) != event:
            pass


class InstantWorker:
    """Says that each task succeeded, and runs none: a way to a million results in seconds."""

    NAME = "instant"

    def __init__(self, lab, manager):
        self.peer = Peer(lab, manager.profile).enrol_worker()
        self.sequence = itertools.count(1)
        node = {"kind": "worker", "name": self.NAME, "host": self.NAME, "slots": 16}
        self.say(hello={"node": node, "incarnation": 1})

    def say(self, **body):
        self.peer.send(request=0, session=1, sequence=next(self.sequence), **body)

    def finish(self, total):
        """Answers for that many tasks."""
        while total:
            message = pb.Message.FromString(self.peer.socket.recv())
            assert message.WhichOneof("body") not in ("refusal", "resync"), message
            if message.HasField("assign"):
                self.say(report={"outcomes": [self.successes(message.assign.tasks)]})
                total -= message.assign.tasks.count
            elif message.HasField("pulse"):
                self.say(report={})

    @staticmethod
    def successes(held):
        each = {"attempts": held.attempt, "durations": 100}
        each |= dict.fromkeys(["reasons", "codes", "ended", "streams"], 0)
        columns = {name: [value] * held.count for name, value in each.items()}
        return pb.Outcomes(
            job=held.job, tasks=range(held.first, held.first + held.count), **columns
        )


class Relay:
    """Passes TCP connections on to the manager; `profile` leads through it. Once a connection has
    carried `mute_after` bytes from its client, the manager's replies on it are thrown away."""

    def __init__(self, lab, manager, mute_after=None):
        self.mute_after = mute_after
        self.carried = 0  # bytes, both ways
        host, port = manager.address.split(":")
        self.target = (host, int(port))
        self.listener = socket.create_server(("127.0.0.1", lab.port()))
        self.address = "{}:{}".format(*self.listener.getsockname())
        self.profile = lab.root / "relayed.profile"
        self.profile.touch(0o600)
        fields = json.loads(manager.profile.read_text()) | {"address": self.address}
        self.profile.write_text(json.dumps(fields))
        self.clients, self.threads = [], []
        self.start(self.accept)
        lab.cleanups.callback(self.close)

    def start(self, function, *arguments):
        self.threads.append(threading.Thread(target=function, args=arguments, daemon=True))
        self.threads[-1].start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                self.clients.append(self.listener.accept()[0])
                self.start(self.carry, self.clients[-1], self.mute_after)

    def carry(self, client, mute_after):
        with contextlib.suppress(OSError), client, socket.create_connection(self.target) as manager:
            sent = 0
            while True:
                source = select.select([client, manager], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                self.carried += len(data)
                if source is client:
                    sent += len(data)
                    manager.sendall(data)
                elif mute_after is None or sent < mute_after:
                    client.sendall(data)

    def cut(self):
        """Breaks the present connections."""
        for client in list(self.clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.threads[0].join()
        self.cut()
        for thread in self.threads:
            thread.join()
        self.listener.close()
