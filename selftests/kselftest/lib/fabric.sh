# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # the programs use the variables
# What the test programs source: drives in memory, the link, exports and connections.

# shellcheck source=ktap.sh
. "${BASH_SOURCE[0]%/*}/ktap.sh"
# shellcheck source=sandbox.sh
. "${BASH_SOURCE[0]%/*}/sandbox.sh"

KiB=1024 MiB=$((1024 * 1024))
NEAR6=2001:2::fffd FAR6=2001:2::fffe
URL=nvme+tcp://$FAR/$NQN

# random SIZE
random() {
	head -c "$1" /dev/urandom
}

# drive SIZE [random|zero] [SECTOR]: prints a loop device, which goes when the case has ended.
drive() {
	local file=drive-$BASHPID device

	if [ "${2-random}" = random ]; then random "$1" >"$file"; else truncate -s "$1" "$file"; fi
	device=$(losetup --find --show --sector-size "${3-512}" "$file")
	exec 5<"$device"
	sleep infinity >/dev/null &
	losetup --detach "$device"
	echo "$device"
}

# mount_new KIND: an empty file system on mnt.
mount_new() {
	local device

	mkdir mnt
	[ "$1" != tmpfs ] || { mount -t tmpfs none mnt; return; }
	need "mkfs.$1"
	grep -qw "$1" /proc/filesystems || modprobe -q "$1" || skip "this kernel has no $1"
	device=$(drive $((320 * MiB)) zero)
	"mkfs.$1" -q "$device"
	mount "$device" mnt
}

# link ROUND-TRIP-MS [NETEM-OPTION]...
link() {
	local shape=(tc qdisc replace dev "$NAME" root netem limit 100000 delay "$(($1 * 500))us")

	need tc
	modprobe -q sch_netem || skip "this kernel has no netem"
	"${shape[@]}" "${@:2}"
	touch "$WORK/shaped"
	far "${shape[@]}" "${@:2}"
}

use_ipv6() {
	ip address replace "$NEAR6/126" dev "$NAME" nodad || skip "IPv6 is off"
	far ip address replace "$FAR6/126" dev "$NAME" nodad
	FAR=$FAR6 NEAR=$NEAR6
}

# profile [OPTION]...: for far alone, so it also hides the machine's own profiles.
profile() {
	local peer=$FAR/30

	[ "$FAR" != "$FAR6" ] || peer=$FAR/126
	nvwan profile set "$NAME" --peer "$peer" "$@" >/dev/null
}

# offer SOURCE [OPTION]...
offer() {
	far nvwan export add -n "$NQN" -a "$FAR" --allow-any "$@" >/dev/null
}

# plain_offer DEVICE: what nvmetcli does.
plain_offer() {
	local subsystem=$NVMET/subsystems/$NQN port=$NVMET/ports/65000

	mkdir -p "$subsystem/namespaces/1"
	echo 1 >"$subsystem/attr_allow_any_host"
	printf %s "$1" >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	mkdir "$port" || skip "this machine uses $port"
	echo ipv4 >"$port/addr_adrfam"
	echo tcp >"$port/addr_trtype"
	echo "$FAR" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	far ln -s "$subsystem" "$port/subsystems"
}

# Sets $remote to the device.
connect() {
	remote=$(nvwan connect -n "$NQN" -a "$FAR" --lanes 1)
}

has_device() {
	local disk

	disk=$(compgen -G "/sys/class/nvme/$(controllers)/nvme*n1") || return
	[[ $disk =~ (nvme[0-9]+)(c[0-9]+)?n1$ ]] && remote=/dev/${BASH_REMATCH[1]}n1
	{ true <"$remote"; } 2>/dev/null
}

# plain_connect PORT: what a plain "nvme connect" does. Sets $remote.
plain_connect() {
	echo "transport=tcp,traddr=$FAR,trsvcid=$1,nqn=$NQN,nr_io_queues=2" >/dev/nvme-fabrics
	wait_for has_device
}

# same FILE FILE [CMP-OPTION]...: compares them, past any stale cache.
same() {
	local file

	for file in "$1" "$2"; do
		[ ! -b "$file" ] || blockdev --flushbufs "$file"
	done
	cmp "$@"
}

# has_path ROLE [FILE=VALUE]...: sets $path to the directory of that end of the link.
has_path() {
	local peer=$FAR pair value

	[ "$1" = host ] || peer=$NEAR
	for path in /sys/kernel/nvwan/paths/*; do
		for pair in "role=$1" "peer=$peer" "${@:2}"; do
			read -r value <"$path/${pair%%=*}" || continue 2
			[ "$value" = "${pair#*=}" ] || continue 2
		done
		return 0
	done 2>/dev/null
	return 1
}

has_no_path() {
	! has_path host && ! has_path target
}

# sockets near|far: a line from ss for each of that end's connections.
sockets() {
	local list=(ss -HOtnmi --tos state established)

	if [ "$1" = far ]; then far "${list[@]}"; else "${list[@]}" dst "[$FAR]"; fi
}

# all_sockets near|far CHECK: there are some, and the function accepts each one's line.
all_sockets() {
	local lines line

	lines=$(sockets "$1")
	[ -n "$lines" ] || return
	while read -r line; do
		"$2" "$line" || return
	done <<<"$lines"
}

# bytes_read DEVICE
bytes_read() {
	local stat

	read -ra stat <"/sys/block/${1##*/}/stat"
	echo $((stat[2] * 512))
}
