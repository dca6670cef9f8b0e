// SPDX-License-Identifier: GPL-2.0
#include <net/inet_hashtables.h>

bool probe(const struct inet_hashinfo *hashinfo)
{
	return hashinfo->pernet;
}
