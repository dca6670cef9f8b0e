# SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note
---
name: nvwan_dataset
protocol: genetlink-legacy
version: 1
uapi-header: uapi/nvwan_dataset.h
doc: >-
  Block devices that show the files of a tree, another block device, or memory. All but
  a relay, an inbox and a buffer fail every write. Sizes and offsets are in bytes. All commands
  also need CAP_SYS_ADMIN. The header lays out the map.

definitions:
  - {name: devices-max, type: const, value: 4096}
  - {name: label-max, type: const, value: 4000}
  - {name: size-max, type: const, value: 6917529027641081856}
  - {name: chunk-max, type: const, value: 16384, doc: A chunk of the map.}
  - {name: name-max, type: const, value: 1023, doc: One component of a path.}
  - name: large
    type: const
    value: 1048576
    doc: From this size on a file is read directly, where its alignment allows.
  - {name: depth-max, type: const, value: 4096, doc: The directories of a path.}
  - {name: states-max, type: const, value: 256, doc: The names in one request for states.}
  - {name: piece, type: const, value: 65536, doc: How much of a file one hash covers.}
  - {name: spill-chunk, type: const, value: 262144, doc: A spill file is as long as whole ones.}
  - name: flag
    type: flags
    name-prefix: nvwan-dataset-
    entries:
      - {name: busy, doc: It is open or mapped for writing on this host.}
      - {name: watched, doc: Its times can miss a mapped store. Its version counts writers too.}
      - {name: hashed, doc: Only its contents can tell a change.}
      - {name: remote, doc: A server sets its times. It hears late of a writer here.}
      - {name: growing, doc: Only in a guard that is hashed. The file may have become longer.}
  - name: state
    type: struct
    members:
      - name: generation
        type: u64
        doc: Changes when the inode's number is reused, or a watch begins.
      - {name: version, type: u64, doc: For a file that is watched.}
      - {name: flags, type: u32, enum: flag}
      - {name: error, type: u32, doc: A positive errno value; ESTALE if it is no regular file.}
  - name: image
    type: struct
    members:
      - {name: fd, type: u32, doc: A regular file that a loop device shows.}
      - {name: writers, type: u32, doc: The drive's loop devices that have it open for writing.}
  - name: want
    type: struct
    members:
      - {name: position, type: u64, doc: Where in the inbox the bytes are to be written.}
      - {name: offset, type: u64, doc: In the image.}
      - {name: length, type: u32}
      - {name: error, type: u32, doc: "When written back: EREMOTEIO, or any other for EIO."}

attribute-sets:
  - name: dataset
    name-prefix: nvwan-dataset-a-
    attributes:
      - name: name
        type: string
        checks: {max-len: 31}
        doc: The device's, which is "nvwan-" and 16 random hexadecimal digits.
      - name: label
        type: string
        checks: {max-len: label-max}
        doc: Shown in /sys/block/NAME/nvwan/label, and not interpreted.
      - {name: source-fd, type: u32, doc: A directory or a block device that is open for reading.}
      - {name: map-fd, type: u32, doc: A regular file that is open for buffered reading.}
      - {name: size, type: u64, checks: {min: 512, max: size-max}, doc: In whole sectors.}
      - {name: marks, type: u64, doc: Where in the map they start.}
      - {name: mark-count, type: u32}
      - name: relay
        type: flag
        doc: >-
          For a block device. Reads ahead of sequential readers, and
          passes writes and flushes on if the source is open for writing.
      - {name: files, type: binary, doc: "Names in the source, each with a final zero byte."}
      - {name: states, type: binary, doc: A struct state for each name.}
      - name: images
        type: binary
        doc: >-
          For a block device without a relay, a struct image for each file in its
          stack. Their other writers count as writers of the drive.
      - {name: inbox, type: string, doc: The name of a mirror's writable device.}
      - {name: control-fd, type: u32}
      - {name: id, type: u64, doc: A buffer's. It is random, and a stream's messages must have it.}
      - {name: memory, type: u64, doc: "At most the size, and less only with a spill file."}
      - {name: spill-fd, type: u32, doc: A regular file that is open for direct I/O both ways.}
      - {name: node, type: u32, doc: The NUMA node of a buffer's memory.}

operations:
  list:
    - name: add
      doc: >-
        Makes a device, which lasts until it is removed or the module is unloaded.
        A directory needs map-fd, size, marks and mark-count, and a block device
        takes none of them. Files are opened with the sender's credentials. A read
        fails with EREMOTEIO if a file is not as the map says, and with EIO for any
        other cause, a damaged map included.
      attribute-set: dataset
      flags: [admin-perm]
      do:
        request:
          attributes: [label, source-fd, map-fd, size, marks, mark-count, relay, images]
        reply:
          attributes: [name]
    - name: del
      doc: Removes a device, even one that is open, and waits for the reads under way.
      attribute-set: dataset
      flags: [admin-perm]
      do:
        request:
          attributes: [name]
    - name: inspect
      doc: >-
        Tells what stat() does not of the regular files in a directory, with the
        sender's credentials. It opens none of them. A tmpfs or hugetlbfs is watched
        for writers from then on, until it is unmounted or the module is unloaded.
      attribute-set: dataset
      flags: [admin-perm]
      do:
        request:
          attributes: [source-fd, files]
        reply:
          attributes: [states]
    - name: mirror
      doc: >-
        Makes an image of that size, whose reads wait, and an inbox. Reading the
        control file gives a struct want for each new read, and never waits. The
        read ends once its bytes have been written to the inbox, or fails when its
        want is written back. Closing the file removes both devices.
      attribute-set: dataset
      flags: [admin-perm]
      do:
        request:
          attributes: [label, size]
        reply:
          attributes: [name, inbox, control-fd]
    - name: buffer
      doc: >-
        Makes a buffer, and sets its memory aside from the budget. It needs size, id and memory.
        Whatever the spill file held is discarded.
      attribute-set: dataset
      flags: [admin-perm]
      do:
        request:
          attributes: [label, size, id, memory, spill-fd, node]
        reply:
          attributes: [name]
