# SPDX-License-Identifier: GPL-2.0
"""What an export must not give away or lose: excluded files, rights and mounts."""

import signal

from harness import equal, fails
from harness.service import CONFIG, Client, configure, reload, serve, wait_log
from lab import wait_for
from selftests.export.changes import indexed, make_source
from selftests.export.drives import NQN, add, command, delete

SECTION = f"[export]\nnqn = {NQN}\ndirectory = /tmp/tree\naddress = near\nallow-any = yes\n"


def served(lab):
    exports = lab.far.run("nvwan -j export show").json()["exports"]
    devices = [ns["device"] for export in exports for ns in export["namespaces"]]
    names = lab.far.run(f"tar -tf {devices[-1]}", check=False).stdout.split() if devices else []
    return [name for name in names if not name.endswith("/")]


def lose_as_in_a_reboot(lab):
    lab.far.run(f"cp -a /var/lib/nvwan kept; nvwan export del -n {NQN}\n"
                "rm -r /var/lib/nvwan; mv kept /var/lib/nvwan")


def test_patterns_exclude_or_are_refused(lab):
    far = lab.far
    far.run("mkdir -p tree/a/b/private 'tree/My Files'; cd tree\n"
            "touch a/b/private/x.key data My 'My Files/y'")
    for glob, cause in (("/tmp/tree/a/b/private", "own path.*write '/a/b/private'"),
                        ("tree/a/b/private", "own name"), ("*.key *.pem", "several patterns"),
                        ("private secret", "matches nothing, but one of its words does")):
        fails(far, command(f"tree --exclude '{glob}'"), cause, 2)
    equal(served(lab), [])
    for glob in ("**/private", "b/private", "a/**/*.key", "private/***"):
        add(lab, f"tree --exclude '{glob}' --exclude 'My Files'")
        equal(served(lab), ["My", "data"])
        delete(lab)

    for value, line, cause in (
            ("*.key #secrets", 6, "comment"), ("*.key, *.pem", 6, "several"),
            ("“*.key”", 6, "typographic quote"), ("*.key\u00a0", 6, "no-break space"),
            ("/tmp/tree/a", 1, "own path")):
        configure(far, f"{SECTION}exclude = {value}\n")
        fails(far, "nvwan serve --check", f"{CONFIG}: line {line}: .*{cause}")
    serve(lab.near, "[service]\nallow-directory = /tmp/tree\n")
    for glob, cause in (("*.key,*.pem", "several"), ("tree/a", "own name")):
        Client(lab.near).refused("/v1/exports", {
            "nqn": NQN, "directory": "/tmp/tree", "address": "near", "allow_any": True,
            "exclude": [glob]}, 400, cause)
    equal(served(lab), [])


def test_a_refresh_serves_nothing_that_was_withheld(lab):
    far, both = lab.far, "--exclude private --exclude '*.tmp'"
    far.run("mkdir -p tree/private; cd tree; touch private/key a.tmp data")
    add(lab, f"tree {both} --user nobody")
    for options, cause in (("--exclude '*.tmp' --user nobody", "--exclude 'private'"),
                           (both, "--user 65534"), (f"{both} --user root", "--user 65534"),
                           (f"{both} --user nobody:0", "--user 65534")):
        fails(far, command(f"tree {options}"), f"last exported with {cause}")
    add(lab, f"./tree/ --exclude more {both} --user 65534")
    lose_as_in_a_reboot(lab)
    fails(far, command(f"tree {both} --user nobody"), "--exclude 'more'")
    add(lab, f"tree {both} --force")
    add(lab, f"tree {both}")

    # The first release kept no record of its patterns.
    far.run("rm -r /var/lib/nvwan/sources")
    fails(far, command("tree --exclude private"), "--exclude, and there is no record")
    equal(served(lab), ["data"])
    add(lab, f"tree {both} --force")
    far.run(f"cd /var/lib/nvwan/sources; cp {NQN}.json /tmp/record; echo {{ >{NQN}.json")
    fails(far, command("tree"), "is damaged")
    far.run(f"cp record /var/lib/nvwan/sources/{NQN}.json")
    delete(lab)
    add(lab, "tree")
    equal(served(lab), ["a.tmp", "data", "private/key"])


def test_a_symlink_that_has_moved_keeps_what_is_withheld(lab):
    lab.far.run("mkdir -p v1/tree v2/tree; touch v1/tree/x.key v2/tree/x.key; ln -s v1 latest")
    add(lab, "latest/tree --exclude '*.key'")
    lab.far.run("ln -sfn v2 latest")
    fails(lab.far, command("/tmp/./latest//tree/"), r"last exported with --exclude '\*.key'")
    add(lab, "latest/tree --exclude '*.key'")
    equal(served(lab), [])


