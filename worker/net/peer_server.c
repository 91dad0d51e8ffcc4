#include "worker/net/peer_server.h"

#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/log.h"
#include "common/files/leaves_memo.h"
#include "common/net/compression.h"
#include "common/net/listener.h"
#include "common/net/socket.h"
#include "worker/files/cache_folder.h"
#include "worker/net/grants.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MESSAGES_A_TURN 16
#define WAITING_LIMIT 4096
#define WITHDRAWN_LIMIT 16    /* more than one stripe asks for at once */
#define GRANT_PATIENCE SECOND /* a Get may overtake the manager's word */

typedef struct request {
    TAILQ_ENTRY(request) link;
    arena_t arena;
    sender_t from;
    const Pb__Message *message;
    int64_t came_at;
    char *path; /* once it is allowed */
    bool withdrawn;
} request_t;

struct peer_server {
    peer_server_settings_t settings;
    listener_t *listener;
    char host[TCP_HOST_SIZE];
    watch_t watches[LISTENER_SOCKETS];
    alarm_t alarm;
    grants_t grants;
    leaves_memo_t leaves;
    TAILQ_HEAD(, request) waiting;
    size_t waiting_count;
};

typedef enum {
    ANSWER_READY,
    ANSWER_LATER,
    ANSWER_SOON, /* more of the file has to be hashed */
    ANSWER_LACKING,
    ANSWER_FORBIDDEN,
} answer_t;

static answer_t piece_read(int fd, uint64_t size, const Pb__Get *get, Pb__Chunk *chunk,
                           arena_t *arena)
{
    if (get->offset >= size)
        return ANSWER_LACKING;
    chunk->offset = get->offset;
    chunk->size = size;
    chunk->data.len = MIN(size - get->offset, DIGEST_PIECE);
    chunk->data.data = arena_alloc(arena, chunk->data.len);
    return fs_read_at(fd, chunk->data.data, chunk->data.len, get->offset) ? ANSWER_READY
                                                                          : ANSWER_LACKING;
}

static answer_t draft_answer(const draft_t *draft, const Pb__Get *get, Pb__Chunk *chunk,
                             arena_t *arena)
{
    if (draft->fd < 0 || (!get->leaves && !draft_has_piece(draft, get->offset)))
        return ANSWER_LATER;
    if (!get->leaves)
        return piece_read(draft->fd, draft->leaves.file_size, get, chunk, arena);
    leaves_answer(&draft->leaves, get, chunk, arena);
    return ANSWER_READY;
}

/* A damaged entry is fetched again to the same path, maybe with the same inode number. Its other
 * times move whenever it is used. */
static digest_t entry_key(const char *path, int fd)
{
    struct statx status = {0};

    statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_SIZE | STATX_BTIME, &status);

    const uint64_t facts[] = {status.stx_ino, status.stx_size, (uint64_t)status.stx_btime.tv_sec,
                              status.stx_btime.tv_nsec};
    digester_t *digester = digester_new();

    digester_add(digester, facts, sizeof facts);
    digester_add(digester, path, strlen(path));
    return digester_finish(&digester);
}

static answer_t leaves_read(peer_server_t *self, const request_t *request, int fd, uint64_t size,
                            Pb__Chunk *chunk, arena_t *arena)
{
    digest_t key = entry_key(request->path, fd);
    const leaves_t *leaves = leaves_memo_get(&self->leaves, &key, fd, size);

    if (!leaves)
        return errno == EINPROGRESS ? ANSWER_SOON : ANSWER_LACKING;
    leaves_answer(leaves, request->message->get, chunk, arena);
    return ANSWER_READY;
}

/* It is not checked here: the worker that asks checks every piece. */
static answer_t entry_answer(peer_server_t *self, request_t *request, Pb__Chunk *chunk,
                             arena_t *arena)
{
    const Pb__Get *get = request->message->get;
    int fd = open(request->path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return ANSWER_LACKING;

    uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);
    answer_t answer = get->leaves ? leaves_read(self, request, fd, size, chunk, arena)
                                  : piece_read(fd, size, get, chunk, arena);

    close(fd);
    return answer;
}

