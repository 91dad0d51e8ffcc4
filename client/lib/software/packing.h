/* Makes compressed packs of pieces, several at once, and sends each as soon as it is made. */
#pragma once

#include "client/lib/attach/memo.h"
#include "client/lib/connection/bulk.h"
#include "client/lib/software/software.h"

typedef struct {
    jm_t *jm;
    const uint8_t *job_key;
    memos_t memos;
    meter_t meter;
    uint64_t sent; /* compressed bytes */
    bool spare;
} software_sender_t;

Pb__FileRef packing_ref(const software_sender_t *sender, const digest_t *pack);

typedef struct {
    digest_t digest;
    uint64_t size;
    uint64_t weight, count; /* of its pieces */
} sent_pack_t;

typedef VECTOR(sent_pack_t) sent_packs_t;

/* What a piece's bytes were when they were read. */
typedef struct {
    uint64_t checksum;
    bool lasts; /* as long as the piece's version does */
} piece_reading_t;

/* A piece, and the record that it has become. */
typedef struct {
    const software_piece_t *piece;
    piece_reading_t reading;
    uint32_t pack, place;
} packed_piece_t;

/* About what it adds to a pack, before compression. */
uint64_t packing_weight(const software_piece_t *piece);

/* False if it cannot be read. */
bool packing_read(const software_piece_t *piece, piece_reading_t *reading);

/* Adds to `packs`, and fills in the rest of each piece. */
bool packing_send(software_sender_t *sender, packed_piece_t *const *pieces, size_t count,
                  sent_packs_t *packs);
