// SPDX-License-Identifier: GPL-2.0
/* The options that several commands share. */
#include "cmd/options.h"
#include "export/export.h"

const struct option_row name_rows[] = {
	{ "nqn", 'n', "NQN", "the export's name", AS_TEXT(struct fabric_options, nqn) },
	{}
};

const struct option_row address_rows[] = {
	{ "nqn", 'n', "NQN", "the export's name", OPTION_NAMES | OPTION_REQUIRED | OPTION_NQN,
	  AS_TEXT(struct fabric_options, nqn) },
	{ "traddr", 'a', "ADDR", "the target's address or host name",
	  OPTION_REQUIRED | OPTION_GROWS, .key = "address",
	  AS_LIST(struct fabric_options, addresses) },
	{ "trsvcid", 's', "PORT", "its port (4420)", .key = "port",
	  AS_NUMBER(struct fabric_options, port, UNIT_COUNT, 1, UINT16_MAX) },
	{ "transport", 't', "tcp|rdma", "its transport (tcp)",
	  AS_TEXT(struct fabric_options, transport) },
	{}
};

/* A URL says all the rest of an address. */
const struct option_row rail_rows[] = {
	{ "traddr", 'a', "ADDR", "another address of the target, for another rail",
	  .key = "address", AS_LIST(struct fabric_options, addresses) },
	{}
};

const struct option_row security_rows[] = {
	{ "tls", 0, NULL, "require TLS, with the key in the kernel's keyring",
	  AS_FLAG(struct fabric_options, tls) },
	{ "dhchap-secret", 'S', "FILE", "the DH-HMAC-CHAP secret that the host must prove",
	  OPTION_SECRET, AS_TEXT(struct fabric_options, secret_files.host) },
	{ "dhchap-ctrl-secret", 'C', "FILE", "the secret that the target must prove",
	  OPTION_SECRET, AS_TEXT(struct fabric_options, secret_files.ctrl) },
	{}
};

const struct option_row connect_rows[] = {
	{ "lanes", 0, "N|auto", "how many controllers, 1 to 64 (auto)", OPTION_ADJUSTS,
	  AS_PARSED(struct connect_options, lanes, lane_count_parse) },
	{ "host-traddr", 'w', "ADDR", "the source address: one, or one for each rail",
	  .key = "host-address", AS_LIST(struct connect_options, sources) },
	{ "host-iface", 'f', "NAME", "the interface or VRF to leave by: likewise",
	  .key = "host-interface", AS_LIST(struct connect_options, interfaces) },
	{}
};

const struct option_row identity_rows[] = {
	{ "hostnqn", 'q', "NQN", "this host's name (/etc/nvme/hostnqn)", OPTION_NQN,
	  AS_TEXT(struct connect_options, hostnqn) },
	{ "key", 0, "FILE", "the key that the export has for this host", OPTION_SECRET,
	  AS_TEXT(struct connect_options, fabric.secret_files.key) },
	{ "no-tls", 0, NULL, "use that key for DH-HMAC-CHAP, on a trusted network",
	  AS_FLAG(struct connect_options, no_tls) },
	{}
};

const struct option_row digest_rows[] = {
	{ "no-digest", 0, NULL, "accept TCP that does not checksum headers and data",
	  AS_FLAG(struct digest_options, declined) },
	{ "hdr-digest", 'g', NULL, "do checksum both, which is the default", .key = "header-digest",
	  AS_FLAG(struct digest_options, asked) },
	{ "data-digest", 'G', NULL, "the same", AS_FLAG(struct digest_options, asked) },
	{}
};

const struct option_row access_rows[] = {
	{ "allow", 0, "HOSTNQN", "a host that may connect", OPTION_NQN | OPTION_GROWS,
	  AS_LIST(struct export_options, hosts) },
	{ "allow-any", 0, NULL, "let in every host that can reach the port",
	  AS_FLAG(struct export_options, allow_any) },
	{ "trusted-network", 0, NULL, "accept clear text from the hosts of --allow", OPTION_ADJUSTS,
	  AS_FLAG(struct export_options, trusted_network) },
	{ "writable", 0, NULL, "let hosts write to the devices",
	  AS_FLAG(struct export_options, writable) },
	{ "read-only", 0, NULL, "fail every write, which is the default", OPTION_ADJUSTS,
	  AS_FLAG(struct export_options, read_only) },
	{}
};

const struct option_row check_rows[] = {
	{ "dry-run", 0, NULL, "check, say what would be done, and write nothing", OPTION_NO_KEY,
	  AS_FLAG(struct job_options, dry_run) },
	{ "verify", 0, NULL, "compare all with the source, and repair what differs",
	  AS_FLAG(struct job_options, verify) },
	{}
};

const struct option_row job_rows[] = {
	{ "detach", 0, NULL, "print the job's ID and return; see 'nvwan job'", OPTION_NO_KEY,
	  AS_FLAG(struct job_options, detach) },
	{ "label", 0, "TEXT", "a project or run, for 'nvwan log' and the metrics",
	  AS_TEXT(struct job_options, label) },
	{ "weight", 0, "N", "its part of a path or drive beside other jobs (1)",
	  AS_NUMBER(struct job_options, weight, UNIT_COUNT, 1, NVWAN_COPY_WEIGHT_MAX) },
	{ "max-rate", 0, "RATE", "cap the job's rate",
	  AS_NUMBER(struct job_options, max_rate, UNIT_RATE, NVWAN_RATE_MIN, NVWAN_RATE_MAX) },
	{ "min-rate", 0, "RATE", "fail below this rate",
	  AS_NUMBER(struct job_options, min_rate, UNIT_RATE, 1, NVWAN_RATE_MAX) },
	{ "min-rate-time", 0, "TIME", "the time over which that rate is taken (1min)",
	  AS_NUMBER(struct job_options, min_rate_time, UNIT_USEC, USEC_PER_SEC, OPTION_TIME_MAX) },
	{ "deadline", 0, "TIME", "fail if not done by then",
	  AS_NUMBER(struct job_options, deadline, UNIT_USEC, USEC_PER_MSEC, OPTION_TIME_MAX) },
	{ "outage-time", 0, "TIME", "how long to try to get a lost device back (1h)",
	  AS_NUMBER(struct job_options, outage_time, UNIT_USEC, 0, OPTION_TIME_MAX),
	  .preset = JOB_OUTAGE_TIME },
	{}
};
