/* The sender and the receiver, against a store that follows the protocol's words. */
#include "common/transfer/file_receiver.h"
#include "common/transfer/file_sender.h"
#include "common/transfer/stored_stream.h"
#include "tests/unit/unit.h"

#include <string.h>

#define SIZE (5 * BULK_CHUNK + 123)
#define IN_FLIGHT 4

static uint8_t original[SIZE], copy[SIZE];
static digest_t digest;
static fault_t fault;

static Pb__FileRef blob_make(size_t size)
{
    Pb__FileRef file = PB__FILE_REF__INIT;

    for (size_t i = 0; i < SIZE; i++)
        original[i] = (uint8_t)(i * 7 + i / 251);
    memset(copy, 0, sizeof copy);
    digest = digest_of(original, size);
    file.digest = (ProtobufCBinaryData){DIGEST_SIZE, digest.bytes};
    return file;
}

typedef struct {
    uint64_t size, moved;
    unsigned puts, lose_at; /* it throws its part away before the Put of that number */
    bool complete, never_completes;
} store_t;

static Pb__Stored store_put(store_t *self, const Pb__Put *put)
{
    uint64_t end = put->offset + put->data.len;

    if (++self->puts == self->lose_at)
        self->size = 0;
    self->moved += put->data.len;
    if (put->offset <= self->size && end > self->size) {
        memcpy(copy + put->offset, original + put->offset, put->data.len);
        self->size = end;
    }
    self->complete |= put->finish && self->size == end && !self->never_completes;
    return (Pb__Stored){.size = self->size, .complete = self->complete};
}

/* Until it ends, or has nothing to ask. */
static transfer_step_t send_all(file_sender_t *sender, store_t *store)
{
    transfer_step_t step = TRANSFER_CONTINUES;

    while (step < TRANSFER_DONE && file_sender_has_request(sender)) {
        transfer_mark_t marks[IN_FLIGHT];
        Pb__Stored replies[IN_FLIGHT];
        size_t count = 0;
        arena_t arena = {0};

        for (; count < IN_FLIGHT && file_sender_has_request(sender); count++) {
            Pb__Put put = PB__PUT__INIT;

            marks[count] = file_sender_request(sender, &put, &arena);
            replies[count] = store_put(store, &put);
        }
        arena_clear(&arena);
        step = TRANSFER_CONTINUES;
        for (size_t i = 0; i < count && step == TRANSFER_CONTINUES; i++)
            step = file_sender_on_reply(sender, marks[i], &replies[i], &fault);
    }
    return step;
}

static transfer_step_t blob_send(store_t *store, size_t size)
{
    Pb__FileRef file = blob_make(size);
    file_sender_t sender = file_sender_for_blob(&file, size);

    return send_all(&sender, store);
}

START_TEST(a_small_blob_takes_one_request)
{
    const size_t sizes[] = {0, 1, BULK_CHUNK};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        store_t store = {0};

        ck_assert_int_eq(blob_send(&store, sizes[i]), TRANSFER_DONE);
        ck_assert_uint_eq(store.puts, 1);
        ck_assert_uint_eq(store.size, sizes[i]);
    }
}
END_TEST

START_TEST(only_what_the_store_lacks_is_sent)
{
    const size_t parts[] = {0, 10, 2 * BULK_CHUNK, SIZE};
    store_t whole = {.size = SIZE, .complete = true};

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        store_t store = {.size = parts[i]};

        ck_assert_int_eq(blob_send(&store, SIZE), TRANSFER_DONE);
        ck_assert_uint_eq(store.moved, SIZE - parts[i]);
    }
    ck_assert_int_eq(blob_send(&whole, SIZE), TRANSFER_DONE);
    ck_assert_uint_eq(whole.puts, 1);
}
END_TEST

START_TEST(what_the_store_loses_is_sent_again)
{
    for (unsigned put = 3; put <= 7; put++) {
        store_t store = {.lose_at = put};

        ck_assert_int_eq(blob_send(&store, SIZE), TRANSFER_DONE);
        ck_assert_uint_gt(store.moved, SIZE);
        ck_assert_mem_eq(copy, original, SIZE);
    }
    ck_assert_int_eq(blob_send(&(store_t){.never_completes = true}, SIZE), TRANSFER_FAILED);
    ck_assert_contains(fault.text, "did not complete");
}
END_TEST

