#include "worker/net/download.h"

#include "common/base/clock.h"
#include "common/transfer/stored_stream.h"
#include "worker/net/local_pieces.h"
#include "worker/net/peers.h"

#include <stdlib.h>
#include <string.h>

/* What a worker has sent is wasted when the manager names another. */
#define PEER_WINDOW (4 * DIGEST_PIECE)

#define LEAVES STRIPES /* the index of their route */

/* Where one stripe, or the leaves, come from. */
typedef struct {
    transfer_t transfer;
    download_t *download;
    bulk_t *bulk;    /* NULL while it has no source */
    uint32_t worker; /* 0 for the manager */
    uint64_t unanswered;
    bool doubted; /* the manager's next piece came wrong, and is asked for again */
    local_pieces_t local;
} route_t;

struct download {
    LIST_ENTRY(download) link;
    downloads_t *downloads;
    download_settings_t settings;
    Pb__FileRef file;
    bool has_digest; /* without one, the manager's leaves are taken as they come */
    digest_t digest;
    draft_t draft;
    route_t routes[STRIPES + 1];
    VECTOR(Pb__SourceFailure) failures; /* for the next Locate */
    alarm_t locating, resuming;
};

struct downloads {
    loop_t *loop;
    connection_t *control;
    bulk_t *manager;
    peers_t *peers;
    LIST_HEAD(, download) all;
    loop_handler_t *on_progress;
    void *context;
};

static void locate_send(download_t *self, Pb__Locate__State state)
{
    Pb__Message message = PB__MESSAGE__INIT;
    arena_t arena = {0};
    Pb__Locate *locate = wire_set_body(&arena, &message, PB__MESSAGE__BODY_LOCATE);

    message.database = self->settings.database;
    locate->file = &self->file;
    locate->state = state;
    locate->size = self->draft.leaves.file_size;
    locate->received = self->draft.received;
    locate->n_received = STRIPES;
    locate->failures = arena_alloc(&arena, self->failures.count * sizeof(Pb__SourceFailure *));
    for (; locate->n_failures < self->failures.count; locate->n_failures++)
        locate->failures[locate->n_failures] = &self->failures.at[locate->n_failures];
    if (connection_send(self->downloads->control, &message))
        self->failures.count = 0;
    arena_clear(&arena);
}

static void on_locating(void *context)
{
    download_t *self = context;

    locate_send(self, PB__LOCATE__STATE__FETCHING);
    bulk_defer_background(self->downloads->manager);
    loop_alarm(self->downloads->loop, &self->locating, clock_steady() + LOCATE_INTERVAL);
}

static void progress_tell(const downloads_t *self)
{
    if (self->on_progress)
        self->on_progress(self->context);
}

static void route_close(route_t *route)
{
    if (route->worker) {
        bulk_withdraw(route->bulk, &route->transfer);
        peers_release(route->download->downloads->peers, route->bulk);
    } else if (route->bulk) {
        bulk_remove(route->bulk, &route->transfer);
    }
    *route = (route_t){{route->transfer.kind, .database = route->transfer.database},
                       .download = route->download};
}

static void download_free(download_t *self, Pb__Locate__State state)
{
    downloads_t *downloads = self->downloads;

    locate_send(self, state);
    for (size_t i = 0; i < COUNT_OF(self->routes); i++)
        route_close(&self->routes[i]);
    loop_alarm(downloads->loop, &self->locating, ALARM_OFF);
    loop_alarm(downloads->loop, &self->resuming, ALARM_OFF);
    LIST_REMOVE(self, link);
    draft_free(&self->draft);
    free(self->failures.at);
    free(self);
    progress_tell(downloads);
}

void download_cancel(download_t **self)
{
    if (*self)
        download_free(*self, PB__LOCATE__STATE__GONE);
    *self = NULL;
}

