# SPDX-License-Identifier: GPL-2.0
"""Published checksums, --verify against them, and manifests."""

import base64
import zlib

from harness import cases, equal, fails, usual_kernels
from harness.dataset_index import Index
from harness.datasets import URL, export, fetch, identical
from harness.replicas import wire_bytes
from lab import KiB, MiB

CHECKERS = {"sha256": "sha256sum --strict -c", "md5": "md5sum --strict -c",
            "xxh128": "xxhsum --strict -c"}
ODD = r"""mkdir -p tree/'sub dir'; cd tree; lab-random 300000 1 >large; ln large link; : >empty
    truncate -s 1M holes; echo data >>holes; ln -s large symlink
    for name in - ' blank ' '*star' 'back\slash' "$(printf 'new\nline')" "$(printf 'cr\rx')" \
        "$(printf '\377')" 'sub dir/é'; do echo "$name" >"./$name"; done"""


@cases(*CHECKERS)
@usual_kernels("6.1", "6.12", "trixie-backports")
def test_the_usual_tools_accept_a_manifest(lab, algorithm):
    near = lab.near
    near.run(ODD)
    if algorithm == "xxh128" and "0.8.1" in near.run("xxhsum --version 2>&1").stdout:
        # This xxhsum has no escapes.
        near.run(r"rm tree/back* tree/new* tree/cr*")
    files = len(near.out("find tree -type f -printf x"))
    for published, copy in ((f"--checksums {algorithm}", "out"), ("", "unpublished")):
        export(lab, options=published)
        result = near.run(f"nvwan fetch {URL} {copy} --manifest sums --checksums {algorithm}")
        equal("those of what has arrived" in result.stderr, not published)
        equal(near.out(f"cd {copy}; {CHECKERS[algorithm]} ../sums >../checked; "
                       "grep -ac ': OK$' ../checked"), str(files))


def test_adler32_is_zlibs(lab):
    near = lab.near
    near.run("mkdir tree; lab-random 100000 1 >tree/a")
    device = export(lab, options="--checksums adler32")["device"]
    expected = f"{zlib.adler32(base64.b64decode(near.out('base64 tree/a'))):08x}"
    equal(Index(near, device).entries["a"].sum, expected)
    equal(near.run(f"nvwan -j ls {URL}").json()["entries"][0]["checksum"], expected)


def test_only_changed_files_are_read_again(lab):
    near = lab.near
    near.run("mkdir tree; echo 1 >tree/same; echo 1 >tree/changed; sleep 1")
    export(lab, options="--checksums sha256")
    near.run("touch -r tree/changed time; echo 2 >tree/changed; touch -r time tree/changed")
    lab.far.run("strace -f -y -e read,pread64 -o trace "
                f"nvwan export add tree -n {URL.rpartition('/')[2]} -a far --allow-any "
                "--checksums sha256")
    equal(near.out("grep -o 'tree/[a-z]*>' trace | sort -u"), "tree/changed>")
    fetch(near, f"{URL} out --manifest sums")
    near.run("cd tree; sha256sum -c ../sums")


def test_verify_needs_no_second_trip_and_repairs_a_flipped_byte(lab):
    near = lab.near
    near.run(f"mkdir tree; lab-random {8 * MiB} 1 >tree/large; echo 1 >tree/small")
    export(lab, options="--checksums xxh128")
    before = wire_bytes(near)
    equal(fetch(near, f"{URL} out --verify")["verified_bytes"], 8 * MiB + 2)
    assert wire_bytes(near) - before < 10 * MiB
    before = wire_bytes(near)
    job = fetch(near, f"{URL} out --verify")
    equal((job["differing"], job["verified_bytes"]), ([], 8 * MiB + 2))
    assert wire_bytes(near) - before < MiB + 256 * KiB

    near.run("printf x | dd of=out/large bs=1 seek=5000000 conv=notrunc status=none\n"
             "touch -r tree/large out/large")
    fails(near, f"nvwan fetch {URL} out --verify --dry-run", "large differs from the source")
    equal(fetch(near, f"{URL} out --verify")["differing"], [{"path": "large"}])
    identical(lab, "out")


def test_bad_options_are_refused_at_once(lab):
    near = lab.near
    near.run("mkdir out")
    fails(near, f"nvwan fetch {URL} out --manifest out/sums", "must lie outside", 2)
    fails(near, f"nvwan fetch {URL} out --manifest none/sums", "cannot write the manifest")
    fails(near, f"nvwan fetch {URL} out --manifest sums --checksums crc", "sha256", 2)
    fails(near, f"nvwan fetch {URL}/1 out --follow", "--follow", 2)
