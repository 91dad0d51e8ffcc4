/* The limits and intervals that both ends of the protocol rely on. docs/limits.md lists them. */
#pragma once

#define SOFTWARE_VERSION "0.2.0"
#define PROTOCOL_VERSION 2
#define DEFAULT_PORT 27350

#define KIB 1024UL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Every time in the project is in microseconds. */
#define MILLISECOND 1000L
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

#define JOB_TASKS_LIMIT 1000000000U
#define NAME_LIMIT 200U
#define RETRIES_LIMIT 1000U
#define SLOTS_LIMIT 4096U
#define DURATION_LIMIT (3650 * DAY)
#define ARGUMENT_LIMIT (128 * KIB - 1) /* Linux's own limit on one argument */
#define ITEM_LIMIT MIB                 /* a function's larger item travels as a blob */
#define SPEC_LIMIT (4 * MIB)
#define OUTPUT_LIMIT (256 * GIB)          /* one stream of one attempt, or one blob */
#define INLINE_LIMIT (64 * KIB)           /* a longer stream is a stored file */
#define CANCELLED_OUTPUT_LIMIT (16 * MIB) /* a cancel cuts a longer stream */
#define KEPT_ATTEMPTS_LIMIT 1000U         /* of one task, whose output is kept... */
#define KEPT_OUTPUT_LIMIT (256 * MIB)     /* ...while it adds up to no more than this */
#define NOTE_LIMIT (2 * KIB)

#define GPUS_LIMIT 64U
#define GPU_SHARES 1000U
#define RESOURCES_LIMIT 64U
#define UPSTREAM_LIMIT 100000U /* jobs that a job waits for, or parents of one task */
#define CHECKPOINT_PATHS_LIMIT 1000U
#define TUNNELS_LIMIT 512U /* that one key has open */
#define TOGETHER_LIMIT 4096U
#define MAIL_SIZE_LIMIT MIB
#define MAILBOX_NOTES_LIMIT 100000U
#define MAILBOX_BYTES_LIMIT GIB

#define MESSAGE_LIMIT (16 * MIB)
#define PAGE_BYTES (4 * MIB) /* senders close a message once its items or streams pass this */
#define PAGE_TASKS 16384U
#define CHECKPOINTS_PAGE 1024U
#define DIGEST_PIECE (256 * KIB) /* stored digests depend on it; the last may be shorter */
#define BULK_CHUNK DIGEST_PIECE
#define BULK_WINDOW (4 * MIB)

#define STEP_JOB (1ULL << 62) /* see Submit in jm.proto */
#define JOB_KEY_SIZE 16
#define PULSE_INTERVAL (2 * SECOND)
#define SILENCE_LIMIT (8 * SECOND) /* a peer that hears nothing for this long connects anew */
#define WAIT_LIMIT (30 * SECOND)
#define LOCATE_INTERVAL (200 * MILLISECOND)
#define SERVE_TIME (20 * SECOND)

/* ZAP status codes, which a refused peer sees on its socket monitor. */
#define ZAP_UNKNOWN_KEY 400
#define ZAP_REVOKED_KEY 500