static void download_end(download_t *self, const char *failure)
{
    download_settings_t settings = self->settings;

    download_free(self, failure ? PB__LOCATE__STATE__GONE : PB__LOCATE__STATE__WHOLE);
    settings.done(settings.context, failure);
}

/* Leaves that worker, and asks the manager for another. */
static void source_give_up(download_t *self, uint32_t worker, Pb__SourceFailure__Cause cause)
{
    Pb__SourceFailure failure = PB__SOURCE_FAILURE__INIT;

    failure.worker = worker;
    failure.cause = cause;
    VECTOR_PUSH(self->failures, failure);
    for (size_t i = 0; i < COUNT_OF(self->routes); i++)
        if (self->routes[i].worker == worker)
            route_close(&self->routes[i]);
    loop_alarm(self->downloads->loop, &self->locating, 0);
}

static void route_open(route_t *route, const Pb__Source *source)
{
    downloads_t *downloads = route->download->downloads;
    bulk_t *bulk = source->worker ? peers_acquire(downloads->peers, source) : downloads->manager;

    if (bulk == route->bulk && source->worker)
        peers_release(downloads->peers, bulk);
    if (bulk == route->bulk)
        return;
    route_close(route);
    if (!bulk)
        return;
    route->bulk = bulk;
    route->worker = source->worker;
    if (!route->worker && route != &route->download->routes[LEAVES])
        route->local = local_pieces_for(bulk_address(bulk));
    bulk_wake(bulk, &route->transfer);
}

static void routes_wake(download_t *self)
{
    for (size_t i = 0; i < COUNT_OF(self->routes); i++)
        if (self->routes[i].bulk)
            bulk_wake(self->routes[i].bulk, &self->routes[i].transfer);
}

static void download_advance(download_t *self)
{
    fault_t fault;

    if (draft_is_whole(&self->draft)) {
        download_end(self,
                     draft_complete(&self->draft, self->settings.path, &fault) ? NULL : fault.text);
        return;
    }
    routes_wake(self);
    progress_tell(self->downloads);
}

static void on_resuming(void *context)
{
    download_t *self = context;

    if (draft_resume(&self->draft))
        loop_alarm(self->downloads->loop, &self->resuming, 0);
    else
        download_advance(self);
}

static size_t route_index(const route_t *route)
{
    return (size_t)(route - route->download->routes);
}

/* How many bytes to ask for now, and from where. */
static size_t route_wants(const route_t *route, uint64_t *offset)
{
    const draft_t *draft = &route->download->draft;
    size_t stripe = route_index(route);

    if (stripe == LEAVES) {
        *offset = draft->leaves.hashes.count;
        return route->unanswered ? 0 : BULK_CHUNK;
    }
    if (!draft_is_resumed(draft) || (route->worker && route->unanswered >= PEER_WINDOW))
        return 0;
    *offset = draft_next(draft, stripe) + route->unanswered;
    return MIN(draft_end(draft, stripe) - *offset, DIGEST_PIECE);
}

static size_t route_request(transfer_t *transfer, Pb__Message *message, arena_t *arena)
{
    route_t *route = (route_t *)transfer;
    uint64_t offset = 0;
    size_t length = route_wants(route, &offset);

    if (length == 0)
        return 0;

    Pb__Get *get = wire_set_body(arena, message, PB__MESSAGE__BODY_GET);

    get->file = &route->download->file;
    get->offset = offset;
    get->length = (uint32_t)length;
    get->leaves = route_index(route) == LEAVES;
    get->damaged = route->doubted && route->unanswered == 0;
    local_pieces_ask(&route->local, get);
    route->unanswered += length;
    transfer->mark = (transfer_mark_t){offset, .end = offset + length};
    return get->leaves ? 0 : length;
}

