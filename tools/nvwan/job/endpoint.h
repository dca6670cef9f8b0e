/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_ENDPOINT_H
#define JOB_ENDPOINT_H

#include "job/url.h"
#include "nvme/backing.h"
#include "nvme/blockdev.h"
#include "nvme/generation.h"
#include "nvme/loop.h"
#include "nvme/stamp.h"

/* A source or a destination of a job: a block device, a file or a directory, here or remote. */
struct endpoint {
	const char *role;	/* "source" or "destination" */
	char *name;		/* as the user gave it */
	bool renamed;		/* its path or URL would mean nothing to the user */
	unsigned int line;	/* in the list that named it */
	struct url *url;	/* NULL unless the name is one */
	char *path;		/* absolute; NULL until a URL is connected */
	bool writes;		/* the job writes to it */
	bool is_buffer;		/* of a stream, whose two parties both write to it */

	/* For a file that is yet to be created, @st has only its directory's device. */
	struct stat st;
	ino_t directory;	/* of such a file */
	char identity[BLOCKDEV_IDENTITY_MAX];	/* "" for such a file */
	/* What it rested on when it was first looked at. */
	struct blockdev_stack stack;
	struct loop_images images;

	/* The remote namespace that it is or lies on. These are NULL, "" and 0 if there is none. */
	char *namespace;	/* its identity */
	char nqn[256];
	uint32_t nsid;
	struct generation generation;	/* that its URL has led to, if that is a dataset's */
	uint64_t diskseq;	/* tells that disk from a later one with its number */

	int fd;			/* -1 while it is not open */
	uint64_t size;
	struct backing backing;	/* from the start of an attempt until it is closed */
	struct stamp stamp;	/* from which on it must hold still */
	char contents[128];	/* as in "an ext4 file system"; "" if none was found */

	bool failed;		/* its I/O has failed in the latest attempt */
	bool lost;		/* and that was because an outage took its device */
};

/* All of a job's. Each source is followed by its destination. All zeroes is none. */
struct endpoints {
	struct endpoint **item;
	size_t count;
	const char *list;	/* the file that named them; NULL for the command line */
};

static inline bool endpoint_is_device(const struct endpoint *end)
{
	return S_ISBLK(end->st.st_mode);
}

/* The device that it is or lies on. */
static inline dev_t endpoint_device(const struct endpoint *end)
{
	return endpoint_is_device(end) ? end->st.st_rdev : end->st.st_dev;
}

/* Appends a source and a destination, and gives them even if a name is not valid. */
int endpoints_add(struct endpoints *ends, const char *source, const char *destination,
		  unsigned int line, struct endpoint **src, struct endpoint **dst,
		  struct error *err);
/* Puts the list's name and @line before the message in @err, and returns its code. */
int endpoints_blame(const struct endpoints *ends, unsigned int line, struct error *err);
void endpoint_rename(struct endpoint *end, const char *name);
void endpoints_free(struct endpoints *ends);

/* Fills in @st, and refuses what is neither a block device nor a regular file. */
int endpoint_look(struct endpoint *end, struct error *err);
/* The bytes that a local one has, without its holes, or 0. It need not have been looked at. */
uint64_t endpoint_allocated(const struct endpoint *end);
/* Once @st is known: finds its identity, what it rests on, and its remote namespace. */
void endpoint_place(struct endpoint *end);
void endpoint_find_namespace(struct endpoint *end);
/* Whether the disk of that namespace has been removed since. */
bool endpoint_is_gone(const struct endpoint *end);
/* Whether writing to one could change the other. Both have been placed. */
bool endpoint_overlaps(const struct endpoint *a, const struct endpoint *b);
void endpoint_close(struct endpoint *end);

/* Opens one that has been placed. If the job writes to it, nothing else may be using it. */
int endpoint_open(struct endpoint *end, struct error *err);
/* Opens a closed remote device under whatever name it has now. -ENODEV if it has none. */
int endpoint_reopen(struct endpoint *end, struct error *err);
/* Keeps other jobs from an open destination file, until the kernel has let go of it too. */
int endpoint_lock_file(const struct endpoint *end, struct error *err);
bool endpoint_is_readable(const struct endpoint *end);

#endif
