# SPDX-License-Identifier: GPL-2.0
"""The HTTP API: what it does, and what it refuses."""

import json
import re

import yaml

from harness import equal, fails
from harness.datasets import URL, identical
from harness.jobs import paced, wait_bytes
from harness.service import TOKEN, Client, reload, serve, wait_log
from lab import NQN, MiB, host, ram_drive, wait_for

FENCE = "[service]\nallow-directory = /tmp/data\n"


def test_a_job_from_start_to_end(lab):
    near, api = lab.near, Client(lab.near)
    near.run(f"mkdir -p data/tree; cd data/tree; lab-random {8 * MiB} 1 | split -b 1000000")
    service = serve(near, FENCE)
    export = {"nqn": NQN, "directory": "/tmp/data/tree", "address": "127.0.0.1", "allow_any": True}
    api.call("POST", "/v1/exports", export)
    near.run("lab-random 1000000 2 >data/tree/xaa")
    refreshed = api.call("POST", f"/v1/exports/{NQN}/refresh")["exports"][0]
    equal(refreshed["namespaces"][0]["generation"], 2)
    fetch = {"kind": "fetch", "source": URL.replace("far", "127.0.0.1"), "label": "-j",
             "destination": "/tmp/data/out", "max_rate": paced(8_000_000).split()[1]}

    first = api.call("POST", "/v1/jobs", fetch)["job"]["id"]
    for verb, state in (("pause", "paused"), ("resume", "running"), ("cancel", "cancelled")):
        equal(api.call("POST", f"/v1/jobs/{first}/{verb}")["jobs"][0]["state"], state)
    near.run(f"nvwan job wait {first}", check=False)
    equal(near.glob("/var/lib/nvwan/jobs/*"), [])

    # As at a shutdown, the supervisor gets a signal after the service has gone.
    second = api.call("POST", "/v1/jobs", fetch)["job"]["id"]
    service.kill()
    wait_bytes(near, "copied", 1)
    fails(near, f"pkill -f -- --detac[h]; nvwan job wait {second}", "cancelled")
    wait_log(serve(near), "fetch to /tmp/data/out: resumed")
    job = api.ended(second + 1)
    equal((job["state"], job["label"]), ("done", "-j"))
    identical(lab, "data/out", "data/tree")
    api.call("DELETE", f"/v1/exports/{NQN}")
    equal(api.call("GET", "/v1/exports")["exports"], [])
    api.call("DELETE", f"/v1/exports/{NQN}", status=404)


def test_a_job_is_resumed_only_once_the_kernel_has_ended_it(lab):
    near, api = lab.near, Client(lab.near)
    drive = ram_drive(near, MiB)
    near.run("mkdir data")
    service = serve(near, f"{FENCE}allow-device = {drive}")
    job = api.call("POST", "/v1/jobs", {"source": drive, "destination": "/tmp/data/out",
                                        "max_rate": paced(1_000_000).split()[1]})["job"]["id"]
    near.run("pkill -9 -f -- --detac[h]")
    wait_log(service, ": resumed")
    equal(api.ended(job + 1)["state"], "done")
    near.run(f"cmp {drive} data/out; nvwan job wait {job + 1}")
    killed, resumed = near.run("nvwan -j log").json()["transfers"]
    assert "its supervisor was killed" in killed["error"], killed
    equal(resumed["result"], "done")


def test_a_cancel_holds_on_a_full_disk(lab):
    near, api = lab.near, Client(lab.near)
    near.run(f"""mkdir -p data /var/lib/nvwan/jobs; lab-random {8 * MiB} 1 >data/in
        mount -t tmpfs -o size=64k none /var/lib/nvwan/jobs""")
    try:
        serve(near, FENCE)
        job = api.call("POST", "/v1/jobs", {"source": "/tmp/data/in", "max_rate": "1M",
                                            "destination": "/tmp/data/out"})["job"]["id"]
        wait_bytes(near, "copied", 1)
        fails(near, "cat /dev/zero >/var/lib/nvwan/jobs/filler", "No space")
        api.call("POST", f"/v1/jobs/{job}/cancel")
        fails(near, f"nvwan job wait {job}", "cancelled")
        equal(near.glob("/var/lib/nvwan/jobs/*"), ["/var/lib/nvwan/jobs/filler"])
    finally:
        near.run("umount -l /var/lib/nvwan/jobs")


