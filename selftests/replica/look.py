# SPDX-License-Identifier: GPL-2.0
"""Listing a source, and taking exact names or one file from it."""

from harness import equal, fails
from harness.datasets import URL, export, fetch
from harness.replicas import namespaces
from lab import NQN, wait_for

FOUND = "cd out; find . -type f | LC_ALL=C sort | cat -v"
LISTS = {
    "lines": b"a*\nsub/b c\n",
    "nul": b"a*\0./sub/b c\0",
    "windows": b"\xef\xbb\xbfa*\r\n\r\nsub/b c",
    "typed": b"# wanted\n a* \n\"sub/b c\"\na*\n",
}


def test_ls_lists_exports_and_entries(lab):
    near = lab.near
    near.run(r"""mkdir -p tree/sub; cd tree; echo 1 >sub/a; ln -s a sub/link
        : >"$(printf 'x\033[2J')"; touch -d @1700000000.5 sub/a""")
    export(lab, options="--checksums md5")
    equal([item["nqn"] for item in near.run("nvwan -j ls nvme+tcp://far").json()["exports"]], [NQN])
    file, link = near.run(f"nvwan -j ls {URL} sub").json()["entries"]
    equal((file["path"], file["size_bytes"], file["mtime"], file["checksum"]),
          ("sub/a", 2, "2023-11-14T22:13:20.500000000Z", near.out("md5sum <tree/sub/a")[:32]))
    equal((link["type"], link["target"]), ("symlink", "a"))
    text = near.out(f"nvwan ls {URL}")
    assert len(text.splitlines()) == 4 and "\033" not in text and file["checksum"] in text, text
    fails(near, f"nvwan ls {URL} absent", "has no 'absent'")
    equal(near.out("ls /sys/class/nvme"), "")


def test_files_from_takes_exact_names(lab):
    near = lab.near
    near.run("mkdir -p tree/sub; cd tree; touch 'a*' ab 'sub/b c' sub/d")
    device = export(lab)["device"]
    for name, text in LISTS.items():
        near.run("rm -rf out; cat >list", stdin=text)
        fetch(near, f"{device} out --files-from list")
        equal((name, near.out(FOUND)), (name, "./a*\n./sub/b c"))
    near.run("rm -r out; printf 'ab\\nsub/absent\\n' >list; printf '\\377\\376a\\0' >wide")
    fails(near, f"nvwan fetch {device} out --files-from list", "'sub/absent'")
    fails(near, f"nvwan fetch {device} out --files-from wide", "UTF-16", 2)
    assert not near.exists("/tmp/out/ab")


def test_one_file_is_exported_without_its_neighbours(lab):
    near = lab.near
    near.run("mkdir tree out; echo 1 >tree/one; echo 2 >tree/secret; echo 3 >out/mine")
    device = export(lab, "tree/one")["device"]
    fetch(near, f"{URL} out")
    equal(near.out(FOUND), "./mine\n./one")
    near.run(f"cmp tree/one out/one; test $(grep -ac secret {device}) = 0")
    export(lab, "tree/one", "--refresh 1s")
    near.run("rm tree/one; mkdir tree/one; mv tree/secret tree/one")
    wait_for(lambda: "is a directory" in str(namespaces(lab)), "the refusal")
    equal([entry["path"] for entry in near.run(f"nvwan -j ls {URL}").json()["entries"]], ["one"])
