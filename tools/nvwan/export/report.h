/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_REPORT_H
#define EXPORT_REPORT_H

#include "lib/output.h"

void export_report(struct out *record, const char *nqn);
/* Lists nvwan's exports under @key: all, or only those of gateways. */
int export_report_all(struct out *out, const char *key, bool only_relays, struct error *err);

#endif
