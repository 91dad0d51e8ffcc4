#include "worker/guardian/files/cache_access.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/task/inherited.h"
#include "worker/guardian/files/cache_turn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The rest are requested when they are opened. */
#define REQUEST_LIMIT (FRAME_LIMIT / 2 / sizeof(cache_entry_t))

static void order_obey(guardian_t *self, frame_t *frame, fault_t *failure)
{
    preparation_t *state = &self->preparation;
    guardian_stop_t stop;

    if (frame->kind == GUARDIAN_STOP && frame_take(frame, &stop, sizeof stop)) {
        guardian_skip_queue(self);
        state->stopped |= stop.exec_id == state->exec_id;
    } else if (frame->kind == GUARDIAN_SUSPEND || frame->kind == GUARDIAN_RESUME) {
        state->suspended = frame->kind == GUARDIAN_SUSPEND;
    } else if (frame->kind == GUARDIAN_FETCHED) {
        uint64_t exec_id = 0;

        frame_take(frame, &exec_id, sizeof exec_id);
        state->waiting &= exec_id != state->exec_id;
        if (exec_id == state->exec_id && frame->size > 0)
            fault_record(failure, FAULT_FAILED, "the worker cannot get the task's files: %.*s",
                         (int)frame->size, (const char *)frame->data);
    } else {
        guardian_keep_order(self, frame);
    }
}

/* Takes workerd's orders. It waits while it is suspended and, if asked, for the cache. */
static bool orders_obey(guardian_t *self, bool awaits_cache, fault_t *fault)
{
    preparation_t *state = &self->preparation;
    struct pollfd socket = {.fd = self->frames.fd, .events = POLLIN};
    frame_t frame;

    for (fault->kind = FAULT_NONE; !state->stopped;) {
        bool waits = (awaits_cache && state->waiting) || (state->suspended && !state->has_turn);

        if (frames_next(&self->frames, &frame)) {
            order_obey(self, &frame, fault);
            continue;
        }
        if (self->queue.count > 0 && (waits || clock_steady() >= self->queue.at[0].run.start_by))
            guardian_skip_queue(self);
        if (!waits && poll(&socket, 1, 0) <= 0)
            return fault->kind == FAULT_NONE;
        if (frames_fill(&self->frames) == FRAMES_ENDED)
            state->stopped = self->orphaned = true;
    }
    return fault_set(fault, FAULT_FAILED, "the task was stopped before it began");
}

static cache_client_t client_of(const guardian_t *self)
{
    return (cache_client_t){self->job.ids.database, self->job.ids.id, self->job.owner->id};
}

bool cache_access_may_go_on(guardian_t *guardian, fault_t *fault)
{
    return orders_obey(guardian, false, fault);
}

bool cache_access_await(guardian_t *guardian, fault_t *fault)
{
    const preparation_t *state = &guardian->preparation;

    return !(state->waiting || state->suspended || state->stopped) ||
           orders_obey(guardian, true, fault);
}

bool cache_access_sync(guardian_t *guardian, fault_t *fault)
{
    frames_put(&guardian->frames, GUARDIAN_ECHO, &guardian->preparation.exec_id, sizeof(uint64_t));
    frames_flush(&guardian->frames);
    guardian->preparation.waiting = true;
    return cache_access_await(guardian, fault);
}

static void needs_send(guardian_t *self, const cache_entry_t *cache_entries, size_t count)
{
    guardian_needs_t needs = {self->preparation.exec_id, client_of(self)};

    frames_put(&self->frames, GUARDIAN_NEEDS, &needs, sizeof needs);
    frames_add(&self->frames, cache_entries, MIN(count, REQUEST_LIMIT) * sizeof *cache_entries);
    frames_flush(&self->frames);
    self->preparation.waiting = true;
}

char *cache_access_path(const guardian_t *guardian, const cache_entry_t *cache_entry)
{
    cache_client_t client = client_of(guardian);

    return cache_path(guardian->cache, &client, cache_entry);
}

/* A stream may be the only copy of a result, so it is left for workerd to check and mend. */
void cache_access_discard(const guardian_t *guardian, const cache_entry_t *cache_entry, int fd)
{
    char *path = cache_access_path(guardian, cache_entry), *draft = cache_draft_path(path);
    struct stat named, opened;

    if (stat(path, &named) == 0 && fstat(fd, &opened) == 0 && named.st_ino == opened.st_ino) {
        if (!cache_entry->attempt)
            cache_folder_discard(path);
        else if (rename(path, draft) == 0)
            log_fault("'%s' is damaged, and is fetched again", path);
    }
    free(draft);
    free(path);
}

void cache_access_forget(const guardian_t *guardian, const cache_entry_t *list)
{
    char *path = cache_access_path(guardian, list);

    unlink(path);
    free(path);
}

static bool cache_entry_is_here(const guardian_t *self, const cache_entry_t *cache_entry)
{
    char *path = cache_access_path(self, cache_entry);
    bool here = access(path, F_OK) == 0;

    free(path);
    return here;
}

void cache_access_request(guardian_t *guardian, const cache_entry_t *cache_entries, size_t count)
{
    size_t here = 0;

    while (here < count && cache_entry_is_here(guardian, &cache_entries[here]))
        here++;
    if (here < count)
        needs_send(guardian, cache_entries, count);
}

bool cache_access_link(int fd, int folder, const char *path)
{
    char *from = mem_format("/proc/self/fd/%d", fd);
    bool linked = linkat(AT_FDCWD, from, folder, path, AT_SYMLINK_FOLLOW) == 0;

    free(from);
    return linked;
}

void cache_access_announce(guardian_t *guardian, uint64_t bytes)
{
    frames_put(&guardian->frames, GUARDIAN_CACHED, &bytes, sizeof bytes);
    frames_flush(&guardian->frames);
}

static bool refuse_damaged(const cache_entry_t *cache_entry, fault_t *fault)
{
    return cache_entry->job
               ? inherited_refuse_damaged(cache_entry, fault)
               : fault_set(fault, FAULT_FAILED, "the worker's copy of an attached file is damaged");
}

int cache_access_open_if_here(guardian_t *guardian, const cache_entry_t *cache_entry,
                              fault_t *fault)
{
    char *path = cache_access_path(guardian, cache_entry);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        fault_record(fault, FAULT_FAILED, "the worker cannot read its cache '%s': %m",
                     guardian->cache);
    free(path);
    if (fd < 0 || cache_turn_check(guardian, cache_entry, fd, CACHE_TURN_PREPARES))
        return fd;
    close(fd);
    if (cache_access_may_go_on(guardian, fault))
        refuse_damaged(cache_entry, fault);
    return -1;
}

int cache_access_open(guardian_t *guardian, const cache_entry_t *cache_entry, fault_t *fault)
{
    if (!cache_access_await(guardian, fault))
        return -1;

    int fd = cache_access_open_if_here(guardian, cache_entry, fault);

    if (fd >= 0 || guardian->preparation.stopped)
        return fd;
    needs_send(guardian, cache_entry, 1);
    return cache_access_await(guardian, fault)
               ? cache_access_open_if_here(guardian, cache_entry, fault)
               : -1;
}