def test_clients_reach_only_what_is_allowed(lab):
    near, api = lab.near, Client(lab.near)
    allowed, other = ram_drive(near, MiB), ram_drive(near, MiB, seed=2)
    near.run(f"""mkdir data data-too; echo in >data/in; echo out >data-too/file
        ln -s ../data-too data/link; ln -s ../data-too/new data/dangling; cp -a {other} data/node
        nvwan export add {other} -n nqn.hand -a near --allow nqn.host --trusted-network""")
    serve(near, f"{FENCE}allow-device = {allowed}\n[profile]\nname = filed")
    for path in ("/tmp/data-too/file", "/tmp/data/../data-too/file", "/tmp/data/link/file",
                 "/tmp/data/link/new", "/tmp/absent/new", other, "/tmp/data/node"):
        api.refused("/v1/jobs", {"source": "/tmp/data/in", "destination": path}, 403, path)
    api.refused("/v1/jobs", {"source": "/etc/passwd", "destination": "/tmp/data/x"}, 403, "source")
    api.refused("/v1/jobs", {"source": "data/in", "destination": allowed}, 400, "absolute")
    api.refused("/v1/jobs", {"source": "/tmp/data/in", "destination": "/tmp/data/dangling"}, 403,
                "symbolic links")
    export = {"nqn": "nqn.x", "address": "near", "allow_any": True}
    api.refused("/v1/exports", export | {"directory": "/tmp"}, 403, "/tmp")
    api.refused("/v1/exports", export | {"device": [allowed, other]}, 403, other)
    api.refused("/v1/exports", export | {"device": allowed, "dhchap_secret": "/tmp/data/in"}, 403,
                "dhchap_secret")
    api.refused("/v1/exports", export | {"device": allowed, "nqn": "nqn.hand"}, 409, "left alone")
    api.refused("/v1/connections", {"nqn": "nqn.x", "address": "far"}, 502, "")
    api.call("DELETE", "/v1/exports/nqn.hand", status=404)
    api.call("DELETE", "/v1/profiles/filed", status=409)
    equal([kept["name"] for kept in api.settled()["kept"]], ["filed"])
    equal(near.out("ls data-too; cat data-too/file").split(), ["file", "out"])

    # What the service runs once it has checked a path, if a symlink then appears in it.
    for command in ("copy /tmp/data/link/file /tmp/data/x", "copy /tmp/data/in /tmp/data/link/x",
                    "export add /tmp/data/link -n nqn.x -a near --allow-any"):
        fails(near, f"NVWAN_RESOLVED=1 nvwan {command}", "symbolic links")


def test_what_passed_into_other_hands_is_left_alone(lab):
    near, api = lab.near, Client(lab.near)
    drive = ram_drive(near, MiB)
    near.run(f"mkdir data; lab-random {4 * MiB} 1 >data/in")
    service = serve(near, FENCE)
    api.call("POST", "/v1/exports", {"nqn": "nqn.x", "directory": "/tmp/data", "address": "near",
                                     "allow": "nqn.client", "trusted_network": True})
    job = api.call("POST", "/v1/jobs", {"source": "/tmp/data/in", "destination": "/tmp/data/out",
                                        "max_rate": "1M"})["job"]["id"]
    service.kill()
    near.run(f"""pkill -9 -f -- --detac[h]; nvwan job cancel {job}; nvwan export del -n nqn.x
        nvwan export add {drive} -n nqn.x -a near --allow nqn.host --trusted-network
        sed -i 's/"boot_id":"/&an earlier /' /var/lib/nvwan/service/state.json
        nvwan log""")
    equal(near.glob("/var/lib/nvwan/jobs/*"), [])
    wait_log(serve(near), "export nqn.x: it was not made by the service")
    api.call("DELETE", "/v1/exports/nqn.x")
    equal(api.call("GET", "/v1/exports")["exports"][0]["allow"], ["nqn.host"])


def test_bad_requests_and_tokens_are_refused(lab):
    near, url = lab.near, "http://127.0.0.1:8420"
    near.run(f"umask 077; echo {TOKEN} >token")
    config = "[service]\nlisten = 127.0.0.1:8420\ntoken-file = /tmp/token"
    service = serve(near, config)
    equal(near.out("stat -c %a /run/nvwan/api.sock"), "600")
    api = Client(near, f"-H 'Authorization: Bearer {TOKEN}' {url}")
    for offered in ("", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN * 2}", f"Basic {TOKEN}"):
        Client(near, f"-H 'Authorization: {offered}' {url}").refused(
            "/v1/profiles", {"name": "p"}, 401, "token")
    for body, words in (("", "not JSON"), ('{"name": "p"', "not JSON"), ("[]", "not a JSON object"),
                        ('{"name": "p"} {}', "not JSON"), ("[" * 5000, "not JSON"),
                        (b'{"name": "\xff"}', "not JSON"), ('{"name": "p\\u0000q"}', "NUL"),
                        ('{"name": null}', "a string"), ('{"name": "p", "off": 1}', "true or"),
                        ('{"name": ["p", "q"]}', "only once"), ("{}", "has no name"),
                        ('{"name": "p", "rtt": 22}', "ambiguous")):
        status, text = api.ask("POST", "/v1/profiles", body)
        assert status == 400 and words in json.loads(text)["error"]["message"], (body, text)
    large = json.dumps({"name": "p"}).ljust(65537)
    equal(api.ask("POST", "/v1/profiles", large, "-H 'Expect: 100-continue'")[0], 413)
    equal(api.ask("POST", "/v1/profiles", large, "-H 'Transfer-Encoding: chunked'")[0], 413)
    equal(api.ask("GET", "/healthz", None, f"-H 'Large: {'x' * 20000}'")[0], 431)
    api.call("PUT", "/v1/profiles", status=405)
    api.call("GET", "/v1/nothing", status=404)
    api.call("GET", "/v1/jobs/--help", status=400)
    equal(api.call("GET", "/v1/profiles")["profiles"], [])
    equal(api.ask("POST", "/v1/profiles", large[:-1])[0], 200)

    idle = near.start("exec bash -c 'for n in {1..16}; do exec {fd}<>/dev/tcp/127.0.0.1/8420; "
                      "done; echo open; sleep 600'")
    wait_for(lambda: idle.result.stdout, "idle clients")
    assert near.run(f"curl -sS {url}/healthz", check=False).status
    Client(near).call("GET", "/healthz")
    idle.kill()
    near.run(f"echo new-{TOKEN} >token")
    reload(near, service, config)
    api.call("GET", "/healthz", status=401)


