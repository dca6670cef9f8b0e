# SPDX-License-Identifier: GPL-2.0
"""The image under crun on two nodes, driven by curl alone."""

import functools
import hashlib
import json
import shutil
import tarfile
import uuid

import yaml

from harness import equal, metrics
from harness.jobs import paced
from harness.service import TOKEN, Client, add_credentials, configure, wait_log
from lab import NQN, MiB, controllers, digest, host, ram_drive, wait_for
from selftests.job.faults import SETUP

__all__ = ["SETUP"]

USUAL_KERNELS = ["6.12"]
CRUN = "crun --root /tmp/crun --cgroup-manager=disabled"
# Those of service.rst.
CAPABILITIES = [f"CAP_{name}" for name in (
    "SYS_ADMIN", "NET_ADMIN", "SYS_MODULE", "SYSLOG", "DAC_OVERRIDE", "FOWNER", "CHOWN", "SETUID",
    "SETGID")]


def manifest(name):
    return list(yaml.safe_load_all((host.ROOT / "tools/packaging/kubernetes" / name).read_text()))


@functools.cache
def unpacked():
    """The image's name, its configuration, and its layer's path in a guest."""
    with host.locked(host.BUILD / "lab/lock"), \
            tarfile.open(host.run("make", "-s", "image").strip()) as archive:
        def blob(descriptor):
            name = descriptor["digest"].removeprefix("sha256:")
            data = archive.extractfile(f"./blobs/sha256/{name}").read()
            equal((hashlib.sha256(data).hexdigest(), len(data)), (name, descriptor["size"]))
            return data

        entry, = json.load(archive.extractfile("./index.json"))["manifests"]
        image = json.loads(blob(entry))
        config, layer = json.loads(blob(image["config"])), blob(*image["layers"])
    directory = host.SHARE / "image"
    shutil.rmtree(directory, ignore_errors=True)
    root = directory / str(uuid.uuid4())
    root.mkdir(parents=True)
    (directory / "layer.gz").write_bytes(layer)
    host.run("gunzip", directory / "layer.gz")
    equal(config["rootfs"]["diff_ids"],
          ["sha256:" + hashlib.sha256((directory / "layer").read_bytes()).hexdigest()])
    host.run("tar", "-xf", directory / "layer", "-C", root)
    return (entry["annotations"]["org.opencontainers.image.ref.name"], config["config"],
            f"/lab/share/image/{root.name}")


def bundle(node):
    """With the mounts of the DaemonSet."""
    name, config, root = unpacked()
    pod = manifest("daemonset.yaml")[-1]["spec"]["template"]["spec"]
    equal({pod["containers"][0]["image"],
           manifest("fetch-job.yaml")[0]["spec"]["template"]["spec"]["containers"][0]["image"]},
          {name})
    paths = [mount["mountPath"] for mount in pod["containers"][0]["volumeMounts"]]
    node.run(f"mkdir -p bundle {' '.join(paths)}; cp -a {root} bundle/rootfs\n"
             "mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup\n"
             "cat >bundle/config.json", stdin=json.dumps({
                 "ociVersion": "1.0.2", "root": {"path": "rootfs"},
                 "process": {"args": config["Entrypoint"] + config["Cmd"], "env": config["Env"],
                             "cwd": "/", "user": {"uid": 0, "gid": 0},
                             "capabilities": dict.fromkeys(("bounding", "effective", "permitted"),
                                                           CAPABILITIES)},
                 # The lab's stock modules are behind a symlink.
                 "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                            *({"destination": path, "type": "bind", "source": path,
                               "options": ["rbind"]} for path in (*paths, "/lab/modules"))],
                 "linux": {"namespaces": [{"type": "mount"}, {"type": "ipc"}]}}))


def run(node, name="nvwan"):
    wait_log(node.start(f"{CRUN} run --no-pivot --no-new-keyring -b bundle {name}"), "serving")


def test_curl_alone_moves_a_drive_between_two_containers(lab):
    near, far, size = lab.near, lab.far, 16 * MiB
    drive, apis = ram_drive(far, size), []
    for node in (near, far):
        configure(node, f"[service]\nlisten = {node.addr}:8420\n{add_credentials(node)}"
                  "allow-directory = /data\nallow-device = /dev/loop*")
        bundle(node)
        far.run(f"cat >{node.name}.pem", stdin=node.read("/etc/nvwan/certificate"))
        apis.append(Client(far, f"--cacert {node.name}.pem -H 'Authorization: Bearer {TOKEN}' "
                           f"https://{node.name}:8420"))
    to_near, to_far = apis
    run(near)
    run(far)
    lab.link.set(rtt_ms=10)
    Client(far, "--cacert near.pem https://near:8420").call("GET", "/metrics", status=401)
    assert far.run("curl -sS http://near:8420/healthz", check=False).status

    to_far.call("POST", "/v1/exports", {"nqn": NQN, "device": drive, "read_only": True,
                                        "address": far.addr, "allow": near.hostnqn,
                                        "trusted_network": True})
    source, = to_near.call("POST", "/v1/connections",
                           {"nqn": NQN, "address": far.addr, "lanes": 1})["devices"]
    equal(to_near.call("GET", "/v1/connections")["connections"][0]["devices"], [source["path"]])
    number = to_near.call("POST", "/v1/jobs", {
        "source": source["path"], "destination": "/data/image", "verify": True,
        "max_rate": paced(16_000_000).split()[1]})["job"]["id"]

    wait_for(lambda: to_near.job(number)["copied_bytes"], "the copy to begin")
    lanes = controllers(near)
    near.run(f"{CRUN} kill nvwan KILL")
    running, = near.run("nvwan -j job show").json()["jobs"]
    equal((running["state"], running["unsupervised"]), ("running", False))
    run(near, "again")
    job = to_near.ended(number)
    equal((job["state"], job["verified_bytes"], job["resumed_bytes"], controllers(near)),
          ("done", size, 0, lanes))
    equal(digest(near, "/data/image"), digest(far, drive))
    for api, role in ((to_near, "host"), (to_far, "target")):
        status, text = api.ask("GET", "/metrics")
        equal(status, 200)
        samples = metrics.checked(text)
        assert metrics.total(samples, f"nvwan_{role}_bytes_total", op="read") >= 2 * size
    near.run("rm /data/image")
