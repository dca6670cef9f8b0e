#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A fetch gives the same tree, whatever is in it.

# shellcheck source=lib/fabric.sh
. "$(dirname "$0")/lib/fabric.sh"

fill() {
	local deep

	mkdir -p many empty fixed/sub
	random 300000 | split -b 1111 - many/
	random $((MiB + 700)) >medium
	random $((9 * MiB + 513)) >large
	: >nothing
	echo one >fixed/sub/file
	ln fixed/sub/file second
	ln medium fixed/third
	ln -s ../outside symlink
	truncate -s 2M hole
	truncate -s 5M sparse
	echo data | dd of=sparse bs=1M seek=2 conv=notrunc
	echo odd >$'-x\033\377'
	echo long >"$(printf %0255d 0)"
	echo unfinished >.nvwan1-1-2-3-4
	touch -h -d @1.000000007 symlink fixed/sub nothing
	chmod 444 fixed/sub/file
	chmod 555 fixed/sub fixed
	chmod 1777 empty
	chmod 666 many/aa
	# Its path is longer than any that a system call takes.
	printf -v deep %0250d 0
	for _ in {1..20}; do
		mkdir "$deep"
		cd -P "$deep" || return
	done
	echo bottom >deep
}

# Each entry's name, type, mode, time and link, and a file's links and checksum.
listing() (
	cd "$1" || return
	{
		find . -printf '%p %y %m %T@ %l' ! -type d -printf ' %n %s' , -printf '\n'
		find . -type f -size +0 ! -name deep -exec cksum {} +
	} | sort
)

# identical TREE COPY
identical() {
	listing "$1" >expected
	listing "$2" >got
	diff -a expected got
}

# counts JSON KEY...
counts() {
	local key values=()

	for key in "${@:2}"; do
		values+=("$(field "$key" "$1")")
	done
	echo "${values[*]}"
}

test_the_tree_is_identical() {
	need_jobs
	mount_new "$1"
	mkdir tree
	(cd tree && fill)
	offer tree
	job=$(umask 77 && ulimit -n 192 && nvwan -j fetch "$URL" mnt/out)
	equal "$(counts "$job" files_total files_copied files_failed)" "284 284 0"
	equal "$(field copied_bytes "$job")" "$(field total_bytes "$job")"
	(($(field holes_bytes "$job") >= 6 * MiB))
	identical tree mnt/out
	equal "$(controllers)" ""
	equal "$(cd mnt/out && PATH=/usr/bin:/bin find . -name deep -execdir cat {} +)" bottom
	(($(du -ck mnt/out/sparse mnt/out/hole | tail -n 1 | cut -f 1) < 1024))
}

test_xattrs_arrive_where_they_can() {
	local tagged=(small large directory)

	need_jobs
	need setfattr getfattr
	mount_new ext4
	mkdir -p mnt/tree/directory bare
	echo small >mnt/tree/small
	random $((2 * MiB + 1)) >mnt/tree/large
	(cd mnt/tree && setfattr -n user.a -v 0x410042 "${tagged[@]}")
	offer mnt/tree
	nvwan fetch "$URL" mnt/out
	equal "$(cd mnt/out && getfattr --only-values -n user.a "${tagged[@]}" | tr '\0' 0)" A0BA0BA0B

	# It has neither xattrs, nor direct I/O, nor fallocate.
	mount -t ramfs none bare
	[[ $(nvwan fetch "$URL" bare --include large --verify 2>&1) = *"keeps no xattrs"* ]]
	cmp bare/large mnt/tree/large
}

test_a_directory_that_its_owner_emptied_is_emptied() {
	need_jobs
	mkdir -p tree/sub
	echo 1 >tree/sub/a
	echo 2 >tree/b
	offer tree
	nvwan fetch "$URL" out
	for name in sub/a b; do
		rm "tree/$name"
		offer tree
		equal "$(field files_deleted "$(nvwan -j fetch "$URL" out --delete)")" 1
		identical tree out
	done
}

run_cases the_tree_is_identical:{ext4,xfs,tmpfs} xattrs_arrive_where_they_can \
	a_directory_that_its_owner_emptied_is_emptied
