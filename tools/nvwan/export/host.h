/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_HOST_H
#define EXPORT_HOST_H

#include "nvme/nvmet.h"
#include "nvme/secret.h"

/* Lets @host connect to @nqn, after giving it those of @secrets that are not "". */
void export_host_allow(struct nvmet_change *change, const char *nqn, const char *host,
		       const struct secrets *secrets);
bool export_host_has_secret(const char *host);

#endif
