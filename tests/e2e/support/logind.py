"""A stand-in for logind's inhibitor locks, on a real bus of its own."""

import os
import select
import threading

from harness import PATIENCE, until
from jeepney import DBusAddress, HeaderFields, new_error, new_method_return, new_signal
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

NAME = "org.freedesktop.login1"
MANAGER = DBusAddress("/org/freedesktop/login1", interface=f"{NAME}.Manager")


class Logind:
    """`env` makes a worker use it. It refuses the modes in `refuses`, and lists all in `asked`."""

    def __init__(self, lab, address=None):
        address = address or f"unix:path={lab.root}/bus{len(lab.commands)}"
        bus = lab.spawn(
            "dbus-daemon", "--session", "--nofork", f"--address={address}", "--print-address"
        )
        until(lambda: bus.out, "the bus")
        self.env = {"DBUS_SYSTEM_BUS_ADDRESS": address}
        self.connection = open_dbus_connection(address, enable_fds=True, auth_timeout=PATIENCE)
        self.connection.send_and_get_reply(message_bus.RequestName(NAME))
        self.bus, self.given, self.thread = bus, [], threading.Thread(target=self.serve)
        self.refuses, self.asked = (), []
        self.thread.start()

    def serve(self):
        while True:
            try:
                call = self.connection.receive()
            except OSError:
                return
            if call.header.fields.get(HeaderFields.member) != "Inhibit":
                continue
            self.asked.append(call.body[3])
            if call.body[3] in self.refuses:
                denied = "org.freedesktop.DBus.Error.AccessDenied"
                self.connection.send(new_error(call, denied, "s", ("Permission denied",)))
            else:
                ours, theirs = os.pipe()
                self.connection.send(new_method_return(call, "h", (theirs,)))
                os.close(theirs)
                self.given.append((f"{call.body[0]} {call.body[3]}", ours))

    def locks(self):
        """A lock lasts until its holder closes the pipe."""
        return sorted(lock for lock, fd in self.given if not select.select([fd], [], [], 0)[0])

    def announce(self, sleeps):
        self.connection.send(new_signal(MANAGER, "PrepareForSleep", "b", (sleeps,)))

    def close(self):
        self.bus.process.terminate()
        self.bus.finish(None)
        self.thread.join()
        self.connection.close()
        for _, fd in self.given:
            os.close(fd)