static bool request_allow(peer_server_t *self, request_t *request, int64_t now)
{
    const Pb__FileRef *file = request->message->get->file;
    const grant_t *grant = grants_find(&self->grants, &request->from.key, file, now);
    cache_entry_t entry = cache_entry_for_file(file);

    if (grant)
        request->path =
            cache_path(self->settings.cache,
                       &(cache_client_t){grant->database, .owner = grant->owner}, &entry);
    return grant != NULL;
}

static answer_t request_answer(peer_server_t *self, request_t *request, Pb__Chunk *chunk,
                               arena_t *arena)
{
    int64_t now = clock_steady();

    if (request->withdrawn)
        return ANSWER_LACKING;
    if (!request->path && !request_allow(self, request, now))
        return now - request->came_at < GRANT_PATIENCE ? ANSWER_LATER : ANSWER_FORBIDDEN;
    bulk_defer_background(self->settings.manager);

    const draft_t *draft = downloads_draft(self->settings.downloads, request->path);

    return draft ? draft_answer(draft, request->message->get, chunk, arena)
                 : entry_answer(self, request, chunk, arena);
}

static void request_free(peer_server_t *self, request_t *request)
{
    TAILQ_REMOVE(&self->waiting, request, link);
    self->waiting_count--;
    arena_clear(&request->arena);
    free(request->path);
    free(request);
}

/* Returns when to look at it again, if nothing else happens. */
static int64_t request_serve(peer_server_t *self, request_t *request)
{
    Pb__Message reply = PB__MESSAGE__INIT;
    arena_t arena = {0};
    answer_t answer = request_answer(
        self, request, wire_set_body(&arena, &reply, PB__MESSAGE__BODY_CHUNK), &arena);
    int64_t again = answer == ANSWER_SOON ? 0 : request->came_at + GRANT_PATIENCE;

    if (answer == ANSWER_READY)
        chunk_compress(&arena, request->message->get, reply.chunk);
    if (answer == ANSWER_LACKING || answer == ANSWER_FORBIDDEN) {
        Pb__Refusal *refusal = wire_set_body(&arena, &reply, PB__MESSAGE__BODY_REFUSAL);
        bool lacks = answer == ANSWER_LACKING;

        refusal->cause = lacks ? PB__REFUSAL__CAUSE__FAILED : PB__REFUSAL__CAUSE__FORBIDDEN;
        refusal->text = lacks ? "this worker lacks the file" : "the manager has not allowed that";
    }
    if (answer != ANSWER_LATER && answer != ANSWER_SOON) {
        reply.version = PROTOCOL_VERSION;
        reply.request = request->message->request;
        listener_send_message(self->listener, request->from.peer, &reply);
        request_free(self, request);
        again = 0; /* a send may swallow the signal of a message that has come */
    } else if (answer == ANSWER_LATER && request->path) {
        again = ALARM_OFF;
    }
    arena_clear(&arena);
    return again;
}

static void requests_withdraw(peer_server_t *self, peer_t peer, const Pb__Get *get)
{
    request_t *request;

    TAILQ_FOREACH (request, &self->waiting, link)
        for (size_t i = 0; request->from.peer == peer && i < MIN(get->n_withdrawn, WITHDRAWN_LIMIT);
             i++)
            request->withdrawn |= request->message->request == get->withdrawn[i];
}

/* False when no message waits. */
static bool request_receive(peer_server_t *self)
{
    request_t request = {.came_at = clock_steady()};
    Pb__Message *message = NULL;
    bool received = listener_receive(self->listener, &request.arena, &request.from, &message);

    if (message && message->body_case == PB__MESSAGE__BODY_GET && message->get->n_withdrawn)
        requests_withdraw(self, request.from.peer, message->get);
    if (!message || message->body_case != PB__MESSAGE__BODY_GET || !message->get->file ||
        self->waiting_count == WAITING_LIMIT) {
        arena_clear(&request.arena);
        return received;
    }
    request.message = message;

    request_t *kept = mem_copy(&request, sizeof request);

    TAILQ_INSERT_TAIL(&self->waiting, kept, link);
    self->waiting_count++;
    return true;
}

