"""Sweeps on a Ray cluster of two nodes, of which one is lost midway. Prints how each ended.

It runs as the first process of new namespaces: the network has only loopback, and every process
of Ray ends with it. Arguments: the project, an empty folder, Ray's folder, and those of the sweep.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # else it routes to a public host
NODE = {
    "node_ip_address": "127.0.0.1",
    "num_cpus": 1,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # else it may ask a cloud's metadata server
    "object_store_memory": 80 * 2**20,
    "include_dashboard": False,
}


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def main(project, empty, ray_folder, *arguments):
    assert os.getpid() == 1
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    assert not Path("/proc/net/route").read_text().splitlines()[1:]
    import ray._private.node
    from ray.cluster_utils import Cluster

    # Even with no dashboard and no statistics, this server would ask which cloud it is in.
    ray._private.node.Node.start_api_server = lambda *_, **__: None
    gate = Path(os.environ["GATE"])
    os.environ["RAY_TMPDIR"] = ray_folder
    cluster = Cluster()
    cluster.add_node(**NODE, no_monitor=True)
    second = cluster.add_node(**NODE)

    def sweep(out, **environment):
        """Only this process sees the project at its path."""
        command = [sys.executable, "-m", "uavsim.cli", "sweep", *arguments, "--out", out]
        script = 'mount --bind "$1" "$2" && cd "$2" && shift 2 && exec "$@"'
        return subprocess.Popen(
            [
                *("unshare", "--mount", "sh", "-c", script, "sh", project, empty),
                *(*command, "--ray", cluster.address),
            ],
            env=os.environ | {"RUSIM_HOME": f"{empty}/home"} | environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    process = sweep("other-version", PYTHONPATH=f"{empty}/packages:{os.getenv('PYTHONPATH', '')}")
    refused = process.communicate()[1], process.returncode
    process = sweep("on-ray")
    while len(waiting := list(gate.glob("[0-9]*"))) < 2 and process.poll() is None:
        time.sleep(0.05)
    actors = [parent_of(parent_of(path.name)) for path in waiting]
    nodes = [parent_of(actor) for actor in actors]
    for actor in actors:
        os.kill(actor, signal.SIGKILL)
    cluster.remove_node(second, allow_graceful=True)
    (gate / "open").touch()
    done = process.communicate()[1], process.returncode
    print(json.dumps({"refused": refused, "done": done, "nodes": len(set(nodes))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