START_TEST(a_growing_stream_reaches_each_goal_with_its_digest)
{
    Pb__FileRef file = stream_ref(1, 1, 1, PB__STREAM__STDOUT);
    file_sender_t sender = file_sender_for_stream(&file);
    Pb__Put put = PB__PUT__INIT;
    store_t store = {0};
    arena_t arena = {0};

    ck_assert(!file_sender_has_request(&sender));
    file_sender_grow(&sender, (file_extent_t){BULK_CHUNK + 1, {{1}}}, false);
    file_sender_request(&sender, &put, &arena);
    store_put(&store, &put);
    file_sender_grow(&sender, (file_extent_t){SIZE, {{2}}}, false);
    file_sender_request(&sender, &put, &arena);
    ck_assert(put.size == BULK_CHUNK + 1 && put.data.len == 1 && put.digest.data[0] == 1);
    arena_clear(&arena);

    file_sender_rewind(&sender); /* the second was lost, and so was the reply to the first */
    ck_assert_int_eq(send_all(&sender, &store), TRANSFER_CONTINUES);
    ck_assert(store.moved == SIZE && store.size == SIZE && !store.complete);
    file_sender_grow(&sender, (file_extent_t){SIZE, {{2}}}, true);
    ck_assert_int_eq(send_all(&sender, &store), TRANSFER_DONE);
}
END_TEST

typedef struct {
    uint64_t size, moved;
    bool proves, swaps; /* it may give its replies in the wrong order, once */
    uint64_t bad_offset;
    unsigned bad_replies, complaints;
} source_t;

typedef struct {
    transfer_mark_t mark;
    Pb__Chunk chunk;
} reply_t;

static digest_t node_at(void *tree, uint64_t place)
{
    return ((merkle_tree_t *)tree)->nodes.at[place];
}

static void chunk_prove(Pb__Chunk *chunk, arena_t *arena)
{
    digester_t *digester = digester_new();
    merkle_proof_t proof;

    digester_add(digester, original, chunk->size);

    merkle_tree_t tree = digester_finish_tree(&digester);

    merkle_prove(node_at, &tree, tree.leaves, chunk->offset / DIGEST_PIECE, &proof);
    chunk->digest = (ProtobufCBinaryData){DIGEST_SIZE, digest.bytes};
    chunk->proof = (ProtobufCBinaryData){proof.count * DIGEST_SIZE,
                                         arena_copy(arena, proof.path, sizeof proof.path)};
    free(tree.nodes.at);
}

static Pb__Chunk source_get(source_t *self, const Pb__Get *get, arena_t *arena)
{
    size_t from = MIN(get->offset, self->size), size = MIN(get->length, self->size - from);
    Pb__Chunk chunk = {.offset = get->offset,
                       .data = {size, arena_copy(arena, original + from, size)},
                       .size = self->size};

    self->moved += size;
    self->complaints += get->damaged;
    if (self->proves && from % DIGEST_PIECE == 0)
        chunk_prove(&chunk, arena);
    if (self->bad_replies > 0 && get->offset == self->bad_offset) {
        self->bad_replies--;
        chunk.data.data[0] ^= 1;
    }
    return chunk;
}

/* Frees the receiver. */
static transfer_step_t receive_all(file_receiver_t receiver, source_t *source)
{
    transfer_step_t step = TRANSFER_CONTINUES;
    uint64_t at = receiver.received;

    while (step < TRANSFER_DONE) {
        reply_t replies[IN_FLIGHT];
        size_t count = 0;
        arena_t arena = {0};

        for (; count < IN_FLIGHT && file_receiver_has_request(&receiver); count++) {
            Pb__Get get = PB__GET__INIT;

            replies[count].mark = file_receiver_request(&receiver, &get);
            replies[count].chunk = source_get(source, &get, &arena);
        }
        ck_assert_uint_gt(count, 0);
        if (source->swaps && count > 1) {
            replies[0] = replies[1];
            source->swaps = false;
        }
        step = TRANSFER_CONTINUES;
        for (size_t i = 0; i < count && step == TRANSFER_CONTINUES; i++) {
            ProtobufCBinaryData bytes;

            step = file_receiver_on_reply(&receiver, replies[i].mark, &replies[i].chunk, &bytes,
                                          &fault);
            if (bytes.len)
                memcpy(copy + at, bytes.data, bytes.len);
            at += bytes.len;
        }
        arena_clear(&arena);
    }
    file_receiver_free(&receiver);
    return step;
}

