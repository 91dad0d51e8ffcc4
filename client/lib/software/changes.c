#include "client/lib/software/changes.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define UNPACKED UINT32_MAX
#define MANY_PACKS 100 /* beyond this, small ones are merged */
#define SMALL_PACK MIB
#define FEW_BYTECODE_FILES 100

/* The memo is the number of packs, the packs, and then these in order of their names. */
typedef struct {
    XXH128_hash_t name;         /* of the whole FileEntry */
    uint64_t version, checksum; /* the same version, unless it is 0, means the same bytes */
    uint32_t pack, place;
} remembered_t;

typedef struct {
    software_sender_t *sender;
    arena_t *arena;
    const char *memo_name;
    bytes_t memo;
    const sent_pack_t *earlier;
    const remembered_t *remembered;
    size_t earlier_count, remembered_count;

    size_t count;
    packed_piece_t *pieces;
    remembered_t *records; /* for each piece */
    VECTOR(packed_piece_t *) fresh;
    sent_packs_t packs;
    bool memo_is_stale;
} changes_t;

static int name_compare(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(XXH128_hash_t));
}

static void memo_recall(changes_t *self)
{
    uint64_t count;

    self->memo = memo_read(&self->sender->memos, self->memo_name);
    if (self->memo.count < sizeof count)
        return;
    memcpy(&count, self->memo.at, sizeof count);

    size_t size = self->memo.count - sizeof count;

    if (count > size / sizeof(sent_pack_t))
        return;
    self->earlier = (const sent_pack_t *)(self->memo.at + sizeof count);
    self->earlier_count = count;
    self->remembered = (const remembered_t *)(self->earlier + count);
    self->remembered_count = (size - count * sizeof(sent_pack_t)) / sizeof(remembered_t);
}

static void memo_save(changes_t *self)
{
    uint64_t count = self->packs.count;
    bytes_t memo = {0};

    for (size_t i = 0; i < self->count; i++) {
        if (!self->pieces[i].reading.lasts)
            self->records[i].version = 0;
        self->records[i].checksum = self->pieces[i].reading.checksum;
        self->records[i].pack = self->pieces[i].pack;
        self->records[i].place = self->pieces[i].place;
    }
    qsort(self->records, self->count, sizeof *self->records, name_compare);
    bytes_append(&memo, &count, sizeof count);
    bytes_append(&memo, self->packs.at, count * sizeof *self->packs.at);
    bytes_append(&memo, self->records, self->count * sizeof *self->records);
    memo_write(&self->sender->memos, self->memo_name, memo.at, memo.count);
    free(memo.at);
}

static remembered_t record_of(const software_piece_t *piece, bytes_t *buffer)
{
    buffer->count = 0;
    wire_encode(&piece->entry, buffer);
    return (remembered_t){XXH3_128bits(buffer->at, buffer->count),
                          .version = XXH3_64bits(&piece->version, sizeof piece->version)};
}

/* conda and uv move the ctime of a file whenever they link it into another environment, so a new
 * version is only a reason to look. */
static void piece_recognise(changes_t *self, packed_piece_t *packed, const remembered_t *now)
{
    const remembered_t *then =
        self->remembered_count
            ? bsearch(now, self->remembered, self->remembered_count, sizeof *now, name_compare)
            : NULL;

    if (!then || then->pack >= self->earlier_count ||
        then->place >= self->earlier[then->pack].count)
        return;
    packed->reading = (piece_reading_t){then->checksum, .lasts = now->version == then->version};

    bool is_known = packed->reading.lasts || packing_read(packed->piece, &packed->reading);

    self->memo_is_stale |= then->version != (packed->reading.lasts ? now->version : 0);
    if (is_known && packed->reading.checksum == then->checksum) {
        packed->pack = then->pack;
        packed->place = then->place;
    }
}

static void pieces_recognise(changes_t *self, const software_pieces_t *pieces)
{
    bytes_t buffer = {0};

    for (size_t i = 0; i < self->count; i++) {
        self->pieces[i] = (packed_piece_t){&pieces->at[i], .pack = UNPACKED};
        self->records[i] = record_of(&pieces->at[i], &buffer);
        piece_recognise(self, &self->pieces[i], &self->records[i]);
    }
    free(buffer.at);
}

static bool pack_is_worth_keeping(const changes_t *self, const sent_pack_t *pack, uint64_t alive)
{
    return 2 * alive >= pack->weight &&
           (self->earlier_count <= MANY_PACKS || pack->weight >= SMALL_PACK);
}

