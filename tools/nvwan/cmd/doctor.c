// SPDX-License-Identifier: GPL-2.0
/* nvwan doctor */
#include "cmd/commands.h"
#include "genl/target.h"
#include "nvme/fabric.h"
#include "status/checkup.h"
#include "status/observe.h"
#include "status/reach.h"

#define OBSERVE_USEC (2 * USEC_PER_SEC)

static void describe_diagnosis(struct out *out, const char *key, const struct diagnosis *diagnosis)
{
	out_str(out, key, diagnosis->name);
	out_sentence(out, "evidence", diagnosis->evidence);
	if (*diagnosis->remedy)
		out_sentence(out, "remedy", diagnosis->remedy);
}

static void describe_all(struct out *out, const struct observation *seen)
{
	struct out *paths = out_list(out, "paths"), *jobs = out_list(out, "jobs"), *record;
	struct diagnosis diagnosis;

	for (size_t i = 0; i < seen->last.paths.count; i++) {
		const struct path *path = &seen->last.paths.item[i];
		struct evidence evidence;

		record = out_record(paths, NULL);
		out_str(record, "peer", path->peer);
		out_str(record, "role", path_role_name(path->role));
		out_str(record, "transport", path_transport_name(path->transport));
		out_json_only(out_num(record, "id", path->id, UNIT_COUNT));
		observe_path(seen, i, &evidence);
		bottleneck_of_path(&evidence, &diagnosis);
		describe_diagnosis(record, "bottleneck", &diagnosis);
		checkup_path(out_list(record, "checks"), &seen->last, path, &evidence);
	}
	for (size_t i = 0; i < seen->last.jobs.count; i++) {
		if (!observe_judge_job(seen, i, &diagnosis))
			continue;
		record = out_record(jobs, NULL);
		out_num(record, "job", seen->last.jobs.item[i].file.job.id, UNIT_COUNT);
		describe_diagnosis(record, "bottleneck", &diagnosis);
	}
	if (!out_json && !seen->last.paths.count && !seen->last.jobs.count)
		out_str(out, "", "no paths and no jobs: try -a ADDR if a connect fails");
}

static int examine_address(const char *name, uint16_t port, struct out *out, struct error *err)
{
	struct out *list = out_list(out, "addresses");
	char text[ADDRESS_TEXT_MAX];
	struct diagnosis diagnosis;
	struct address_list peers;
	int ret = address_resolve(name, port, &peers, err);

	for (size_t i = 0; !ret && i < peers.count; i++) {
		struct out *record;

		ret = reach_diagnose(&peers.item[i], &diagnosis, err);
		if (ret)
			break;
		record = out_record(list, NULL);
		out_str(record, "address", address_text(&peers.item[i], text));
		out_num(record, "port", port, UNIT_COUNT);
		describe_diagnosis(record, "state", &diagnosis);
	}
	return ret;
}

static int doctor_main(int argc, char **argv, struct out *out, struct error *err)
{
	static const struct option known[] = {
		{ "traddr", required_argument, NULL, 'a' },
		{ "trsvcid", required_argument, NULL, 's' },
		{}
	};
	const char *address = NULL;
	struct observation seen;
	int option, ret = 0;
	uint16_t port = 0;

	while (!ret && (option = args_next(argc, argv, known, err)))
		ret = option == 'a' ? args_once("-a", &address, err) :
		      option == 's' ? args_port("-s", &port, err) : option;
	ret = ret ?: args_at_most(argc, argv, 0, err);
	if (!ret && port && !address)
		ret = error_usage(err, "-s needs -a");
	if (ret)
		return ret;
	if (address)
		return examine_address(address, port ?: FABRIC_PORT_DEFAULT, out, err);

	target_count_hosts(err);
	ret = observe(&seen, OBSERVE_USEC, err);
	if (!ret)
		describe_all(out, &seen);
	observation_free(&seen);
	return ret;
}

const struct command doctor_command = {
	.name = "doctor",
	.synopsis = "[-a ADDR [-s PORT]]",
	.summary = "name each path's bottleneck, or why a target does not answer",
	.options =
	"  -a, --traddr ADDR    test the way to this target's TCP port instead\n"
	"  -s, --trsvcid PORT   default 4420\n",
	.run = doctor_main,
};
