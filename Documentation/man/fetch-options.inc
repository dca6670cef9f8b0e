--include GLOB
  Fetch only what matches, all below a directory that matches, and the directories
  that lead there. It may be repeated, and each must match something. Globs mean
  what they mean in **rsync**\(1); see Documentation/patterns.rst.

--exclude GLOB
  Neither fetch nor delete what matches, or anything below it. It may be repeated,
  and wins over **--include**.

--files-from FILE
  Fetch only the exact paths in *FILE*, or in standard input for ``-``. They are separated by NUL
  bytes or else by line ends, and each must exist at the source. A directory comes without its
  contents. It does not go with **--delete**.

--follow
  Stay, and fetch each change of the source until the job is cancelled. A file that is being written
  waits for a later cycle. It does not go with **--shard** or **--dry-run**; see
  Documentation/replicas.rst.

--manifest FILE
  Write the files' checksums to *FILE*, in the form that **sha256sum -c** and its kin read. It must
  lie outside the directory, and does not go with **--dry-run**.

--checksums ALGORITHM
  ``xxh128``, ``sha256``, ``md5`` or ``adler32``. In a fetch it needs **--manifest**, and the
  default is what the source publishes, or else ``sha256``. In a sync the source computes them, and
  the default is ``sha256`` with **--manifest**, or else ``xxh128`` with **--verify**.

--delete
  Replace what is of another type, and once all is delivered, remove what the source
  does not have. Mounts below *DIR*, and what the export excludes, are spared. It is
  refused if the export is incomplete, or seems to lack a mount.

--max-delete N
  If **--delete** would remove more than *N* names, remove none, and fail once the
  rest is delivered.

--force
  Go on although a mount seems to be missing at the source or *DIR* seems to lack room, and
  deliver private files to a file system whose modes let others read them.

--shard <I/N>
  Fetch one of *N* parts of about equal bytes. *I* counts from 0.

--dry-run
  List what would be done, and write nothing. In JSON each of ``changes`` has a ``path``
  and an ``action``: ``delete``, ``mkdir``, ``fetch``, ``compare`` (and fetch if it
  differs) or ``mend`` (set its attributes). ``plan`` has the counts.

--verify
  Compare every file, also those that are skipped, with the source's checksum or else with the
  source, and fetch again what differs. Each such file is a ``path`` in ``differing``. With
  **--dry-run** this is a job that only compares, and whose status is 1 if there is any change to
  list.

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
  ``files_deleted``, ``files_failed``, ``files_renamed`` (among those skipped),
  ``files_deferred`` (to a later cycle), ``index_age_seconds`` (since the source was walked),
  and ``failures`` with a ``path``, a ``reason`` and a ``cause`` each. Directories count only as
  deleted or failed, and ``total_bytes`` leaves out what is skipped. With **--follow**, each cycle
  prints one line.