def test_the_openapi_file_has_every_route_and_key(lab):
    spec = yaml.safe_load((host.ROOT / "Documentation/openapi.yaml").read_text())
    source = (host.ROOT / "tools/nvwan/serve/api.c").read_text()
    equal({(method.upper(), re.sub(r"{\w+}", "*", path)) for path, item in spec["paths"].items()
           for method in item if method != "parameters"},
          set(re.findall(r'{ "([A-Z]+)", "(/.*?)",', source)))

    def keys(schema):
        schema = spec["components"]["schemas"][schema["$ref"].split("/")[-1]] \
            if "$ref" in schema else schema
        found = dict(schema.get("properties", {}))
        for part in schema.get("allOf", ()):
            found |= keys(part)
        return found

    # With every documented key, the first complaint is about the one that follows them.
    api = Client(lab.near)
    serve(lab.near, "")
    for name, path in (("Profile", "profiles"), ("Export", "exports"), ("Copy", "jobs"),
                       ("Connection", "connections"), ("Fetch", "jobs")):
        body = {key: True if value.get("type") == "boolean" else value.get("enum", ["x"])[0]
                for key, value in keys({"$ref": name}).items()}
        api.refused(f"/v1/{path}", body | {"devices": "x"}, 400, "unknown key 'devices'")
    for path, key in (("paths", "paths"), ("connections", "connections"), ("jobs", "jobs")):
        equal(api.call("GET", f"/v1/{path}")[key], [])


def test_a_client_has_only_its_own_rights(lab):
    """User 1001 is in the socket's group, and the token stands for nobody."""
    near = lab.near
    near.run(f"""mkdir -p data/tree data/mine data/theirs; echo 1 >data/tree/file
        echo 2 >data/theirs/kept; echo 3 >data/private; chmod 600 data/private
        chown 1001 data/mine; chown -R 1002 data/theirs data/private; echo {TOKEN} >token""")
    serve(near, f"{FENCE}socket-group = disk\nlisten = 127.0.0.1:8420\ntoken-file = /tmp/token")
    root, user = Client(near), Client(near, before="setpriv --reuid 1001 --regid 6 --clear-groups")
    remote = Client(near, f"-H 'Authorization: Bearer {TOKEN}' http://127.0.0.1:8420")
    export = {"nqn": NQN, "directory": "/tmp/data/tree", "address": "127.0.0.1", "allow_any": True}
    user.call("POST", "/v1/exports", export)
    remote.call("DELETE", f"/v1/exports/{NQN}", status=403)
    fetch = {"kind": "fetch", "source": URL.replace("far", "127.0.0.1"), "delete": True}
    for client in (user, remote):
        client.refused("/v1/jobs", fetch | {"destination": "/tmp/data/theirs"}, 403, "denied")
        client.refused("/v1/jobs", {"source": "/tmp/data/private",
                                    "destination": "/tmp/data/mine/stolen"}, 403, "denied")
    user.refused("/v1/jobs", fetch | {"destination": "/tmp/data/mine", "user": "1002"}, 403,
                 "only root")
    number = user.call("POST", "/v1/jobs", fetch | {"destination": "/tmp/data/mine"})["job"]["id"]
    equal((user.ended(number)["state"], root.job(number)["state"]), ("done", "done"))
    remote.call("GET", f"/v1/jobs/{number}", status=404)
    equal(near.out("cd data; stat -c %n:%u mine/* theirs/*").split(),
          ["mine/file:1001", "theirs/kept:1002"])
