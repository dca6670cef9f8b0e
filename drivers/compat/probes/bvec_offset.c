// SPDX-License-Identifier: GPL-2.0
#include <linux/bvec.h>

unsigned int probe(const struct bvec_iter *iter)
{
	return iter->bi_offset;
}
