"""A real Ray cluster of two nodes, in a network namespace that has nothing but loopback.

Each node has one CPU and a TEACHBACK_HOME of its own. Run as a module, this file starts them.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.support.processes import REPOSITORY, kill, own_namespace, wait_for

PATIENCE = {  # for a busy machine
    "RAY_raylet_start_wait_time_s": "300",
    "RAY_worker_register_timeout_seconds": "300",
    "RAY_agent_register_timeout_ms": "300000",
    "RAY_enable_worker_prestart": "0",
    "RAY_health_check_timeout_ms": "60000",
}


@dataclass
class RayCluster:
    folder: Path  # Ray's logs, and the nodes' homes and temporary files
    process: psutil.Popen
    environment: dict[str, str]
    raylets: list[psutil.Process]

    def teachback(self, *arguments, **environment):
        """Starts the command beside the nodes."""
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        enter = ["nsenter", f"--target={self.process.pid}", *user, "--net"]
        return psutil.Popen(
            [*enter, sys.executable, "-m", "main", *map(str, arguments)],
            env=os.environ | self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )


@contextmanager
def ray_cluster():
    pytest.importorskip("ray", reason="needs the ray extra")
    unshare = own_namespace("--net")
    with tempfile.TemporaryDirectory(prefix="r", ignore_cleanup_errors=True) as name:  # short, as it holds sockets
        folder = Path(name)
        # Without this file the head asks cloud metadata services where it is, even with usage statistics off.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        shared = {"HOME": name, "TMPDIR": name, "RAY_TMPDIR": name, "PYTHONPATH": str(REPOSITORY)}
        shared |= {"RAY_AUTH_MODE": "token"} | PATIENCE
        quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # the second: loopback only
        script = 'ip link set lo up && exec "$0" -m tests.support.ray_cluster'
        with (folder / "start.log").open("w") as log:
            process = psutil.Popen(
                [*unshare, "sh", "-c", script, sys.executable],
                env=os.environ | shared | quiet,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )
        try:
            wait_for(lambda: (folder / "ready").exists() or process.poll() is not None)
            assert process.poll() is None, (folder / "start.log").read_text()
            address, raylets = json.loads((folder / "ready").read_text())
            yield RayCluster(folder, process, shared | {"RAY_ADDRESS": address}, list(map(psutil.Process, raylets)))
        finally:
            if process.poll() is None:
                kill(process, *process.children(recursive=True))


def _serve(folder):
    from ray._private.node import Node
    from ray._raylet import DASHBOARD_AGENT_LISTEN_PORT_NAME, persist_port
    from ray.cluster_utils import Cluster

    def start_raylet(node, *arguments, start=Node.start_raylet, **options):
        # A raylet dies unless it hears within 15 s that its node serves no dashboard, which a busy machine misses.
        persist_port(node.get_session_dir_path(), node.node_id, DASHBOARD_AGENT_LISTEN_PORT_NAME, -1)
        start(node, *arguments, **options)

    Node.start_raylet = start_raylet
    cluster, raylets = Cluster(), []
    lean = {"include_dashboard": False, "include_log_monitor": False, "no_monitor": True}
    for name, port in (("first", 7100), ("second", 7200)):
        os.environ["TEACHBACK_HOME"] = str(folder / name)
        # A node waits only seconds for agents that choose their own ports. In this namespace all are free.
        agents = ("metrics_agent", "metrics_export", "runtime_env_agent")
        ports = {f"{agent}_port": port + number for number, agent in enumerate(agents)}
        node = cluster.add_node(node_ip_address="127.0.0.1", **ports, **lean)
        raylets.append(node.all_processes["raylet"][0].process.pid)
    (folder / "nearly").write_text(json.dumps([cluster.address, raylets]))
    (folder / "nearly").rename(folder / "ready")
    sys.stdin.read()  # until the test ends, however it does


if __name__ == "__main__":
    _serve(Path.home())
