/* A worker reads the pieces that it fetches from the files of a manager of its own machine and
 * account. It checks them as it does any others. */
#pragma once

#include "common/net/local_key.h"
#include "common/transfer/transfer.h"

/* All zeroes asks for the bytes. */
typedef struct {
    bool is_on;
    curve_key_t key;
} local_pieces_t;

local_pieces_t local_pieces_for(const char *address);

/* Has the Get ask where its piece is. It then points into `self`. */
void local_pieces_ask(local_pieces_t *self, Pb__Get *get);

/* The reply's bytes, or those of the file that it names. None if that cannot be read. */
ProtobufCBinaryData local_pieces_read(const local_pieces_t *self, const Pb__Chunk *reply,
                                      transfer_mark_t mark, arena_t *arena);