/* Asking also gives a pack to the job. `places` gets each one's new place, or UNPACKED. */
static bool packs_ask(changes_t *self, const uint64_t *alive, uint32_t *places)
{
    bulk_question_t *questions = arena_alloc(self->arena, self->earlier_count * sizeof *questions);
    uint32_t asked = 0;

    for (size_t i = 0; i < self->earlier_count; i++) {
        const sent_pack_t *pack = &self->earlier[i];

        places[i] = pack_is_worth_keeping(self, pack, alive[i]) ? asked++ : UNPACKED;
        if (places[i] != UNPACKED)
            questions[places[i]] =
                (bulk_question_t){packing_ref(self->sender, &pack->digest), .size = pack->size};
    }
    if (!bulk_ask_all(self->sender->jm, questions, asked))
        return false;
    for (size_t i = 0; i < self->earlier_count; i++) {
        bool is_kept = places[i] != UNPACKED && questions[places[i]].is_there;

        places[i] = is_kept ? (uint32_t)self->packs.count : UNPACKED;
        if (is_kept)
            VECTOR_PUSH(self->packs, self->earlier[i]);
        else
            self->memo_is_stale = true;
    }
    return true;
}

static bool packs_reuse(changes_t *self)
{
    size_t count = self->earlier_count;
    uint64_t *alive =
        memset(arena_alloc(self->arena, count * sizeof *alive), 0, count * sizeof *alive);
    uint32_t *places = arena_alloc(self->arena, count * sizeof *places);

    for (size_t i = 0; i < self->count; i++)
        if (self->pieces[i].pack != UNPACKED)
            alive[self->pieces[i].pack] += packing_weight(self->pieces[i].piece);
    if (!packs_ask(self, alive, places))
        return false;
    for (size_t i = 0; i < self->count; i++) {
        packed_piece_t *piece = &self->pieces[i];

        if (piece->pack == UNPACKED || (piece->pack = places[piece->pack]) == UNPACKED)
            VECTOR_PUSH(self->fresh, piece);
    }
    return true;
}

/* Python writes such files as it runs, and a few are not worth a new copy on every worker. */
static bool only_bytecode_is_new(const changes_t *self)
{
    for (size_t i = 0; i < self->fresh.count; i++)
        if (!strstr(self->fresh.at[i]->piece->entry.path, "__pycache__"))
            return false;
    return self->packs.count > 0 && self->fresh.count <= FEW_BYTECODE_FILES;
}

static bool fresh_send(changes_t *self)
{
    if (only_bytecode_is_new(self))
        return true;
    self->memo_is_stale = true;
    for (size_t i = 0; i < self->fresh.count; i++)
        self->sender->meter.total += packing_weight(self->fresh.at[i]->piece);
    return packing_send(self->sender, self->fresh.at, self->fresh.count, &self->packs);
}

static void message_fill(const changes_t *self, Pb__SoftwareFolder *message)
{
    arena_t *arena = self->arena;

    message->n_packs = self->packs.count;
    message->packs = arena_alloc(arena, self->packs.count * sizeof(void *));
    for (size_t i = 0; i < self->packs.count; i++) {
        Pb__SoftwarePack *pack = message->packs[i] = WIRE_NEW(arena, software_pack);
        size_t size = self->packs.at[i].count * sizeof *pack->dropped;

        pack->digest.len = DIGEST_SIZE;
        pack->digest.data = arena_copy(arena, &self->packs.at[i].digest, DIGEST_SIZE);
        pack->dropped = memset(arena_alloc(arena, size), 0, size);
    }
    /* Each list first marks the places that are in use, and then takes the others. */
    for (const packed_piece_t *piece = self->pieces; piece < self->pieces + self->count; piece++)
        if (piece->pack != UNPACKED) {
            message->packs[piece->pack]->dropped[piece->place] = true;
            message->size += piece->piece->entry.size;
        }
    for (size_t i = 0; i < self->packs.count; i++)
        for (uint32_t place = 0; place < self->packs.at[i].count; place++)
            if (!message->packs[i]->dropped[place])
                message->packs[i]->dropped[message->packs[i]->n_dropped++] = place;
}

bool changes_send(software_sender_t *sender, arena_t *arena, const char *series,
                  const software_pieces_t *pieces, Pb__SoftwareFolder *message)
{
    const profile_t *profile = &sender->jm->profile;
    char *key = arena_format(arena, "%s/%s/%s", profile->manager, profile->user, series);
    changes_t self = {
        sender,
        arena,
        arena_format(arena, "software-%s", digest_name(digest_of(key, strlen(key)).bytes).text),
        .count = pieces->count,
        .pieces = arena_alloc(arena, pieces->count * sizeof *self.pieces),
        .records = arena_alloc(arena, pieces->count * sizeof *self.records),
    };

    memo_recall(&self);
    pieces_recognise(&self, pieces);

    bool sent = packs_reuse(&self) && fresh_send(&self);

    if (sent)
        message_fill(&self, message);
    if (sent && self.memo_is_stale)
        memo_save(&self);
    free(self.memo.at);
    free(self.fresh.at);
    free(self.packs.at);
    return sent;
}
