"""sshd on the model lab's hosts, for the laptop to reach with FLAGS."""

from pathlib import Path

from harness import until

FLAGS = "-F none -i user -oBatchMode=yes -oUserKnownHostsFile=known"
START_LIMIT = 300


def start(lab, hosts):
    for key in "host", "user":
        lab.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    (lab.work / "known").write_text(f"* {(lab.work / 'host.pub').read_text()}")
    Path("/run/sshd").mkdir(0o755)
    for host in hosts:
        settings = lab.work / f"{host.port}.conf"
        settings.write_text(
            f"ListenAddress {host.address}\nHostKey {lab.work}/host\nPidFile none\n"
            f"AuthorizedKeysFile {lab.work}/user.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
            "PasswordAuthentication no\nSubsystem sftp internal-sftp\n"
        )
        sshd = lab.spawn("/usr/sbin/sshd", "-De", "-f", settings, prefix=host.prefix)
        until(lambda sshd=sshd: "listening" in sshd.err, "sshd", START_LIMIT)