/* A second request has the manager check its own copy, and mend it if it can. */
static void on_wrong_bytes(route_t *route)
{
    download_t *self = route->download;
    arena_t arena = {0};

    if (route->worker) {
        source_give_up(self, route->worker, PB__SOURCE_FAILURE__CAUSE__DAMAGED);
    } else if (route->local.is_on) {
        route->local.is_on = false;
        bulk_restart(route->bulk, &route->transfer);
    } else if (route->doubted) {
        download_end(self, self->file.task ? stream_damage_words(&arena, &self->file)
                                           : BLOB_DAMAGED_WORDS);
    } else {
        route->doubted = true;
        bulk_restart(route->bulk, &route->transfer);
    }
    arena_clear(&arena);
}

static void on_leaves(route_t *route, const Pb__Chunk *chunk)
{
    download_t *self = route->download;
    leaves_t *leaves = &self->draft.leaves;
    fault_t fault;

    leaves->file_size = MIN(chunk->size, OUTPUT_LIMIT);
    bytes_append(&leaves->hashes, chunk->data.data, chunk->data.len);
    if (chunk->data.len > 0 &&
        leaves->hashes.count < digest_piece_count(leaves->file_size) * DIGEST_SIZE) {
        bulk_wake(route->bulk, &route->transfer);
    } else if (self->has_digest ? !leaves_have_digest(leaves, self->digest.bytes)
                                : !leaves_are_whole(leaves)) {
        leaves->file_size = leaves->hashes.count = 0;
        on_wrong_bytes(route);
    } else if (!draft_open(&self->draft, &fault)) {
        download_end(self, fault.text);
    } else {
        route_close(route);
        loop_alarm(self->downloads->loop, &self->locating, 0); /* which tells the size */
        loop_alarm(self->downloads->loop, &self->resuming, 0);
    }
}

static void on_piece(route_t *route, ProtobufCBinaryData piece)
{
    download_t *self = route->download;
    size_t stripe = route_index(route);
    fault_t fault;

    if (!leaves_confirm_piece(&self->draft.leaves, draft_next(&self->draft, stripe), piece.data,
                              piece.len)) {
        on_wrong_bytes(route);
    } else if (!draft_add(&self->draft, stripe, piece, &fault)) {
        download_end(self, fault.text);
    } else {
        route->doubted = false;
        download_advance(self);
    }
}

static void route_on_reply(transfer_t *transfer, const Pb__Message *reply, transfer_mark_t mark)
{
    route_t *route = (route_t *)transfer;
    size_t stripe = route_index(route);
    arena_t arena = {0};

    route->unanswered -= mark.end - mark.start;
    if (reply->body_case != PB__MESSAGE__BODY_CHUNK)
        on_wrong_bytes(route);
    else if (stripe == LEAVES)
        on_leaves(route, reply->chunk);
    else if (mark.start == draft_next(&route->download->draft, stripe))
        on_piece(route, local_pieces_read(&route->local, reply->chunk, mark, &arena));
    else
        bulk_restart(route->bulk, transfer);
    arena_clear(&arena);
}

static void route_rewind(transfer_t *transfer)
{
    ((route_t *)transfer)->unanswered = 0;
}

/* A worker that lacks the file says so at once. Other refusals have been asked through first. */
static void route_on_failure(transfer_t *transfer, const char *why)
{
    route_t *route = (route_t *)transfer;

    if (!route->worker)
        download_end(route->download, why);
    else
        source_give_up(route->download, route->worker,
                       transfer->refusals ? PB__SOURCE_FAILURE__CAUSE__UNREACHABLE
                                          : PB__SOURCE_FAILURE__CAUSE__LACKS);
}

