// SPDX-License-Identifier: GPL-2.0
#include <linux/device.h>

int probe(struct class_interface *interface, struct device *dev)
{
	return interface->add_dev(dev);
}
