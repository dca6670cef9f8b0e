// SPDX-License-Identifier: GPL-2.0
#include <linux/dcache.h>

struct dentry *probe(struct dentry *dentry)
{
	return d_real(dentry, D_REAL_METADATA);
}