download_t *download_start(downloads_t *downloads, const download_settings_t *settings)
{
    static const transfer_kind_t KIND = {route_request, route_on_reply, route_rewind,
                                         route_on_failure};
    download_t *self = mem_zeroed(sizeof *self);

    *self = (download_t){.downloads = downloads,
                         .settings = *settings,
                         .has_digest = settings->entry.job == 0,
                         .digest = settings->entry.digest,
                         .draft = {settings->draft, .fd = -1},
                         .locating = {.handler = on_locating, .context = self},
                         .resuming = {.handler = on_resuming, .context = self}};
    self->file = cache_entry_file(&self->settings.entry, settings->job);
    for (size_t i = 0; i < COUNT_OF(self->routes); i++)
        self->routes[i] = (route_t){{&KIND, .database = settings->database}, .download = self};
    LIST_INSERT_HEAD(&downloads->all, self, link);
    if (self->has_digest) /* the manager has every blob */
        route_open(&self->routes[LEAVES], &(Pb__Source)PB__SOURCE__INIT);
    on_locating(self);
    return self;
}

/* A result that is lost may be made again, with other bytes. */
static void download_start_over(download_t *self)
{
    for (size_t i = 0; i < COUNT_OF(self->routes); i++)
        route_close(&self->routes[i]);
    loop_alarm(self->downloads->loop, &self->resuming, ALARM_OFF);
    draft_free(&self->draft);
    self->draft = (draft_t){self->settings.draft, .fd = -1};
}

static void sources_follow(download_t *self, const Pb__Sources *sources)
{
    bool held = self->file.task && sources->digest.len == DIGEST_SIZE;

    if (held &&
        (!self->has_digest || memcmp(self->digest.bytes, sources->digest.data, DIGEST_SIZE) != 0)) {
        download_start_over(self);
        self->has_digest = true;
        memcpy(self->digest.bytes, sources->digest.data, DIGEST_SIZE);
    }
    if (sources->n_stripes != STRIPES) {
        for (size_t i = 0; i < STRIPES + (size_t)(self->file.task != 0); i++)
            route_close(&self->routes[i]);
        return;
    }
    for (size_t i = 0; i < STRIPES; i++)
        route_open(&self->routes[i], sources->stripes[i]);
    if (self->draft.fd < 0)
        route_open(&self->routes[LEAVES],
                   held ? sources->stripes[0] : &(Pb__Source)PB__SOURCE__INIT);
}

void downloads_on_sources(downloads_t *self, const Pb__Sources *sources)
{
    download_t *download;

    if (!sources->file)
        return;

    cache_entry_t entry = cache_entry_for_file(sources->file);

    LIST_FOREACH (download, &self->all, link)
        if (download->file.job == sources->file->job &&
            memcmp(&download->settings.entry, &entry, sizeof entry) == 0)
            break;
    if (download && *sources->refusal)
        download_end(download, sources->refusal);
    else if (download)
        sources_follow(download, sources);
}

static void on_peer_failure(void *context, const bulk_t *bulk)
{
    downloads_t *self = context;
    download_t *download;

    LIST_FOREACH (download, &self->all, link)
        for (size_t i = 0; i < COUNT_OF(download->routes); i++)
            if (download->routes[i].bulk == bulk)
                source_give_up(download, download->routes[i].worker,
                               PB__SOURCE_FAILURE__CAUSE__UNREACHABLE);
}

const draft_t *downloads_draft(const downloads_t *self, const char *path)
{
    const download_t *download;

    LIST_FOREACH (download, &self->all, link)
        if (strcmp(download->settings.path, path) == 0)
            return &download->draft;
    return NULL;
}

void downloads_on_progress(downloads_t *self, loop_handler_t *handler, void *context)
{
    self->on_progress = handler;
    self->context = context;
}

downloads_t *downloads_new(loop_t *loop, connection_t *control, bulk_t *manager,
                           const key_pair_t *keys)
{
    downloads_t *self = mem_zeroed(sizeof *self);

    *self = (downloads_t){loop, control, manager,
                          .peers = peers_new(loop, keys, on_peer_failure, self)};
    return self;
}

void downloads_destroy(downloads_t **self)
{
    if (*self)
        peers_destroy(&(*self)->peers);
    free(*self);
    *self = NULL;
}
