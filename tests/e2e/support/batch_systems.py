"""Real one-node batch systems, for the namespace that tests/batch/isolate makes."""

import re
import shutil
import socket
from pathlib import Path

import psutil
from harness import BUILD, until

CPUS = 2
UNPACKED = BUILD / "batch"

# Slurm at its quickest: no accounting and no delays. With an Epilog it refills a core at once.
# linuxproc signals every process of a cancelled job, as the usual cgroup tracking does.
SLURM_CONF = """ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldDebug=error
SlurmdDebug=error
MailProg=/bin/true
Epilog=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs={cpus} RealMemory=2048
PartitionName=all Nodes=localhost Default=YES State=UP
"""


def assert_isolated():
    interfaces = [name for name, state in psutil.net_if_stats().items() if state.isup]
    assert interfaces == ["lo"] and socket.gethostname() == "localhost", "use 'make test-batch'"


def start_slurm(lab):
    assert_isolated()
    folder = lab.folder("slurm")
    lab.env["SLURM_CONF"] = str(folder / "slurm.conf")
    (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder, cpus=CPUS))
    # Otherwise slurmd asks systemd for a cgroup.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    lab.folder("slurm/spool")
    lab.run("mungekey", "--create", "--keyfile", folder / "munge.key")
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    lab.spawn("munged", "-F", f"--socket={folder}/munge.socket", "--origin=127.0.0.1", *files)
    until((folder / "munge.socket").exists, "munged")
    lab.spawn("slurmctld", "-D")
    until(lambda: "UP" in lab.run("scontrol", "ping", status=None).out, "slurmctld")
    lab.spawn("slurmd", "-D", "-N", "localhost")
    until(lambda: lab.run("sinfo", "-h", "-o", "%t").out == "idle\n", "slurmd")


def start_torque(lab):
    """Torque's commands, in front of Slurm."""
    start_slurm(lab)
    folder = shutil.copytree(UNPACKED / "slurm/usr/bin", lab.root / "torque")
    (folder / "sbatch").symlink_to(shutil.which("sbatch"))
    lab.env["PATH"] = f"{folder}:{lab.env['PATH']}"


def settings(text, **changes):
    for name, value in changes.items():
        text, count = re.subn(rf"(?m)^{name}\s.*", f"{name} {value}", text)
        assert count == 1, name
    return text


def start_sge(lab):
    assert_isolated()
    # Its programs look for each other where the packages would have put them.
    programs = Path("/usr/lib/gridengine")
    if not programs.exists():
        layers = f"lowerdir={UNPACKED}/gridengine/usr/lib:/usr/lib"
        lab.run("mount", "-t", "overlay", "-o", layers, "overlay", "/usr/lib")
    shared = UNPACKED / "gridengine/usr/share/gridengine"
    resources = shared / "util/resources"
    root, common = lab.folder("sge"), lab.folder("sge/default/common")
    architecture = lab.run(shared / "util/arch").out.strip()
    for kind in "bin", "lib", "utilbin":
        (lab.folder(f"sge/{kind}") / architecture).symlink_to(programs)
    lab.env |= {
        "PATH": f"{lab.env['PATH']}:{programs}",
        "LD_LIBRARY_PATH": str(programs),
        "SGE_ROOT": str(root),
        "SGE_CELL": "default",
        "SGE_QMASTER_PORT": str(lab.port()),
        "SGE_EXECD_PORT": str(lab.port()),
    }

    def draft(text, path=root / "draft", **changes):
        path.write_text(settings(text, **changes))
        return path

    spool = lab.folder("sge/spool")
    (common / "act_qmaster").write_text("localhost\n")
    draft(
        (shared / "default-bootstrap").read_text(),
        common / "bootstrap",
        admin_user="none",
        spooling_params=spool,
        binary_path=root / "bin",
        qmaster_spool_dir=lab.folder("sge/qmaster"),
    )
    lab.run("spoolinit", "berkeleydb", "libspoolb", spool, "init")
    configuration = draft(
        (shared / "default-configuration").read_text(),
        execd_spool_dir=lab.folder("sge/execd"),
        mailer="/bin/true",
        min_uid=0,
        min_gid=0,
        load_report_time="00:00:02",
    )
    lab.run("spooldefaults.bin", "configuration", configuration)
    lab.run("spooldefaults.bin", "complexes", resources / "centry")
    lab.run("spooldefaults.bin", "usersets", resources / "usersets")
    lab.run("spooldefaults.bin", "managers", "root")
    lab.spawn("sge_qmaster", env={"SGE_ND": 1})
    until(lambda: lab.run("qconf", "-sh", status=None).status == 0, "sge_qmaster")
    lab.run("qconf", "-as", "localhost")
    lab.run("qconf", "-Ap", resources / "pe/smp")
    lab.run("qconf", "-Msconf", draft(lab.run("qconf", "-ssconf").out, schedule_interval="0:0:1"))
    queue = draft(
        lab.run("qconf", "-sq").out,
        qname="all.q",
        hostlist="localhost",
        slots=CPUS,
        pe_list="smp",
        load_thresholds="NONE",
    )
    lab.run("qconf", "-Aq", queue)
    lab.spawn("sge_execd", env={"SGE_ND": 1})
    until(lambda: architecture in lab.run("qstat", "-f").out, "sge_execd")
