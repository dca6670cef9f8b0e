// SPDX-License-Identifier: GPL-2.0
/*
 * Follows nvmet as it is loaded and unloaded, without holding a reference to it. A layout of its
 * structures is good for one load only, because the next may be of another build.
 */
#include <linux/module.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/tracepoint.h>

#include "target.h"

/* This lock nests inside the control lock, and inside the lock of the tracepoints' module list. */
static DEFINE_MUTEX(target_lock);
static bool loaded, armed, admitting;
static u32 nvmet_generation;

static struct {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;
} hooks[] = {
	/* Completions are attached first, so that no request is seen to start but not to end. */
	{ "nvmet_req_complete", nvwan_target_on_req_complete },
	{ "nvmet_req_init", nvwan_target_on_req_init },
};

static struct tracepoint *req_init(void)
{
	return hooks[1].tracepoint;
}

static void match(struct tracepoint *tracepoint, void *data)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(hooks); i++) {
		if (!strcmp(tracepoint->name, hooks[i].name))
			hooks[i].tracepoint = tracepoint;
	}
}

static enum nvwan_target_state state(void)
{
	if (armed && nvwan_target_commands_refuted())
		return NVWAN_TARGET_REFUTED;
	if (armed)
		return NVWAN_TARGET_COUNTING;
	if (hooks[0].tracepoint && hooks[1].tracepoint)
		return NVWAN_TARGET_WAITING;
	return loaded ? NVWAN_TARGET_UNTRACED : NVWAN_TARGET_ABSENT;
}

static void detach(size_t attached)
{
	while (attached--)
		tracepoint_probe_unregister(hooks[attached].tracepoint, hooks[attached].probe,
					    NULL);
	tracepoint_synchronize_unregister();
	nvwan_target_commands_stop();
}

static int attach(const u32 offsets[NVWAN_FIELDS])
{
	int err = nvwan_target_commands_start(offsets);
	size_t i;

	for (i = 0; !err && i < ARRAY_SIZE(hooks); i++) {
		err = tracepoint_probe_register(hooks[i].tracepoint, hooks[i].probe, NULL);
		if (err)
			detach(i);
	}
	armed = !err;
	return err;
}

static void disarm(void)
{
	if (armed)
		detach(ARRAY_SIZE(hooks));
	armed = false;
}

static void stop_admitting(void)
{
	if (!admitting)
		return;
	tracepoint_probe_unregister(req_init(), nvwan_admission_on_req_init, NULL);
	tracepoint_synchronize_unregister();
	admitting = false;
}

/*
 * The control lock's holder may wait for this lock, so this lock's holder must
 * start no I/O either.
 */
static unsigned int lock(void)
{
	mutex_lock(&target_lock);
	return memalloc_noio_save();
}

static void unlock(unsigned int flags)
{
	memalloc_noio_restore(flags);
	mutex_unlock(&target_lock);
}

struct nvwan_target_status nvwan_target_status(void)
{
	unsigned int flags = lock();
	struct nvwan_target_status status = { state(), nvmet_generation };

	unlock(flags);
	return status;
}

int nvwan_target_arm(u32 generation, const u32 offsets[NVWAN_FIELDS],
		     struct netlink_ext_ack *extack)
{
	unsigned int flags = lock();
	int err;

	if (state() == NVWAN_TARGET_ABSENT || state() == NVWAN_TARGET_UNTRACED) {
		NL_SET_ERR_MSG(extack, "nvmet is not loaded, or has no tracepoints");
		err = -ENODEV;
	} else if (generation != nvmet_generation) {
		NL_SET_ERR_MSG(extack, "the layout is for another load of nvmet");
		err = -ESTALE;
	} else if (state() == NVWAN_TARGET_COUNTING) {
		NL_SET_ERR_MSG(extack, "a layout is in use already");
		err = -EALREADY;
	} else {
		disarm();
		err = attach(offsets);
	}
	unlock(flags);
	return err;
}

int nvwan_target_admit(const u32 offsets[NVWAN_TCP_FIELDS], struct netlink_ext_ack *extack)
{
	unsigned int flags = lock();
	int err = 0;

	if (!IS_ENABLED(CONFIG_NVME_TARGET_TCP_TLS) || !req_init()) {
		NL_SET_ERR_MSG(extack, "nvmet is not loaded, or has no TLS or no tracepoints");
		err = -ENODEV;
	} else if (!nvwan_admission_has_layout() && !offsets) {
		NL_SET_ERR_MSG(extack, "a layout is needed");
		err = -ENODATA;
	} else if (!nvwan_admission_has_layout()) {
		nvwan_admission_set_layout(offsets);
	}
	if (!err && !admitting) {
		err = tracepoint_probe_register(req_init(), nvwan_admission_on_req_init, NULL);
		admitting = !err;
	}
	unlock(flags);
	return err;
}

void nvwan_target_count_in_flight(void)
{
	unsigned int flags = lock();

	if (state() == NVWAN_TARGET_COUNTING)
		nvwan_target_commands_count_in_flight();
	unlock(flags);
}

/* The notifier is also called for each loaded module as it is registered and unregistered. */
static int on_module(struct notifier_block *block, unsigned long event, void *data)
{
	const struct module *module = ((struct tp_module *)data)->mod;
	unsigned int flags, i;

	if (strcmp(module->name, "nvmet"))
		return NOTIFY_DONE;

	flags = lock();
	disarm();
	stop_admitting();
	for (i = 0; i < ARRAY_SIZE(hooks); i++)
		hooks[i].tracepoint = NULL;
	loaded = event == MODULE_STATE_COMING;
	if (loaded) {
		for (i = 0; i < module->num_tracepoints; i++)
			match(tracepoint_ptr_deref(&module->tracepoints_ptrs[i]), NULL);
		nvmet_generation++;
	}
	unlock(flags);
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = on_module };

int __init nvwan_target_init(void)
{
	/* A random start makes a layout from an earlier load of this module stale too. */
	nvmet_generation = get_random_u32();
	/* nvmet may be built in. */
	for_each_kernel_tracepoint(match, NULL);
	return register_tracepoint_module_notifier(&notifier);
}

void nvwan_target_exit(void)
{
	unregister_tracepoint_module_notifier(&notifier);
	disarm();
	stop_admitting();
}
