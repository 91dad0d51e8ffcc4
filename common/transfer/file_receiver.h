/* Fetches one stored file as a series of Gets, and checks it. No I/O. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"
#include "common/files/digest.h"
#include "common/transfer/transfer.h"

#define FILE_SIZE_UNKNOWN UINT64_MAX

typedef struct {
    Pb__FileRef file;
    uint64_t asked, received, size;
    uint64_t until; /* unless 0, nothing from here on is asked for */
    bool is_complete_stream;
    digester_t *digester; /* of a blob, until its end */
    bool resumed;
    bool bad_piece; /* the one at `received` came wrong, and is asked for again */
    bool bad_blob;  /* all that is left is to tell the manager */
} file_receiver_t;

/* A stream or backup, from `offset` on. Each piece is checked as it comes. If its size is unknown
 * it may still grow, and is read as far as it went when it was first asked for.
 * What `file` points into must outlive the receiver. */
file_receiver_t file_receiver_for_stream(const Pb__FileRef *file, uint64_t offset, uint64_t size);

/* A blob, which is checked at its end. Takes the digester, and goes on after the bytes that it has
 * been given. */
file_receiver_t file_receiver_for_blob(const Pb__FileRef *file, digester_t *digester);
void file_receiver_free(file_receiver_t *self);

/* Of a complete stream, with no request unanswered: go on from `offset`, as far as `until`. */
void file_receiver_seek(file_receiver_t *self, uint64_t offset, uint64_t until);

bool file_receiver_has_request(const file_receiver_t *self);

/* Fills in the next Get, which points into the receiver. */
transfer_mark_t file_receiver_request(file_receiver_t *self, Pb__Get *get);

/* Whatever the step, `bytes` are the file's next, and may be none. They point into the chunk. */
transfer_step_t file_receiver_on_reply(file_receiver_t *self, transfer_mark_t mark,
                                       const Pb__Chunk *chunk, ProtobufCBinaryData *bytes,
                                       fault_t *fault);

/* The unanswered requests will never be answered. */
void file_receiver_rewind(file_receiver_t *self);
