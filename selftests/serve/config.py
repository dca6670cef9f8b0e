# SPDX-License-Identifier: GPL-2.0
"""The service's file: as people type it, and with mistakes."""

from harness import equal, fails
from harness.service import CONFIG, TOKEN, configure
from lab import host

USUAL_KERNELS = ["6.12"]
PLAIN = """[export]
nqn = nqn.x
directory = /tmp/run #7
address = 192.0.2.1
allow-any = yes
read-only = no
[export]
nqn = nqn.y
device = /dev/null
address = near
allow = nqn.a
allow = nqn.b
[profile]
name = p
max-rate = 10 Gbps
"""
EXPORT = "[export]\nnqn = nqn.x\ndevice = /dev/null\naddress = near\n"


def commands(node, text):
    configure(node, text)
    return [section["command"] for section in node.run("nvwan -j serve --check").json()["sections"]]


def test_files_as_people_type_them_mean_the_same(lab):
    expected = [
        ["export", "add", "--nqn=nqn.x", "--traddr=192.0.2.1", "--allow-any", "--", "/tmp/run #7"],
        ["export", "add", "--nqn=nqn.y", "--traddr=near", "--allow=nqn.a", "--allow=nqn.b", "--",
         "/dev/null"],
        ["profile", "set", "--max-rate=10 Gbps", "--", "p"]]
    for text in (
            PLAIN, "\ufeff" + PLAIN.replace("\n", "\r\n"), PLAIN.rstrip(),
            PLAIN.replace("[export]", "[ Export ]").replace("allow-any = yes", "ALLOW_ANY=True"),
            PLAIN.replace("\n", " \t\n\n  ").replace(" = ", "\t =  "),
            "; first\n" + PLAIN.replace("\n", "  # a remark\n# and a line of it\n"),
            PLAIN.replace("/tmp/run #7", '"/tmp/run #7" ; quoted').replace("address", "traddr")):
        equal(commands(lab.near, text), expected)
    equal(commands(lab.near, ""), [])
    equal(len(commands(lab.near, (host.ROOT / "tools/packaging/nvwan.conf").read_text())), 4)


def test_an_error_gives_its_line_and_changes_nothing(lab):
    near = lab.near
    near.run(f"echo {TOKEN} >token; echo short >short")
    for text, line, cause in (
            ("nqn = x", 1, "in no .section"),
            ("\n[exprot]", 2, "unknown section .exprot"),
            ("[export", 1, "NAME. alone"),
            (EXPORT + "allow-any", 5, "expected KEY = VALUE"),
            (EXPORT + "alow = x", 5, "unknown key 'alow'"),
            (EXPORT + "allow-any = maybe", 5, "yes or no"),
            (EXPORT + "allow = a,b", 5, "allow"),
            (EXPORT + "NQN = nqn.y", 5, "only once"),
            (EXPORT + "user =", 5, "no value"),
            (EXPORT + "user = 'root", 5, "must end with it"),
            (EXPORT + "directory = data", 5, "absolute"),
            (EXPORT + "port = 70000\nallow-any = yes", 5, "out of range"),
            (EXPORT + "\n[profile]\nname = p", 1, "who may connect"),
            ("[connection]\nnqn = nqn.x", 1, "has no address"),
            ("[profile]\nname = p\n\nrtt = 22\nrate = 1G", 4, "ambiguous"),
            ("[profile]\nname = p\n[profile]\nname = p", 3, "already on line 1"),
            ("[profile]\nname = " + "p" * 9000, 2, "at most 8192 bytes"),
            ("[profile]\rname = p\r", 1, "CR alone"),
            ("[profile]".encode("utf-16"), 1, "UTF-8"),
            ("[service]\nversion = 2", 2, "newer nvwan"),
            ("[service]\nlisten = near", 2, "ADDR:PORT"),
            ("[service]\nlisten = 127.0.0.1:80", 1, "needs a token-file"),
            ("[service]\ntoken-file = /tmp/short", 2, "16 to 1024"),
            ("[service]\nlisten = near:80\ntoken-file = /tmp/token", 1, "on loopback")):
        configure(near, text)
        fails(near, "nvwan serve --check", f"{CONFIG}: line {line}: .*{cause}")
    configure(near, "[profile]\nname = p\n[export]\n")
    fails(near, "nvwan serve", "line 3: this export has no nqn")
    fails(near, "nvwan serve -c /tmp/absent", "No such file")
    assert not near.exists("/sys/module/nvwan")
