#include "client/lib/runner_files.h"

#include "client/lib/error.h"
#include "common/results_stream.h"
#include "common/runner_protocol.h"

#include <bsd/sys/tree.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define WATCHED (IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE | IN_ONLYDIR | IN_DONT_FOLLOW)

typedef struct known {
    RB_ENTRY(known) node;
    const char *path; /* from the top, which is "" */
    ino_t inode;      /* with `size` and `changed`, as it was last seen */
    off_t size;
    struct timespec changed;
    bool given;      /* it was there before any task wrote it */
    bool reported;   /* by the kernel, and not yet looked at */
    uint64_t writer; /* the round in which it was last sent, or 0 */
} known_t;

struct runner_files {
    results_writer_t writer;
    int top, events;
    char top_path[32]; /* by its descriptor, since a task may change directory */
    bool blind;        /* past the system's limits on watches, so each round reads every folder */
    bool sending;
    uint64_t round;
    arena_t arena;
    RB_HEAD(knowns, known) paths;
    VECTOR(const char *) folders; /* by watch descriptor */
    VECTOR(known_t *) reported;
};

static int known_compare(const known_t *one, const known_t *other)
{
    return strcmp(one->path, other->path);
}

RB_GENERATE_INTERNAL(knowns, known, node, known_compare, __attribute__((unused)) static)

static known_t *known_get(runner_files_t *self, const char *path)
{
    known_t *known = RB_FIND(knowns, &self->paths, &(known_t){.path = path});

    if (known)
        return known;
    known = arena_alloc(&self->arena, sizeof *known);
    *known = (known_t){.path = arena_string(&self->arena, path)};
    RB_INSERT(knowns, &self->paths, known);
    return known;
}

static void folder_watch(runner_files_t *self, const known_t *folder, const char *full_path)
{
    int watch = self->blind ? -1 : inotify_add_watch(self->events, full_path, WATCHED);

    self->blind = watch < 0;
    if (self->blind)
        return;
    while (self->folders.count <= (size_t)watch)
        VECTOR_PUSH(self->folders, "");
    self->folders.at[watch] = folder->path;
}

static bool frame_send(void *results, const bytes_t *bytes, fault_t *fault)
{
    frames_put(results, RUNNER_FILES, bytes->at, bytes->count);
    return frames_flush(results) || fault_set(fault, FAULT_FAILED, "the worker has gone");
}

/* A file stays for later tasks, which may count on a download. One that task after task writes is
 * taken away, or each would give a log with the lines of all before it. */
static bool known_visit(runner_files_t *self, known_t *known, const struct stat *status)
{
    bool is_folder = S_ISDIR(status->st_mode);
    bool changed = known->reported || known->inode != status->st_ino ||
                   (!is_folder && (known->size != status->st_size ||
                                   known->changed.tv_sec != status->st_ctim.tv_sec ||
                                   known->changed.tv_nsec != status->st_ctim.tv_nsec));
    bool recurs = known->writer > 0 && !known->given && !is_folder;

    known->reported = false;
    if (!changed || !*known->path || known->writer == self->round)
        return true;
    known->inode = status->st_ino;
    known->size = status->st_size;
    known->changed = status->st_ctim;
    known->given |= !self->sending;
    if (!self->sending)
        return true;
    known->writer = self->round;

    bool sent = results_write(&self->writer, self->top, known->path, status, NULL, error_fault());

    if (recurs && unlinkat(self->top, known->path, 0) == 0)
        known->inode = 0;
    return sent;
}

static bool tree_visit(runner_files_t *self, const char *path)
{
    char *roots[] = {mem_format("%s/%s", self->top_path, path), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    bool going = walk || result_refuse_unread(path, error_fault());

    for (const FTSENT *found; going && (found = fts_read(walk));) {
        if (found->fts_info == FTS_DP || found->fts_info == FTS_NS || found->fts_info == FTS_ERR)
            continue;

        const char *rest = found->fts_path + strlen(self->top_path);
        known_t *known = known_get(self, rest + strspn(rest, "/"));

        if (found->fts_info == FTS_D)
            folder_watch(self, known, found->fts_path);
        going = known_visit(self, known, found->fts_statp);
    }
    if (walk)
        fts_close(walk);
    free(roots[0]);
    return going;
}

static void event_note(runner_files_t *self, const struct inotify_event *event)
{
    const char *folder = self->folders.at[event->wd];
    char *path = mem_format("%s%s%s", folder, *folder ? "/" : "", event->name);
    known_t *known = known_get(self, path);

    if (!known->reported)
        VECTOR_PUSH(self->reported, known);
    known->reported = true;
    free(path);
}

/* False if some may have been missed. */
static bool events_read(runner_files_t *self)
{
    _Alignas(struct inotify_event) char buffer[4 * KIB];
    bool whole = !self->blind;

    for (ssize_t size; (size = read(self->events, buffer, sizeof buffer)) > 0;)
        for (const char *at = buffer; at < buffer + size;) {
            const struct inotify_event *event = (const void *)at;

            whole = whole && !(event->mask & IN_Q_OVERFLOW);
            if (event->len > 0)
                event_note(self, event);
            at += sizeof *event + event->len;
        }
    return whole;
}

static bool round_run(runner_files_t *self, bool sending)
{
    self->sending = sending;
    self->round++;

    bool going = events_read(self) || tree_visit(self, "");

    for (size_t i = 0; i < self->reported.count; i++) {
        known_t *known = self->reported.at[i];

        going = going && (!known->reported || tree_visit(self, known->path));
        known->reported = false;
    }
    self->reported.count = 0;
    return going && results_flush_pending(&self->writer, error_fault());
}

void runner_files_accept(runner_files_t *self)
{
    round_run(self, false);
}

bool runner_files_send(runner_files_t *self)
{
    return round_run(self, true);
}

runner_files_t *runner_files_new(frames_t *results)
{
    runner_files_t *self = mem_zeroed(sizeof *self);

    self->writer = (results_writer_t){.drain = frame_send, .context = results, .work = ""};
    self->top = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    self->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    self->round = 1;
    snprintf(self->top_path, sizeof self->top_path, "/proc/self/fd/%d", self->top);
    tree_visit(self, "");
    return self;
}

void runner_files_destroy(runner_files_t **self_at)
{
    runner_files_t *self = *self_at;

    if (!self)
        return;
    close(self->top);
    close(self->events);
    arena_clear(&self->arena);
    free(self->folders.at);
    free(self->reported.at);
    free(self->writer.pending.at);
    free(self);
    *self_at = NULL;
}
