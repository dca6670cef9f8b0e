# SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note
name: nvwan
protocol: genetlink-legacy
uapi-header: nvwan.h
version: 1
doc: |
  Paths, profiles and counters of the nvwan module. Rates are in bits a second,
  sizes in bytes and times in microseconds. An address is 4 or 16 bytes in
  network order.

definitions:
  - name: role
    type: enum
    entries: [host, target]
  - name: transport
    type: enum
    entries: [tcp, rdma]
  - name: mode
    type: enum
    entries: [lan, wan, "off"]
  - name: limit
    type: enum
    doc: What decided the window. See Documentation/tuning.rst.
    entries: [none, initial, measured, profile, max-rate, budget, local-scale, peer-scale]
  - name: target-state
    type: enum
    doc: Whether nvmet's commands are counted. See Documentation/troubleshooting.rst.
    entries: [absent, untraced, waiting, counting, refuted]
  - {name: latency-first, type: const, value: 64, doc: Bucket N ends at this times 2^N.}
  - {name: latency-buckets, type: const, value: 19, doc: The last has no bound.}

attribute-sets:
  - name: path
    attributes:
      - {name: pad, type: pad}
      - {name: id, type: u32, doc: Also the name of the path's folder in sysfs.}
      - {name: role, type: u32, enum: role}
      - {name: transport, type: u32, enum: transport}
      - {name: peer, type: binary}
      - {name: local, type: binary, doc: Absent where it is not known.}
      - {name: netns, type: u32, doc: Inode number of the network namespace.}
      - {name: mode, type: u32, enum: mode}
      - {name: limit, type: u32, enum: limit}
      - {name: rtt, type: u32, doc: As measured; 0 until known.}
      - {name: rate, type: u64, doc: Both directions over the last second.}
      - {name: window, type: u64, doc: 0 unless the mode is wan.}
      - {name: readahead, type: u64, doc: The largest among the path's namespaces.}
      - {name: buffers, type: u64, doc: The sum of the socket limits that nvwan has set.}
      - {name: connections, type: u32, doc: Open TCP connections.}
      - {name: lanes, type: u32, doc: Controllers that have a namespace; 0 on a target.}
      - {name: cc, type: string, doc: The congestion control in force.}
      - {name: profile, type: string, doc: Absent if none matches.}
      - {name: max-rate, type: u64}
      - {name: tos, type: u8}
      - {name: device, type: string, multi-attr: true, doc: The first 128 namespaces.}
      - {name: retransmits, type: u64, doc: TCP segments sent again.}
      - {name: totals, type: u32, doc: The ID of its totals.}
      - name: unsent
        type: u64
        doc: Given to TCP and not yet sent. This and the rest need an open connection.
      - {name: unacked, type: u64, doc: Given to TCP and not yet acknowledged.}
      - {name: quiet, type: u64, doc: The time since a segment last came or went.}
      - {name: local-scale, type: u8, doc: The smallest window scale of this end.}
      - {name: peer-scale, type: u8}
      - {name: own-tos, type: s32, doc: The TOS with which the sockets were made; -1 if they differ.}
      - name: queueing
        type: u32
        doc: What queues added to the round trip in the last second; 0 without load, and on RDMA.
  - name: profile
    attributes:
      - {name: pad, type: pad}
      - name: name
        type: string
        doc: Letters, digits, '.', '_' and '-'.
        checks: {min-len: 1, max-len: 31}
      - name: peer
        type: binary
        doc: Absent for every peer. Bits past the prefix are ignored.
        checks: {min-len: 4, max-len: 16}
      - {name: prefix-len, type: u8, checks: {max: 128}, doc: Absent for the whole address.}
      - {name: rate, type: u64, checks: {min: 100000, max: 10000000000000}}
      - {name: rtt, type: u32, checks: {min: 1, max: 10000000}}
      - {name: window, type: u64, checks: {min: 131072, max: 68719476736}}
      - {name: max-rate, type: u64, checks: {min: 100000, max: 10000000000000}}
      - {name: cc, type: string, checks: {max-len: 15}}
      - {name: tos, type: u8}
      - {name: "off", type: flag, doc: Excludes every other override.}
  - name: account
    attributes:
      - {name: id, type: u32}
      - {name: role, type: u32, enum: role}
      - {name: overflow, type: flag, doc: Takes what found no room. It has no names.}
      - {name: transport, type: u32, enum: transport, doc: On a host.}
      - {name: peer, type: binary, doc: On a host where it is known.}
      - {name: local, type: binary}
      - {name: subsysnqn, type: string, doc: Any bytes but 0.}
      - {name: hostnqn, type: string, doc: On a target.}
      - {name: nsid, type: u32, doc: 0 for commands that never reached a namespace.}
      - {name: read, type: nest, nested-attributes: counts}
      - {name: write, type: nest, nested-attributes: counts}
  - name: counts
    attributes:
      - {name: pad, type: pad}
      - {name: bytes, type: u64, doc: Of the commands that succeeded.}
      - {name: commands, type: u64, doc: That completed with or without an error.}
      - {name: errors, type: u64}
      - {name: in-flight, type: u64, doc: Bytes.}
      - {name: latency-sum, type: u64}
      - {name: latency, type: binary, sub-type: u64, doc: The commands in each bucket.}
  - name: totals
    attributes:
      - {name: pad, type: pad}
      - {name: id, type: u32}
      - {name: overflow, type: flag, doc: It has none of the next four.}
      - {name: role, type: u32, enum: role}
      - {name: transport, type: u32, enum: transport}
      - {name: peer, type: binary}
      - {name: local, type: binary}
      - {name: sent, type: u64, doc: TCP bytes acknowledged.}
      - {name: received, type: u64}
      - {name: segments-sent, type: u64, doc: With data.}
      - {name: segments-received, type: u64}
      - {name: retransmits, type: u64}
      - {name: out-of-order, type: u64}
      - {name: reconnects, type: u64, doc: Of a host's controllers.}
      - {name: by-network, type: u64, doc: The time for which it held sending back.}
      - {name: by-receiver, type: u64}
      - {name: by-sender, type: u64}
      - {name: digest-errors, type: u64, doc: PDUs that arrived damaged.}
      - {name: peer-closes, type: u64, doc: Connections that the peer closed in order.}
      - {name: duplicates, type: u64, doc: Segments that the peer says it got twice.}
  - name: target
    doc: |
      From req-cmd on, the offset of a member of one of nvmet's structures. Where
      nvmet_ctrl has no subsysnqn, give ctrl-subsys and subsys-subsysnqn instead.
    attributes:
      - {name: state, type: u32, enum: target-state}
      - {name: generation, type: u32, doc: Changes each time that nvmet is loaded.}
      - {name: req-cmd, type: u32, checks: {max: 16384}}
      - {name: req-cqe, type: u32, checks: {max: 16384}}
      - {name: req-sq, type: u32, checks: {max: 16384}}
      - {name: req-ns, type: u32, checks: {max: 16384}}
      - {name: req-transfer-len, type: u32, checks: {max: 16384}}
      - {name: sq-ctrl, type: u32, checks: {max: 16384}}
      - {name: sq-qid, type: u32, checks: {max: 16384}}
      - {name: ctrl-subsysnqn, type: u32, checks: {max: 16384}}
      - {name: ctrl-hostnqn, type: u32, checks: {max: 16384}}
      - {name: ctrl-subsys, type: u32, checks: {max: 16384}}
      - {name: subsys-subsysnqn, type: u32, checks: {max: 16384}}
  - name: admission
    doc: The offset of a member of nvmet_tcp_cmd, nvmet_req or nvmet_tcp_queue.
    attributes:
      - {name: cmd-req, type: u32, checks: {max: 16384}}
      - {name: cmd-queue, type: u32, checks: {max: 16384}}
      - {name: req-sq, type: u32, checks: {max: 16384}}
      - {name: queue-sq, type: u32, checks: {max: 16384}}
      - {name: queue-sock, type: u32, checks: {max: 16384}}
      - {name: queue-key, type: u32, checks: {max: 16384}}
  - name: listeners
    attributes:
      - {name: group, type: u32, checks: {min: 1}, doc: A multicast group of any generic family.}

operations:
  list:
    - name: path-get
      doc: List the paths, in order of id.
      attribute-set: path
      dump:
        reply:
          attributes: [id, role, transport, peer, local, netns, mode, limit, rtt, rate, window,
                       readahead, buffers, connections, lanes, cc, profile, max-rate, tos,
                       device, retransmits, totals, unsent, unacked, quiet, local-scale,
                       peer-scale, own-tos, queueing]
    - name: profile-get
      doc: List the profiles, in order of name.
      attribute-set: profile
      dump:
        reply: &profile
          attributes: [name, peer, prefix-len, rate, rtt, window, max-rate, cc, tos, "off"]
    - name: profile-set
      doc: |
        Create a profile, or replace it whole. It is in force when the reply
        comes. There are at most 256, and no two cover exactly the same peers.
      attribute-set: profile
      flags: [admin-perm]
      do:
        request: *profile
    - name: profile-del
      doc: Delete a profile.
      attribute-set: profile
      flags: [admin-perm]
      do:
        request:
          attributes: [name]
    - name: account-get
      doc: List the counters of commands, in order of id.
      attribute-set: account
      dump:
        reply:
          attributes: [id, role, overflow, transport, peer, local, subsysnqn, hostnqn, nsid,
                       read, write]
    - name: totals-get
      doc: List the counters of paths, in order of id.
      attribute-set: totals
      dump:
        reply:
          attributes: [id, overflow, role, transport, peer, local, sent, received, segments-sent,
                       segments-received, retransmits, out-of-order, reconnects, by-network,
                       by-receiver, by-sender, digest-errors, peer-closes, duplicates]
    - name: target-get
      doc: Tell whether nvmet's commands are counted.
      attribute-set: target
      do:
        reply:
          attributes: [state, generation]
    - name: target-set
      doc: |
        Give nvmet's layout, in the state waiting or refuted. It also needs
        CAP_SYS_MODULE. Read the generation before the layout.
      attribute-set: target
      flags: [admin-perm]
      do:
        request:
          attributes: [generation, req-cmd, req-cqe, req-sq, req-ns, req-transfer-len, sq-ctrl,
                       sq-qid, ctrl-subsysnqn, ctrl-hostnqn, ctrl-subsys, subsys-subsysnqn]
    - name: path-ntf
      doc: |
        A path is new, its window has changed by a quarter, or its mode, limit,
        lanes, connections, profile, cap or congestion control has changed.
      notify: path-get
      mcgrp: paths
    - {name: path-del-ntf, doc: A path has gone., notify: path-get, mcgrp: paths}
    - {name: target-ntf, doc: Sent within a second of a change., notify: target-get, mcgrp: paths}
    - {name: account-ntf, doc: Each second if it changed., notify: account-get, mcgrp: stats}
    - {name: totals-ntf, doc: Each second if they changed., notify: totals-get, mcgrp: stats}
    - name: admission-set
      doc: |
        From now on, let each TLS key of nvmet-tcp open only the subsystem and
        the host that it is named for. It also needs CAP_SYS_MODULE. Without
        attributes, it fails with ENODATA if the module has no layout yet.
      attribute-set: admission
      flags: [admin-perm]
      do:
        request:
          attributes: [cmd-req, cmd-queue, req-sq, queue-sq, queue-sock, queue-key]
    - name: listeners-get
      doc: Fails with ESRCH if nothing listens to the group, as when tlshd is not running.
      attribute-set: listeners
      do:
        request:
          attributes: [group]

mcast-groups:
  list:
    - name: paths
    - name: stats