def test_a_missing_mount_is_refused(lab):
    far = lab.far
    far.run("mkdir -p tree/run7")
    mount = make_source(far, "ext4")
    far.run("mkdir -p tree/run7/vol; mount -t tmpfs none tree/run7/vol; touch tree/run7/vol/f")
    add(lab, "tree/run7")
    far.run("umount tree/run7/vol")
    fails(far, command("tree/run7"), "/tmp/tree/run7/vol is not mounted as it was")
    far.run("rmdir tree/run7/vol")
    fails(far, command("tree/run7"), "/tmp/tree/run7/vol is not mounted as it was")
    equal(served(lab), ["vol/f"])
    add(lab, "tree/run7 --force")
    add(lab, "tree/run7")

    delete(lab)
    far.run("umount tree")
    fails(far, command("tree/run7"), r"/tmp/tree is not mounted as it was \(ext4\)")
    far.run("mount -t tmpfs none tree; mkdir tree/run7")
    fails(far, command("tree/run7"), r"/tmp/tree is not mounted as it was \(ext4\)")
    far.run(f"umount tree; {mount}")
    add(lab, "tree/run7")

    far.run("mkdir -p 'new/a b' new/usb etc; cp -a /etc/. etc")
    far.write("/tmp/etc/fstab", "none /tmp/new/a\\040b/ tmpfs nofail\nnone /tmp/newer tmpfs rw\n"
                                "none /tmp/new/usb tmpfs noauto\n")
    first = f"unshare -m sh -ec 'mount --bind etc /etc; %s {command('new')} %s'"
    fails(far, first % ("", ""), "/tmp/new/a b is in /etc/fstab but is not mounted")
    far.run(first % ("", "--exclude a?b"))
    delete(lab)
    far.run(first % ("mount -t tmpfs none new/a?b;", ""))


def test_acls_are_in_the_index_and_the_archive(lab):
    far = lab.far
    make_source(far, "ext4")
    far.run("""cd tree; rmdir lost+found; mkdir d; mknod null c 1 3; touch f g h d/plain
        chmod 600 f null; chmod 644 g h d/plain; chmod 2755 d
        setfacl -m u:7:rw f null; setfacl -m u:9:- g; ln f link
        setfacl -m g:8:x,d:g:2000000000:rwx d; setfacl -m g:8:- h""")
    index = indexed(lab)
    narrowed = {"d": 0o2751, "d/plain": 0o644, "f": 0o600, "g": 0o600, "h": 0o640, "link": 0o600,
                "null": 0o600}
    equal({path: entry.mode for path, entry in index.entries.items() if path}, narrowed)
    for path, name in (("f", "access"), ("null", "access"), ("d", "access"), ("d", "default")):
        name = f"system.posix_acl_{name}"
        equal(index.entries[path].xattrs[name].hex(),
              far.out(f"getfattr -e hex -n {name} tree/{path}").split("=0x")[1])

    far.run(f"""cd tree; mkdir gnu bsd plain; tar -C gnu --acls -xpf {index.device}
        bsdtar -C bsd -xpf {index.device}; tar -C plain -xpf {index.device}""")
    rights = "getfacl -n d d/plain f g h link null"
    for copy in ("gnu", "bsd"):
        equal(far.out(f"cd tree/{copy}; {rights}"), far.out(f"cd tree; {rights}"))
    equal(far.out(f"cd tree/plain; stat -c %a {' '.join(narrowed)}").split(),
          [f"{mode:o}" for mode in narrowed.values()])


def test_the_service_waits_for_a_mount_and_keeps_what_is_withheld(lab):
    near = lab.near
    mount = make_source(near, "ext4")
    near.run("touch tree/data tree/x.key; umount tree")
    service = serve(near, f"{SECTION}exclude = *.key\n")
    wait_log(service, "made")
    near.run(mount)
    wait_for(lambda: served(lab) == ["data"], "the mounted tree")

    reload(near, service, f"{SECTION}exclude = *.pem\n")
    wait_log(service, "last exported with --exclude '*.key'")
    equal(served(lab), ["data"])
    service.signal(signal.SIGTERM)
    service.wait()
    lose_as_in_a_reboot(lab)
    near.run("umount tree")
    service = serve(near)
    wait_log(service, "/tmp/tree is not mounted as it was")
    near.run(mount)
    wait_log(service, "last exported with --exclude '*.key'")
    equal(served(lab), [])
    reload(near, service, f"{SECTION}exclude = *.key\n")
    wait_for(lambda: served(lab) == ["data"], "the export")
    reload(near, service, f"{SECTION}force = yes\n")
    wait_for(lambda: served(lab) == ["data", "x.key"], "the forced export")
