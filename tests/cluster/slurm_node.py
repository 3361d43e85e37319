"""A real SLURM on 127.0.0.1, with stand-in GPUs, that lasts as long as the tests do.

Snakemake's executor drops SLURM_CONF, so the configuration has to lie in /etc/slurm.
"""

import os
import shutil
import socket
import stat
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

MARK = "# Written by shortmt's `make test-cluster`, which also removes it."
ETC, HOME = Path("/etc/slurm"), Path("/var/tmp/shortmt-test-cluster")
FETCHED = Path("/run/slurm/conf/slurm.conf")  # Where a node keeps what its controller hands it.
# Every daemon and job inherits this, which is how the ones that a killed run left are found.
TAG = "SHORTMT_TEST_CLUSTER"
NODES, GPUS = ("node1", "node2"), 8


class Refused(Exception):
    pass


def refuse_a_strangers_slurm(etc=ETC, fetched=FETCHED):
    for variable in ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JOB_ID"):
        if os.environ.get(variable):
            raise Refused(f"{variable} is set, so another SLURM is in use here.")
    for file in (etc / "slurm.conf", etc / "gres.conf", fetched):
        if os.path.lexists(file) and not _ours(file):
            raise Refused(f"{file} belongs to another SLURM.")
    for process in psutil.process_iter(["name", "status"]):
        running = process.info["status"] != psutil.STATUS_ZOMBIE
        if running and process.info["name"] in ("slurmctld", "slurmd") and not _tagged(process):
            raise Refused(f"another SLURM's {process.info['name']} is running.")


def _ours(file):
    return file.is_file() and file.read_text().startswith(MARK)


def _tagged(process, home=HOME):
    try:
        return process.environ().get(TAG) == str(home) and process.pid != os.getpid()
    except psutil.Error:
        return False


def clear_up(etc=ETC, home=HOME):
    """Remove all that a run started, whether it ended or was killed."""
    while left := [process for process in psutil.process_iter() if _tagged(process, home)]:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.1)
    for mounted in psutil.disk_partitions(all=True):
        if Path(mounted.mountpoint).is_relative_to(home):
            subprocess.run(["umount", "--lazy", mounted.mountpoint], check=True)
    for file in (etc / "slurm.conf", etc / "gres.conf"):
        if _ours(file):
            file.unlink()
    shutil.rmtree(home, ignore_errors=True)


def _install():
    if not (shutil.which("slurmctld") and shutil.which("munged")):
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        packages = ["--no-install-recommends", "slurm-wlm", "munge"]
        subprocess.run(["apt-get", "install", "-y", "-qq", *packages], check=True, env=quiet)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _configure():
    host = socket.gethostname().partition(".")[0]
    for name in ("state", *NODES):
        (HOME / name).mkdir(parents=True)
    devices = []
    for node in NODES:
        for number in range(GPUS):
            os.mknod(HOME / node / f"gpu{number}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        devices.append(
            f"NodeName={node} Name=gpu Type=standin File={HOME}/{node}/gpu[0-{GPUS - 1}]"
        )
    (HOME / "key").touch(0o600)
    (HOME / "key").write_bytes(os.urandom(128))
    settings = f"""
        ClusterName=shortmt-test
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={_free_port()}
        CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
        SlurmdParameters=config_overrides
        # A requeued job waits for its credential to expire, which by default takes two minutes.
        AuthInfo=socket={HOME}/munge.socket,cred_expire=5
        SchedulerParameters=batch_sched_delay=0,sched_interval=1
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        MpiDefault=none
        MailProg=/bin/true
        SelectType=select/cons_tres
        SelectTypeParameters=CR_Core_Memory
        GresTypes=gpu
        ReturnToService=2
        StateSaveLocation={HOME}/state
        SlurmdSpoolDir={HOME}/%n
        SlurmctldPidFile={HOME}/slurmctld.pid
        SlurmdPidFile={HOME}/%n.pid
        SlurmctldLogFile={HOME}/slurmctld.log
        SlurmdLogFile={HOME}/%n.log
        MinJobAge=3600
    """
    lines = [line.strip() for line in settings.strip().splitlines()]
    lines += [
        f"NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 Port={_free_port()} CPUs=64 "
        f"RealMemory=256000 Gres=gpu:standin:{GPUS}"
        for node in NODES
    ]
    lines += ["PartitionName=cpu Nodes=ALL Default=YES MaxTime=2-0", "PartitionName=gpu Nodes=ALL"]
    ETC.mkdir(exist_ok=True)
    (ETC / "slurm.conf").write_text("\n".join([MARK, *lines, ""]))
    (ETC / "gres.conf").write_text("\n".join([MARK, *devices, ""]))


def _start():
    files = {"socket": "munge.socket", "key-file": "key", "pid-file": "munge.pid"}
    files |= {"log-file": "munge.log", "seed-file": "munge.seed"}
    munge = ["munged", "--force", *(f"--{key}={HOME / name}" for key, name in files.items())]
    for command in (munge, ["slurmctld", "-c"], *(["slurmd", "-N", node] for node in NODES)):
        subprocess.run(command, check=True, timeout=60)
    for _ in range(300):
        states = subprocess.run(["sinfo", "-hN", "-o%T"], capture_output=True, text=True).stdout
        if set(states.split()) == {"idle"}:
            return
        time.sleep(0.2)
    raise RuntimeError(f"SLURM did not start:\n{(HOME / 'slurmctld.log').read_text()}")


@contextmanager
def running():
    refuse_a_strangers_slurm()
    if os.geteuid() != 0:
        raise Refused("SLURM's daemons need root.")
    try:
        lock = FileLock("/run/shortmt-test-cluster.lock").acquire(blocking=False)
    except Timeout:
        raise Refused("another `make test-cluster` is running.") from None
    with lock:
        clear_up()
        _install()
        os.environ[TAG] = str(HOME)
        try:
            _configure()
            _start()
            yield HOME
        finally:
            del os.environ[TAG]
            clear_up()
