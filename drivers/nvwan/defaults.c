// SPDX-License-Identifier: GPL-2.0
/* The settings for paths that no profile overrides. */
#include "cc.h"
#include "defaults.h"

struct nvwan_defaults nvwan_defaults = {
	/* This is low enough that a path 25 times slower drains the first window in seconds. */
	.initial_rate = 1000000000,
	.lan_rtt_us = 2000,
};

void __init nvwan_defaults_init(void)
{
	const struct tcp_congestion_ops *bbr = nvwan_cc_get("bbr");

	if (IS_ERR(bbr))
		pr_notice("BBR is not available: paths with loss will be slow\n");
	else
		nvwan_defaults.cc = bbr;
}

void nvwan_defaults_exit(void)
{
	nvwan_cc_put(nvwan_defaults.cc);
}
