/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_REFUSE_H
#define _NVWAN_REFUSE_H

#include <linux/netlink.h>

/*
 * Gives @why as the reason for refusing a netlink request, and returns @err. NL_SET_ERR_MSG()
 * cannot be used in a helper, because it takes only literals. @why must outlive the request.
 */
static inline int refuse(struct netlink_ext_ack *extack, int err, const char *why)
{
	if (extack)
		extack->_msg = why;
	return err;
}

#endif
