--include GLOB
  Fetch only what matches, all below a directory that matches, and the directories
  that lead there. It may be repeated, and each must match something. Globs mean
  what they mean in **rsync**\(1); see Documentation/patterns.rst.

--exclude GLOB
  Neither fetch nor delete what matches, or anything below it. It may be repeated,
  and wins over **--include**.

--delete
  Replace what is of another type, and once all is delivered, remove what the source
  does not have. Mounts below *DIR*, and what the export excludes, are spared. It is
  refused if the export is incomplete, or seems to lack a mount.

--max-delete N
  If **--delete** would remove more than *N* names, remove none, and fail once the
  rest is delivered.

--force
  Go on although a mount seems to be missing at the source, and deliver private files
  to a file system whose modes let others read them.

--shard <I/N>
  Fetch one of *N* parts of about equal bytes. *I* counts from 0.

--dry-run
  List what would be done, and write nothing. In JSON each of ``changes`` has a ``path``
  and an ``action``: ``delete``, ``mkdir``, ``fetch``, ``compare`` (and fetch if it
  differs) or ``mend`` (set its attributes). ``plan`` has the counts.

--verify
  Compare every file with the source, also those that are skipped, and fetch again
  what differs. Each such file is a ``path`` in ``differing``. With **--dry-run** this is
  a job that only compares, and whose status is 1 if there is any change to list.

--user <USER[:GROUP]>
  Read and write *DIR* with this user's rights, so that the files are theirs.

--owners
  Keep the numeric owners and groups. It does not go with **--user**.

--set-id
  Keep set-user-ID and set-group-ID bits.

--devices
  Make device nodes.

-j, --json
  Print JSON, and no progress. ``job`` has the fields of a copy's, and
  ``files_total`` (to be fetched), ``files_copied``, ``files_skipped``,
  ``files_deleted``, ``files_failed``, and ``failures`` with a ``path`` and a
  ``reason`` each. Directories count only as deleted or failed, and
  ``total_bytes`` leaves out what is skipped.
