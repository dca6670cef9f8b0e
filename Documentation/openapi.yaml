# SPDX-License-Identifier: GPL-2.0
openapi: 3.0.3
info:
  title: nvwan
  version: "1"
  description: >-
    The API of "nvwan serve". An answer is the JSON of the command that its summary
    names, as nvwan(8) describes it. Ignore fields that you do not know. Rates, sizes
    and times are written as on the command line, such as "40G", "512M" and "22ms".
    A body is at most 64 KiB. The unix socket needs no token.
servers:
  - url: https://{node}:{port}
    variables: {node: {default: localhost}, port: {default: "8420"}}
security: [{token: []}]

paths:
  /healthz:
    get:
      summary: What the service keeps, and its troubles. A peer that is down still gives 200.
      responses:
        "200":
          description: The service runs.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        default: &failure {$ref: "#/components/responses/Failure"}
  /metrics:
    get:
      summary: nvwan stat --prometheus
      responses:
        "200": {description: Metrics., content: {text/plain: {schema: {type: string}}}}
        default: *failure
  /v1/paths:
    get:
      summary: nvwan show
      responses: &answers
        "200": {$ref: "#/components/responses/Result"}
        default: *failure

  /v1/profiles:
    get: {summary: nvwan profile show, responses: *answers}
    post:
      summary: nvwan profile set
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Profile"}}}
      responses: *answers
  /v1/profiles/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    delete: {summary: nvwan profile del, responses: *answers}

  /v1/exports:
    get: {summary: nvwan export show, responses: *answers}
    post:
      summary: nvwan export add
      description: Replaces what a client asked for under this NQN before.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Export"}}}
      responses: *answers
  /v1/exports/{nqn}:
    parameters: &nqn [{name: nqn, in: path, required: true, schema: {type: string}}]
    delete: {summary: nvwan export del, responses: *answers}
  /v1/exports/{nqn}/refresh:
    parameters: *nqn
    post:
      summary: nvwan export add, again, which gives a changed directory a new generation
      responses: *answers

  /v1/connections:
    get: {summary: nvwan connections, responses: *answers}
    post:
      summary: nvwan connect
      description: Answers once the devices are usable. One that fails is not kept.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Connection"}}}
      responses: *answers
  /v1/connections/{nqn}:
    parameters: *nqn
    delete: {summary: nvwan disconnect, responses: *answers}

  /v1/jobs:
    get: {summary: nvwan job show, responses: *answers}
    post:
      summary: nvwan copy --detach, or nvwan fetch --detach
      description: Answers once the job has started, with its ID in job.id.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf: [{$ref: "#/components/schemas/Copy"}, {$ref: "#/components/schemas/Fetch"}]
      responses: *answers
  /v1/jobs/{id}:
    parameters: &id [{name: id, in: path, required: true, schema: {type: integer, minimum: 1}}]
    get:
      summary: nvwan job show ID
      description: The job has ended once jobs[0].state is done, failed or cancelled.
      responses: *answers
  /v1/jobs/{id}/pause:
    parameters: *id
    post: {summary: nvwan job pause, responses: *answers}
  /v1/jobs/{id}/resume:
    parameters: *id
    post: {summary: nvwan job resume, responses: *answers}
  /v1/jobs/{id}/cancel:
    parameters: *id
    post: {summary: nvwan job cancel, responses: *answers}

  /v1/history:
    get:
      summary: nvwan log --last 1000
      description: >-
        transfers holds the entries of the transfer log, oldest first. Only root gets those
        of other users.
      responses: *answers
  /v1/history/{label}:
    parameters: [{name: label, in: path, required: true, schema: {type: string}}]
    get: {summary: nvwan log --last 1000 --label LABEL, responses: *answers}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  responses:
    Result:
      description: Done.
      content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}
    Failure:
      description: >-
        400 for a malformed request, 401 without the token, 403 for a path that is not
        allowed, 404 for what does not exist, 405, 409 for a conflict with the node's state,
        413 for a body that is too large, 502 for a peer that does not answer, and 500 for
        any other cause. The body may also tell what part was done.
      content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}
  schemas:
    Result:
      type: object
      required: [version]
      additionalProperties: true
      properties:
        version: {type: integer, enum: [1]}
        warnings: {type: array, items: {type: string}}
        error:
          type: object
          properties:
            message: {type: string}
            cause:
              type: string
              description: >-
                One of source_changed, no_space, unreachable, denied, missing, conflict,
                mismatch, io_error, too_slow, killed, cancelled and other. More may be added.
            errno: {type: integer}
            usage: {type: boolean}
    Health:
      type: object
      properties:
        settled: {type: boolean, description: Each item of kept is as it was asked for.}
        jobs_to_resume: {type: integer}
        kept:
          type: array
          items:
            type: object
            properties:
              kind: {type: string, enum: [profile, export, connection, gateway]}
              name: {type: string}
              origin: {type: string, enum: [file, client]}
              settled: {type: boolean}
              trouble: {type: string}
        followers:
          description: The fetch and sync sections of the file. They do not count for settled.
          type: array
          items:
            type: object
            properties:
              kind: {type: string, enum: [fetch, sync]}
              destination: {type: string}
              running: {type: boolean, description: "Its job runs, though cycles may fail."}
              trouble: {type: string, description: Why its job could not start.}
    Profile:
      type: object
      required: [name]
      properties:
        name: &text {type: string}
        peer: *text
        rate: &amount {oneOf: [{type: string}, {type: integer}]}
        rtt: *text
        window: *amount
        max_rate: *amount
        cc: *text
        tos: *amount
        "off": &flag {type: boolean}
    Fabric:
      type: object
      required: [nqn, address]
      properties:
        nqn: *text
        address: &texts {oneOf: [{type: string}, {type: array, items: {type: string}}]}
        port: *amount
        transport: {type: string, enum: [tcp, rdma]}
    Security:
      type: object
      properties:
        tls: *flag
        dhchap_secret: &secret {type: string, description: A path in the secrets directory.}
        dhchap_ctrl_secret: *secret
    Initiator:
      type: object
      properties:
        lanes: *amount
        hostnqn: *text
        key: *secret
        no_tls: *flag
        host_address: *texts
        host_interface: *texts
        no_digest: {type: boolean, description: Accept TCP connections without digests.}
        header_digest: *flag
        data_digest: *flag
    Export:
      description: >-
        Needs device, directory or buffer, and allow_any, or allow with key, tls or
        trusted_network. Only root can make a buffer.
      allOf:
        - $ref: "#/components/schemas/Fabric"
        - $ref: "#/components/schemas/Security"
        - type: object
          properties:
            device: *texts
            directory: {type: string, description: A directory or one regular file.}
            buffer: *amount
            memory: *amount
            spill: *text
            refresh: *text
            checksums: &algorithm {type: string, enum: [xxh128, sha256, md5, adler32]}
            allow: *texts
            allow_any: *flag
            key: *texts
            trusted_network: *flag
            read_only: *flag
            writable: *flag
            exclude: *texts
            user: *text
            force: *flag
    Connection:
      allOf:
        - $ref: "#/components/schemas/Fabric"
        - $ref: "#/components/schemas/Initiator"
        - $ref: "#/components/schemas/Security"
    Job:
      allOf:
        - $ref: "#/components/schemas/Initiator"
        - $ref: "#/components/schemas/Security"
        - type: object
          required: [source, destination]
          properties:
            source: &end {type: string, description: "An absolute path, or nvme+tcp://HOST/NQN"}
            destination: *end
            address:
              description: Further addresses of a URL's target, for further rails.
              oneOf: [{type: string}, {type: array, items: {type: string}}]
            verify: *flag
            label: *text
            weight: *amount
            max_rate: *amount
            min_rate: *amount
            min_rate_time: *text
            deadline: *text
            outage_time: *text
    Copy:
      allOf:
        - $ref: "#/components/schemas/Job"
        - type: object
          properties:
            kind: {type: string, enum: [copy], default: copy}
            force: *flag
            resume: *flag
            src_offset: *amount
            dst_offset: *amount
            length: *amount
            checkpoint_interval: *text
    Fetch:
      allOf:
        - $ref: "#/components/schemas/Job"
        - type: object
          required: [kind]
          properties:
            kind: {type: string, enum: [fetch]}
            include: *texts
            exclude: *texts
            files_from: {type: string, description: The absolute path of a list of names.}
            follow: {type: boolean, description: Fetch each change until the job is cancelled.}
            manifest: {type: string, description: An absolute path outside the destination.}
            checksums: *algorithm
            delete: *flag
            max_delete: *amount
            force: *flag
            shard: *text
            user: *text
            owners: *flag
