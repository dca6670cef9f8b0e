// SPDX-License-Identifier: GPL-2.0
/* What the sources and destinations of a job are, and where they lie. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "job/endpoint.h"
#include "lib/file.h"
#include "lib/sysfs.h"
#include "nvme/remote.h"

static struct endpoint *add_end(struct endpoints *ends, const char *role, const char *name,
				unsigned int line)
{
	struct endpoint *end = xzalloc(sizeof(*end));

	*end = (struct endpoint){ .role = role, .name = xstrdup(name), .line = line, .fd = -1 };
	*(struct endpoint **)array_append(&ends->item, &ends->count, sizeof(end)) = end;
	return end;
}

static int read_name(struct endpoint *end, struct error *err)
{
	if (!is_url(end->name)) {
		/* A detached supervisor leaves the working directory. */
		end->path = file_absolute(end->name);
		return 0;
	}
	end->url = xzalloc(sizeof(*end->url));
	return url_parse(end->name, end->url, err) ?: nqn_check("URL", end->url->nqn, err);
}

int endpoints_add(struct endpoints *ends, const char *source, const char *destination,
		  unsigned int line, struct endpoint **src, struct endpoint **dst,
		  struct error *err)
{
	*src = add_end(ends, "source", source, line);
	*dst = add_end(ends, "destination", destination, line);
	return read_name(*src, err) ?: read_name(*dst, err);
}

int endpoints_blame(const struct endpoints *ends, unsigned int line, struct error *err)
{
	bool usage = err->usage;

	if (ends->list)
		error_set(err, err->code, "%s, line %u: %s", ends->list, line, err->message);
	err->usage = usage;
	return err->code;
}

void endpoint_rename(struct endpoint *end, const char *name)
{
	free(end->name);
	end->name = xstrdup(name);
	end->renamed = true;
}

void endpoint_close(struct endpoint *end)
{
	if (end->fd < 0)
		return;
	backing_free(&end->backing);
	/* The kernel may keep the file open for a while, and with it this lock. */
	if (endpoint_is_device(end))
		file_lock_byte(end->fd, REMOTE_JOB_BYTE, F_UNLCK, false);
	close(end->fd);
	end->fd = -1;
}

void endpoints_free(struct endpoints *ends)
{
	while (ends->count) {
		struct endpoint *end = ends->item[--ends->count];

		endpoint_close(end);
		free(end->stack.item);
		free(end->images.item);
		free(end->namespace);
		free(end->path);
		free(end->url);
		free(end->name);
		free(end);
	}
	free(ends->item);
}

/* This comes before any open, which could block on a FIFO or rewind a tape. */
int endpoint_look(struct endpoint *end, struct error *err)
{
	if (operand_stat(end->path, &end->st))
		return errno == ENOENT ?
		       error_set(err, -ENOENT, "%s %s does not exist", end->role, end->name) :
		       error_sys(err, -errno, "cannot open %s %s", end->role, end->name);
	if (S_ISDIR(end->st.st_mode))
		return error_set(err, -EISDIR, "%s %s is a directory", end->role, end->name);
	if (!endpoint_is_device(end) && !S_ISREG(end->st.st_mode))
		return error_set(err, -EINVAL, "%s %s is neither a block device nor a regular file",
				 end->role, end->name);
	return 0;
}

uint64_t endpoint_allocated(const struct endpoint *end)
{
	uint64_t sectors;
	struct stat st;

	if (operand_stat(end->path, &st))
		return 0;
	sectors = st.st_blocks;
	if (S_ISBLK(st.st_mode))
		sysfs_read_u64(&sectors, BLOCKDEV_DIR "/size", major(st.st_rdev),
			       minor(st.st_rdev));
	return sectors * SYSFS_SECTOR_SIZE;
}

static uint64_t disk_sequence(dev_t dev)
{
	dev_t disk = blockdev_disk(dev);
	uint64_t sequence;

	sysfs_read_u64(&sequence, BLOCKDEV_DIR "/diskseq", major(disk), minor(disk));
	return sequence;
}

void endpoint_find_namespace(struct endpoint *end)
{
	char identity[BLOCKDEV_IDENTITY_MAX];
	dev_t dev = endpoint_device(end);
	struct controller ctrl;

	if (!remote_controller(dev, &ctrl))
		return;
	str_copy(end->nqn, ctrl.nqn, sizeof(end->nqn));
	end->nsid = remote_nsid(dev);
	end->diskseq = disk_sequence(dev);
	if (!end->namespace && blockdev_identity(blockdev_disk(dev), identity))
		end->namespace = xstrdup(identity);
}

bool endpoint_is_gone(const struct endpoint *end)
{
	return disk_sequence(endpoint_device(end)) != end->diskseq;
}

void endpoint_place(struct endpoint *end)
{
	end->stack = blockdev_stack(endpoint_device(end));
	end->images = loop_images(end->stack.item, end->stack.count);
	if (endpoint_is_device(end))
		blockdev_identity(end->st.st_rdev, end->identity);
	else if (end->st.st_mode)
		file_identity(end->path, end->identity);
	endpoint_find_namespace(end);
}

static bool same_file(const struct endpoint *a, const struct endpoint *b)
{
	const char *a_name = strrchr(a->path, '/'), *b_name = strrchr(b->path, '/');

	if (a->st.st_mode || b->st.st_mode)
		return same_inode(&a->st, &b->st);
	return a->st.st_dev == b->st.st_dev && a->directory == b->directory &&
	       !strcmp(a_name ? a_name + 1 : a->path, b_name ? b_name + 1 : b->path);
}

/* Without native multipath, each controller gives a namespace a disk of its own. */
static bool same_namespace_twice(const struct endpoint *a, const struct endpoint *b)
{
	return a->namespace && b->namespace && !strcmp(a->namespace, b->namespace) &&
	       blockdev_disk(endpoint_device(a)) != blockdev_disk(endpoint_device(b));
}

bool endpoint_overlaps(const struct endpoint *a, const struct endpoint *b)
{
	if (loop_images_have(&a->images, &b->st) || loop_images_have(&b->images, &a->st))
		return true;
	if (!endpoint_is_device(a) && !endpoint_is_device(b))
		return same_file(a, b);
	return blockdev_stacks_overlap(&a->stack, &b->stack) ||
	       loop_images_overlap(&a->images, &b->images) || same_namespace_twice(a, b);
}