static transfer_step_t blob_receive(source_t *source, const uint8_t *part, size_t part_size)
{
    Pb__FileRef file = blob_make(source->size);
    digester_t *digester = digester_new();

    digester_add(digester, part, part_size);
    return receive_all(file_receiver_for_blob(&file, digester), source);
}

static transfer_step_t stream_receive(source_t *source, uint64_t offset, uint64_t size)
{
    Pb__FileRef file = stream_ref(3, 2, 1, PB__STREAM__STDOUT);

    blob_make(source->size);
    return receive_all(file_receiver_for_stream(&file, offset, size), source);
}

START_TEST(a_blob_comes_whole_from_where_it_stopped)
{
    const size_t parts[] = {0, 10, 2 * BULK_CHUNK, SIZE};

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        source_t source = {.size = SIZE};

        ck_assert_int_eq(blob_receive(&source, original, parts[i]), TRANSFER_DONE);
        ck_assert_uint_eq(source.moved, SIZE - parts[i]);
        ck_assert_mem_eq(copy + parts[i], original + parts[i], SIZE - parts[i]);
    }
    ck_assert_int_eq(blob_receive(&(source_t){0}, NULL, 0), TRANSFER_DONE);
    ck_assert_int_eq(blob_receive(&(source_t){.size = SIZE, .swaps = true}, NULL, 0),
                     TRANSFER_DONE);
    ck_assert_mem_eq(copy, original, SIZE);
}
END_TEST

START_TEST(the_manager_is_told_of_a_damaged_blob_only_if_it_sent_it_all)
{
    source_t damaged = {.size = SIZE, .bad_offset = BULK_CHUNK, .bad_replies = 1};
    source_t sound = {.size = SIZE};

    ck_assert_int_eq(blob_receive(&damaged, NULL, 0), TRANSFER_FAILED);
    ck_assert_str_eq(fault.text, BLOB_DAMAGED_WORDS);
    ck_assert_uint_eq(damaged.complaints, 1);
    ck_assert_int_eq(blob_receive(&sound, original + 1, 10), TRANSFER_FAILED);
    ck_assert_uint_eq(sound.complaints, 0);
}
END_TEST

START_TEST(a_bad_piece_is_asked_for_once_more_and_never_given)
{
    source_t once = {.size = SIZE, .proves = true, .bad_offset = BULK_CHUNK, .bad_replies = 1};
    source_t twice = {.size = SIZE, .proves = true, .bad_offset = BULK_CHUNK, .bad_replies = 2};

    ck_assert_int_eq(stream_receive(&once, 5, SIZE), TRANSFER_DONE);
    ck_assert_mem_eq(copy + 5, original + 5, SIZE - 5);
    ck_assert_uint_eq(once.complaints, 1);
    ck_assert_int_eq(stream_receive(&twice, 0, SIZE), TRANSFER_FAILED);
    ck_assert_contains(fault.text, "stdout of job 3 is damaged");
    ck_assert_uint_eq(copy[BULK_CHUNK + 1], 0);
}
END_TEST

START_TEST(a_complete_stream_needs_its_proofs_and_its_size)
{
    source_t shorter = {.size = SIZE - 1, .proves = true};

    ck_assert_int_eq(stream_receive(&(source_t){.size = SIZE}, 0, SIZE), TRANSFER_FAILED);
    ck_assert_int_eq(stream_receive(&shorter, 0, SIZE), TRANSFER_FAILED);
}
END_TEST

START_TEST(a_growing_stream_is_read_as_far_as_it_goes)
{
    source_t thrown_away = {.size = 5};

    ck_assert_int_eq(stream_receive(&(source_t){.size = SIZE}, 7, FILE_SIZE_UNKNOWN),
                     TRANSFER_DONE);
    ck_assert_mem_eq(copy + 7, original + 7, SIZE - 7);
    ck_assert_int_eq(stream_receive(&thrown_away, 7, FILE_SIZE_UNKNOWN), TRANSFER_DONE);
    ck_assert_uint_eq(thrown_away.moved, 0);
}
END_TEST

UNIT_MAIN("file_transfer", a_small_blob_takes_one_request, only_what_the_store_lacks_is_sent,
          what_the_store_loses_is_sent_again, a_growing_stream_reaches_each_goal_with_its_digest,
          a_blob_comes_whole_from_where_it_stopped,
          the_manager_is_told_of_a_damaged_blob_only_if_it_sent_it_all,
          a_bad_piece_is_asked_for_once_more_and_never_given,
          a_complete_stream_needs_its_proofs_and_its_size,
          a_growing_stream_is_read_as_far_as_it_goes)
