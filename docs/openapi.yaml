openapi: 3.0.3
info:
  title: anchord
  version: "1"
  description: |
    Anchors Merkle roots on Nostr relays. http.md, beside this file, explains the routes
    and their limits. A token sees only the anchors of its own source. Later versions may
    add members, states and error codes, so ignore those that you do not know.
servers:
  - url: http://127.0.0.1:8464
security:
  - bearer: []

paths:
  /v1/anchors:
    post:
      operationId: submit
      summary: Anchor a root, or an array of them
      description: To send a request again is always safe. An array gets the status of its worst record.
      parameters:
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Request"
                - {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Request"}}
      responses:
        "200":
          description: Every anchor is complete.
          content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}
        "202":
          description: Every request is stored, and some anchor is not complete yet.
          content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}
        "409":
          description: Some anchor will not become complete by waiting. Its record's error or state says why.
          content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}
        "422":
          description: Some request was rejected. Its record's error says why. The others stand.
          content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: list
      summary: List the latest records, newest anchor first
      description: While a page has a next, ask again with the same filter and that as after, even if the page is empty.
      parameters:
        - {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
        - {name: series, in: query, schema: {type: string}}
        - {name: scope, in: query, schema: {type: string}}
        - {name: since, in: query, schema: {type: string}, description: "RFC 3339, a date in UTC, or Unix seconds."}
        - {name: until, in: query, schema: {type: string}, description: As since. A date includes its whole day.}
        - {name: unfinished, in: query, schema: {type: boolean}, description: Only anchors with an execution that is redeemed and not done.}
        - {name: after, in: query, schema: {type: string}, description: The next of the page before.}
      responses:
        "200":
          description: A page of up to 100 records.
          content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/anchors/{id}:
    get:
      operationId: status
      summary: Get an anchor's latest record
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/wait"
      responses:
        "200":
          description: The record. With wait, the anchor is complete.
          content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}
        "202":
          description: Only with wait. The anchor is not complete yet.
          content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}
        "409":
          description: Only with wait. The anchor will not become complete by waiting.
          content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}
        "422":
          description: Only with wait. The id is that of a rejected request.
          content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/anchors/{id}/bundle:
    get:
      operationId: bundle
      summary: Get the evidence to hand to an auditor
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: A bundle, which witness check reads.
          content: {application/json: {schema: {$ref: "#/components/schemas/Bundle"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Refused"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/anchors/{id}/use:
    post:
      operationId: use
      summary: Ask for a use token, for which the relays are read afresh
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [execution_id]
              properties:
                execution_id: {$ref: "#/components/schemas/ExecutionID"}
                once: {type: string, enum: [scope], description: Redeem the execution on at most one anchor of the scope.}
                ttl_seconds: {type: integer, minimum: 1, maximum: 3600, default: 60}
      responses:
        "200":
          description: The token, and the record that issued it.
          content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/anchors/{id}/redeem:
    post:
      operationId: redeem
      summary: Spend a use token, which succeeds once for an execution
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [execution_id, token]
              properties:
                execution_id: {$ref: "#/components/schemas/ExecutionID"}
                token: {type: string}
      responses:
        "200":
          description: The record that spends the token. Act now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/anchors/{id}/done:
    post:
      operationId: done
      summary: Say that a redeemed execution's act has happened
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [execution_id]
              properties:
                execution_id: {$ref: "#/components/schemas/ExecutionID"}
                skipped: {type: boolean, description: The service chose not to act.}
      responses:
        "200":
          description: The record that says so. A repeat gives the same.
          content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Refused"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/find:
    get:
      operationId: find
      summary: Find the anchors of a root, of a scope, or of the start of an id
      description: Give exactly one of the parameters.
      parameters:
        - {name: root, in: query, schema: {type: string}}
        - {name: scope, in: query, schema: {type: string}}
        - {name: prefix, in: query, schema: {type: string}, description: "The first 4 to 64 digits of an anchor's id, its root or its event's id."}
      responses:
        "200":
          description: The latest records of up to 100 anchors, newest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/Found"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: A token from anchord token SOURCE.}

  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}, description: The anchor_id of a record.}
    wait:
      name: wait
      in: query
      description: How long to wait for the anchor to become complete, up to five minutes.
      schema: {type: string, example: 30s}

  headers:
    Retry-After: {required: true, schema: {type: integer, minimum: 1}, description: The seconds after which to try again.}

  responses:
    Invalid:
      description: The query or the body is malformed (invalid_request).
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
    Unauthorized:
      description: The bearer token is missing or wrong (unauthorized).
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
    NotFound:
      description: No record of this source has the id (not_found).
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
    Refused:
      description: The anchor's state or history forbids it. acting.md lists the codes.
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
    TooLarge:
      description: The body is larger than 1 MiB (too_large).
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
    RateLimited:
      description: The token is past its rate, or has too many requests under way (rate_limited).
      headers: {Retry-After: {$ref: "#/components/headers/Retry-After"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
    Unavailable:
      description: The daemon cannot answer now (unavailable). It is safe to try again.
      headers: {Retry-After: {$ref: "#/components/headers/Retry-After"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}

  schemas:
    Digest: {type: string, pattern: "^[0-9a-f]{64}$"}
    ExecutionID: {type: string, minLength: 1, maxLength: 512, description: "Names one act, and is its idempotency key."}
    State:
      type: string
      description: One of pending, partial, complete, failed, rejected, cancelling, cancelled and retired.
      example: complete
    Passport:
      type: object
      description: How the root was built. passport.md specifies it.
      additionalProperties: true
      example: {construction: rfc6962}

    Request:
      type: object
      description: nats.md specifies each member.
      additionalProperties: false
      required: [root, passport]
      properties:
        root: {type: string, description: 32 bytes as hex., example: 7c4817ca249edfeae259b98abf63ed38a31d9dbeebf5ee23139410a7a7f63b37}
        passport: {$ref: "#/components/schemas/Passport"}
        scope: {type: string, description: What the root is about. It becomes public., example: run/17}
        series: {type: string, description: The growing log of which the root is a head. It becomes public.}
        supersedes: {type: string, description: The id of the anchor that this one succeeds.}
        on_behalf_of: {type: string, description: "It is kept in the record, and never sent to a relay."}
        manifest: {description: The steps from which the daemon recomputes the root before it signs. See manifests.md.}
        consistency:
          type: array
          maxItems: 8
          description: Proofs from earlier heads of the series.
          items:
            type: object
            required: [leaf_count, root, path]
            properties:
              leaf_count: {type: integer}
              root: {type: string}
              path: {type: array, items: {type: string}}

    Submitted:
      oneOf:
        - $ref: "#/components/schemas/Record"
        - {type: array, items: {$ref: "#/components/schemas/Record"}}

    Record:
      type: object
      description: A snapshot of one anchor. These are the members that a client needs, and record.md specifies them all.
      additionalProperties: true
      required: [record_version, anchor_id, source, revision, state, at]
      properties:
        record_version: {type: integer}
        anchor_id: {$ref: "#/components/schemas/Digest"}
        source: {type: string}
        revision: {type: integer}
        state: {$ref: "#/components/schemas/State"}
        at: {type: string, format: date-time}
        first_complete_at: {type: string, format: date-time}
        claim:
          type: object
          additionalProperties: true
          required: [source, root, passport]
          properties:
            source: {type: string}
            root: {$ref: "#/components/schemas/Digest"}
            passport: {$ref: "#/components/schemas/Passport"}
            scope: {type: string}
            series: {type: string}
        event: {$ref: "#/components/schemas/Event"}
        relays:
          type: array
          items:
            type: object
            additionalProperties: true
            required: [url, status]
            properties:
              url: {type: string}
              status: {type: string}
              message: {type: string, description: The relay's own words. Treat them as untrusted.}
        successor: {$ref: "#/components/schemas/Digest"}
        error: {$ref: "#/components/schemas/Error"}

    Event:
      type: object
      description: The signed Nostr event. event.md specifies it.
      required: [id, pubkey, created_at, kind, tags, content, sig]
      properties:
        id: {$ref: "#/components/schemas/Digest"}
        pubkey: {type: string}
        created_at: {type: integer, format: int64}
        kind: {type: integer}
        tags: {type: array, items: {type: array, items: {type: string}}}
        content: {type: string}
        sig: {type: string}

    Page:
      type: object
      required: [records]
      properties:
        records: {type: array, items: {$ref: "#/components/schemas/Record"}}
        next: {type: string, description: The last page has none.}
        executions:
          type: array
          description: With unfinished, the executions of these anchors that are redeemed and not done.
          items:
            type: object
            required: [anchor_id, execution_id]
            properties:
              anchor_id: {$ref: "#/components/schemas/Digest"}
              execution_id: {$ref: "#/components/schemas/ExecutionID"}
        compact: {type: boolean, description: This source's new anchors go into compact batches.}

    Found:
      type: object
      required: [records, more]
      properties:
        records: {type: array, items: {$ref: "#/components/schemas/Record"}}
        more: {type: boolean, description: Older anchors were left out.}

    Grant:
      type: object
      required: [token, record]
      properties:
        token: {type: string}
        record: {$ref: "#/components/schemas/Record"}

    Bundle:
      type: object
      description: Save it as it is. evidence.md specifies it.
      additionalProperties: true
      required: [bundle_version, event]
      properties:
        bundle_version: {type: integer}
        event: {$ref: "#/components/schemas/Event"}

    Failure:
      type: object
      description: The reply when there is no record to give. It has no record_version.
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Error"}

    Error:
      type: object
      required: [code, message]
      properties:
        code: {type: string, description: The part that programs may rely on.}
        message: {type: string}
        anchor_id: {$ref: "#/components/schemas/Digest"}
        done: {type: boolean, description: "With already_redeemed, whether the execution on anchor_id is done."}
