/* The command has a thread of its own, and runs once at a time. Events of one kind share a run and
 * then rest, so that a failed switch makes a mail or two and not forty. */
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/tool.h"
#include "common/base/units.h"
#include "jobmanager/manager.h"

#include <stdlib.h>
#include <string.h>

#define GATHERING SECOND
#define LINES_LIMIT 1000
#define SUBJECT_LIMIT 120
#define TRIES_LIMIT 5
#define RUN_LIMIT (30 * SECOND)
#define LAST_RUNS_LIMIT (5 * SECOND)
#define TIMED_OUT 124 /* timeout(1)'s status */

struct event_group {
    event_kind_t event;
    char *user;
    bytes_t lines;
    size_t count; /* with those past LINES_LIMIT */
    int64_t ready_at;
    unsigned failures;
};

typedef struct {
    io_request_t io_request;
    manager_t *manager;
    event_group_t *group;
    size_t size, count; /* of the group's lines, as it took them */
    arena_t arena;
    tool_t tool;
    fault_t fault;
    bool started;
} run_t;

static const char *const event_names[] = {
    [EVENT_WORKER_LOST] = "worker-lost",     [EVENT_WORKER_FAULTY] = "worker-faulty",
    [EVENT_DISK_LOW] = "disk-low",           [EVENT_STORAGE_FAULT] = "storage-fault",
    [EVENT_BACKUP_FAILED] = "backup-failed", [EVENT_QUOTA_REACHED] = "quota-reached",
    [EVENT_JOB_ENDED] = "job-ended",         [EVENT_TEST] = "test",
};

static event_group_t *group_ensure(event_groups_t *groups, event_kind_t event, const char *user)
{
    for (size_t i = 0; i < groups->count; i++)
        if (groups->at[i]->event == event && strcmp(groups->at[i]->user, user) == 0)
            return groups->at[i];

    event_group_t fresh = {event, .user = mem_string(user)};

    VECTOR_PUSH(*groups, mem_copy(&fresh, sizeof fresh));
    return groups->at[groups->count - 1];
}

void notice_give(manager_t *manager, notice_t notice)
{
    (notice.fault ? log_fault : log_info)("%s", notice.text);
    if (!notice.event || !*manager->config.on_event)
        return;

    event_group_t *group = group_ensure(&manager->events, notice.event, notice.user ?: "");
    arena_t arena = {0};

    /* A test is the admin's own doing, who is waiting for it. */
    if (notice.event == EVENT_TEST)
        group->ready_at = 0;
    else if (group->count == 0)
        group->ready_at = MAX(group->ready_at, clock_steady() + GATHERING);
    if (group->count++ < LINES_LIMIT)
        bytes_format(&group->lines, "%s\n",
                     text_for_terminal(&arena, notice.text, strlen(notice.text)));
    arena_clear(&arena);
}

void event_raise(manager_t *manager, event_kind_t event, const char *format, ...)
{
    bytes_t text = {0};
    va_list values;

    va_start(values, format);
    bytes_vformat(&text, format, values);
    va_end(values);
    notice_give(manager, (notice_t){(char *)text.at, true, event, NULL});
    free(text.at);
}

/* It counts as low until it has twice the room, so that one near the mark is told of once. */
void disk_low_review(manager_t *manager, bool *low, const char *folder, uint64_t free_bytes)
{
    bool was_low = *low;

    *low = *manager->config.on_event && free_bytes / (was_low ? 2 : 1) < manager->config.disk_low;
    if (*low && !was_low)
        event_raise(manager, EVENT_DISK_LOW, "the manager's disk is low: '%s' has %s free", folder,
                    units_size(free_bytes).text);
}

/* The first line up to its details, in plain ASCII, so that it can go into a mail's header. */
static char *subject_of(arena_t *arena, const event_group_t *group)
{
    const char *lines = (const char *)group->lines.at;
    char *subject =
        arena_format(arena, "%.*s", (int)MIN(strcspn(lines, ":(\n"), SUBJECT_LIMIT), lines);

    for (char *next = subject; *next; next++)
        if (*next < ' ' || *next > '~' || *next == '=')
            *next = '?';
    for (size_t end = strlen(subject); end > 0 && subject[end - 1] == ' ';)
        subject[--end] = '\0';
    return group->count > 1 ? arena_format(arena, "%s, and %zu more", subject, group->count - 1)
                            : subject;
}

