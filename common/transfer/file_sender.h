/* Sends one file as a series of Puts, and only what the other side lacks. The file may still be
 * growing. No I/O. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"
#include "common/files/digest.h"
#include "common/transfer/transfer.h"

typedef struct {
    uint64_t size;
    digest_t digest; /* of a stream's first `size` bytes; a blob's is in its name */
} file_extent_t;

typedef struct {
    Pb__FileRef file;
    file_extent_t latest;
    file_extent_t goal; /* kept until it is reached, since only then can it be checked and shown */
    uint64_t sent, confirmed;
    bool ended, finish_sent;
    bool must_probe, probing; /* an empty Put finds where to go on */
} file_sender_t;

/* What `file` points into must outlive the sender. */
file_sender_t file_sender_for_blob(const Pb__FileRef *file, uint64_t size);
file_sender_t file_sender_for_stream(const Pb__FileRef *file);

/* The stream now has this many bytes and, if it has `ended`, will get no more. */
void file_sender_grow(file_sender_t *self, file_extent_t extent, bool ended);

bool file_sender_has_request(const file_sender_t *self);

/* Fills in the next Put, which points into the sender. The driver then reads `data.len` bytes from
 * `offset` into its `data`. */
transfer_mark_t file_sender_request(file_sender_t *self, Pb__Put *put, arena_t *arena);

/* The Put that it has just filled in stands for the bytes up to `end`, in some other form. */
void file_sender_stretch(file_sender_t *self, Pb__Put *put, uint64_t end);

transfer_step_t file_sender_on_reply(file_sender_t *self, transfer_mark_t mark,
                                     const Pb__Stored *stored, fault_t *fault);

/* The unanswered requests will never be answered. */
void file_sender_rewind(file_sender_t *self);