static void on_ready(void *context)
{
    peer_server_t *self = context;
    int64_t again = listener_pulse(self->listener);
    request_t *request, *next;
    int count = 0;

    listener_check_keys(self->listener);
    while (count < MESSAGES_A_TURN && request_receive(self))
        count++;
    TAILQ_FOREACH_SAFE (request, &self->waiting, link, next) {
        int64_t due = request_serve(self, request);

        again = MIN(again, due);
    }
    loop_alarm(self->settings.loop, &self->alarm, count > 0 ? 0 : again);
}

static void look_again(void *context)
{
    peer_server_t *self = context;

    if (self->waiting_count > 0)
        loop_alarm(self->settings.loop, &self->alarm, 0);
}

void peer_server_on_serve(peer_server_t *self, const Pb__Message *message)
{
    grants_add(&self->grants, message->database, message->serve, clock_steady());
    look_again(self);
}

static int key_check(void *context, const curve_key_t *key)
{
    peer_server_t *self = context;

    return grants_know_key(&self->grants, key, clock_steady()) ? 200 : ZAP_UNKNOWN_KEY;
}

static void listening_stop(peer_server_t *self)
{
    request_t *request, *next;

    TAILQ_FOREACH_SAFE (request, &self->waiting, link, next)
        request_free(self, request);
    for (size_t i = 0; i < LISTENER_SOCKETS; i++)
        loop_watch(self->settings.loop, &self->watches[i], -1, 0);
    loop_alarm(self->settings.loop, &self->alarm, ALARM_OFF);
    listener_destroy(&self->listener);
}

static void listening_start(peer_server_t *self, uint16_t port)
{
    char *address = mem_format("%s:%u", self->host, port);
    listener_handlers_t handlers = {self, .check_key = key_check};
    zmq_pollitem_t items[LISTENER_SOCKETS];
    fault_t fault;

    self->listener = listener_new(address, &self->settings.keys->secret_key, &handlers, &fault);
    free(address);
    if (!self->listener) {
        log_fault("%s, so other workers cannot fetch from this one", fault.text);
        return;
    }
    listener_poll_items(self->listener, items);
    for (size_t i = 0; i < LISTENER_SOCKETS; i++) {
        self->watches[i] = (watch_t){.handler = on_ready, .context = self};
        loop_watch(self->settings.loop, &self->watches[i], socket_fd(items[i].socket), EPOLLIN);
    }
    loop_alarm(self->settings.loop, &self->alarm, 0);
}

uint16_t peer_server_listen(peer_server_t *self, const link_t *link, uint16_t port)
{
    char host[TCP_HOST_SIZE];

    if (!link_local_host(link, host))
        return 0;
    if (!self->listener || strcmp(host, self->host) != 0) {
        listening_stop(self);
        memcpy(self->host, host, sizeof host);
        listening_start(self, port);
    }
    return self->listener
               ? (uint16_t)strtoul(strrchr(listener_address(self->listener), ':') + 1, NULL, 10)
               : 0;
}

peer_server_t *peer_server_new(const peer_server_settings_t *settings)
{
    peer_server_t *self = mem_zeroed(sizeof *self);

    self->settings = *settings;
    self->alarm = (alarm_t){.handler = on_ready, .context = self};
    grants_init(&self->grants);
    TAILQ_INIT(&self->waiting);
    downloads_on_progress(settings->downloads, look_again, self);
    return self;
}

void peer_server_destroy(peer_server_t **self_at)
{
    peer_server_t *self = *self_at;

    if (!self)
        return;
    downloads_on_progress(self->settings.downloads, NULL, NULL);
    listening_stop(self);
    grants_expire(&self->grants, INT64_MAX);
    leaves_memo_clear(&self->leaves);
    free(self);
    *self_at = NULL;
}
