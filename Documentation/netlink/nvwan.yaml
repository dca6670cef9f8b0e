# SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note
name: nvwan
protocol: genetlink-legacy
uapi-header: nvwan.h
version: 1
doc: |
  Paths and profiles of the nvwan module. Rates are in bits a second, sizes in
  bytes and times in microseconds. An address is 4 or 16 bytes in network order.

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

operations:
  list:
    - name: path-get
      doc: List the paths, in order of id.
      attribute-set: path
      dump:
        reply:
          attributes: [id, role, transport, peer, local, netns, mode, limit, rtt, rate, window,
                       readahead, buffers, connections, lanes, cc, profile, max-rate, tos,
                       device, retransmits]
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