static void run_work(io_request_t *io_request)
{
    run_t *run = (run_t *)io_request;

    run->started = tool_try(&run->arena, &run->tool, &run->fault);
}

static const char *failure_text(run_t *run)
{
    if (!run->started)
        return run->fault.text;
    if (run->tool.status == TIMED_OUT || run->tool.status < 0)
        return "it took too long, or was killed";

    char *errors = run->tool.errors;
    size_t end = strlen(errors);

    while (end > 0 && errors[end - 1] == '\n')
        errors[--end] = '\0';
    errors = strrchr(errors, '\n') ? strrchr(errors, '\n') + 1 : errors;
    return arena_format(&run->arena, "it exited with %d%s%.300s", run->tool.status,
                        *errors ? ": " : "", errors);
}

/* Lines that came while it ran stay for the next run. */
static void run_done(io_request_t *io_request)
{
    run_t *run = (run_t *)io_request;
    event_group_t *group = run->group;
    bool failed = !run->started || run->tool.status != 0;
    bool again = failed && group->event != EVENT_TEST && ++group->failures < TRIES_LIMIT;

    if (failed)
        log_fault("on_event failed for %s, and is %s: %s", event_names[group->event],
                  again ? "tried again later" : "given up", failure_text(run));
    if (!again) {
        group->lines.count -= run->size;
        memmove(group->lines.at, group->lines.at + run->size, group->lines.count + 1);
        group->count -= run->count;
        group->failures = 0;
    }
    arena_clear(&run->arena);
    free(run);
}

/* timeout(1) ends all that the command has started, too. */
static void run_post(manager_t *manager, event_group_t *group, int64_t limit)
{
    run_t *run = mem_zeroed(sizeof *run);
    arena_t *arena = &run->arena;
    const char *lines = (const char *)group->lines.at;
    size_t listed = 0;

    *run = (run_t){{run_work, run_done}, manager, group, group->lines.count, .count = group->count};
    for (const char *next = lines; (next = strchr(next, '\n')); next++)
        listed++;

    const char *argv[] = {"env",
                          "--chdir=/",
                          "--unset=NOTIFY_SOCKET",
                          arena_format(arena, "JM_EVENT=%s", event_names[group->event]),
                          arena_format(arena, "JM_SUBJECT=%s", subject_of(arena, group)),
                          arena_format(arena, "JM_USER=%s", group->user),
                          arena_format(arena, "JM_CLUSTER=%s", manager->config.name),
                          "timeout",
                          "--kill-after=2",
                          arena_format(arena, "%ld", howmany(limit, SECOND)),
                          "sh",
                          "-c",
                          arena_string(arena, manager->config.on_event),
                          NULL};

    run->tool = (tool_t){.argv = arena_copy(arena, argv, sizeof argv),
                         .input = listed < group->count ? arena_format(arena, "%sand %zu more\n",
                                                                       lines, group->count - listed)
                                                        : arena_string(arena, lines),
                         .keeps_errors = true};
    group->ready_at = clock_steady() + manager->config.event_interval;
    io_thread_post(manager->io_threads[IO_THREAD_EVENTS], &run->io_request);
}

/* The one that has waited longest, so that a slow command starves no kind. */
static event_group_t *group_next(const manager_t *manager)
{
    event_group_t *next = NULL;

    for (size_t i = 0; *manager->config.on_event && i < manager->events.count; i++) {
        event_group_t *group = manager->events.at[i];

        if (group->count && (!next || group->ready_at < next->ready_at))
            next = group;
    }
    return next;
}

void events_tick(manager_t *manager)
{
    event_group_t *group = group_next(manager);

    if (group && group->ready_at <= clock_steady() &&
        io_thread_is_idle(manager->io_threads[IO_THREAD_EVENTS]))
        run_post(manager, group, RUN_LIMIT);
}

void events_finish(manager_t *manager)
{
    io_thread_t *thread = manager->io_threads[IO_THREAD_EVENTS];

    io_thread_finish(thread);

    int64_t deadline = clock_steady() + LAST_RUNS_LIMIT;

    for (size_t i = 0; i < manager->events.count; i++) {
        event_group_t *group = manager->events.at[i];
        int64_t left = deadline - clock_steady();

        group->failures = TRIES_LIMIT;
        if (group->count && *manager->config.on_event && left > 0) {
            run_post(manager, group, left);
            io_thread_finish(thread);
        }
        free(group->user);
        free(group->lines.at);
        free(group);
    }
    free(manager->events.at);
    manager->events = (event_groups_t){0};
}
