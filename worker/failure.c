/* Tells the manager why workerd cannot run, so that an admin sees it from there. What could not be
 * delivered waits in the state folder for the next Hello. */
#include "common/base/clock.h"
#include "common/base/fs.h"
#include "worker/daemon.h"

#include <poll.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELIVERY_LIMIT (3 * SECOND)

static char *undelivered_path(const char *state, arena_t *arena)
{
    return arena_format(arena, "%s/failure", state);
}

static bool link_wait(link_t *link, int64_t limit)
{
    int64_t left = MIN(limit, link_deadline(link)) - clock_steady();

    poll(&(struct pollfd){link_fd(link), POLLIN, 0}, 1, (int)howmany(MAX(left, 0), MILLISECOND));
    return clock_steady() < limit;
}

static bool deliver(const profile_t *profile, Pb__Message *message, arena_t *arena)
{
    fault_t ignored;
    link_t *link = link_new(profile, &ignored);
    int64_t limit = clock_steady() + DELIVERY_LIMIT;
    const Pb__Message *reply = NULL;
    bool sent = false;

    while (link && !(reply = link_receive(link, arena)) && link_failures(link) == 0) {
        if (!sent && link_send(link, message))
            sent = true;
        else if (!link_wait(link, limit))
            break;
    }
    link_destroy(&link);
    return reply && reply->body_case == PB__MESSAGE__BODY_DONE;
}

/* A workerd that was started by mistake beside a running one does not speak for it. Nor does a
 * clone for the machine whose key it still has. */
static bool speaks_for_folder(daemon_t *self, signature_t *saved)
{
    const char *state = self->options.state;
    signature_t host = signature_of_host(&self->arena, self->options.name);

    if (!signature_load(&self->arena, state, saved))
        *saved = host;
    if (self->folders.lock <= 0)
        self->folders.lock = fs_lock(arena_format(&self->arena, "%s/lock", state), false);
    return self->folders.lock > 0 && signature_same_hardware(saved, &host);
}

void failure_report(daemon_t *self)
{
    arena_t *arena = &self->arena;
    const char *state = self->options.state, *text = self->failure.text;
    Pb__Message *message = WIRE_NEW(arena, message);
    Pb__Failure *failure = wire_set_body(arena, message, PB__MESSAGE__BODY_FAILURE);
    signature_t signature;
    identity_t saved;
    fault_t ignored;

    if (self->options.join_only || sodium_init() < 0 || !identity_read(state, &saved, &ignored) ||
        !speaks_for_folder(self, &signature))
        return;
    randombytes_buf(&message->request, sizeof message->request);
    failure->text = (char *)text;
    failure->node = service_describe(self, arena);
    failure->node->name = (char *)signature.called;
    if (deliver(&saved.profile, message, arena))
        unlink(undelivered_path(state, arena));
    else
        fs_replace_file(undelivered_path(state, arena), text, strlen(text), 0600, &ignored);
}

Pb__Failure *failure_undelivered(const daemon_t *self, arena_t *arena)
{
    const char *path = undelivered_path(self->folders.state, arena);
    Pb__Failure *failure = NULL;
    bytes_t text = {0};
    struct stat status;
    fault_t ignored;

    if (stat(path, &status) == 0 && fs_read_file(path, sizeof ignored.text, &text, &ignored)) {
        failure = WIRE_NEW(arena, failure);
        failure->text = arena_string(arena, (char *)text.at);
        failure->age = (uint64_t)MAX(
            clock_wall() - status.st_mtime * SECOND - status.st_mtim.tv_nsec / 1000, 1);
    }
    free(text.at);
    return failure;
}

void failure_on_welcome(const daemon_t *self)
{
    arena_t arena = {0};

    unlink(undelivered_path(self->folders.state, &arena));
    arena_clear(&arena);
}
