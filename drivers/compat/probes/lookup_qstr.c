// SPDX-License-Identifier: GPL-2.0
#include <linux/namei.h>

struct dentry *probe(struct qstr *name, struct dentry *base)
{
	return lookup_one_positive_unlocked(NULL, name, base);
}
