"""A stand-in mail server on loopback. As a program: mail_server.py PORT FILE appends what comes."""

import socketserver
import sys


class Session(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 stand-in\r\n")
        envelope = b""
        for line in self.rfile:
            if line.startswith(b"RCPT"):
                envelope += line
            if line.startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                message = b"".join(iter(lambda: self.rfile.readline() or b".\r\n", b".\r\n"))
                with open(sys.argv[2], "ab") as mailbox:
                    mailbox.write(envelope + message)
            self.wfile.write(b"221 bye\r\n" if line.startswith(b"QUIT") else b"250 ok\r\n")


if __name__ == "__main__":
    with socketserver.TCPServer(("127.0.0.1", int(sys.argv[1])), Session) as server:
        print("listening", flush=True)
        server.serve_forever()
