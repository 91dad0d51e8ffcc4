/* Everything here happens under the folder's start lock, so that two starters share one cluster. */
#include "client/lib/connection/personal.h"

#include "client/lib/connection/channel.h"
#include "client/lib/connection/daemon.h"
#include "client/lib/connection/home.h"
#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define IDLE_EXIT "30m"
#define MANAGER_START_LIMIT (5 * MINUTE) /* it may have a large queue to recover */
#define WORKER_START_LIMIT (15 * SECOND)

typedef struct {
    arena_t arena;
    const char *folder, *profile, *socket, *slots, *stopped;
    daemon_t manager, worker;
    int lock;
} personal_t;

static const char *path_of(personal_t *self, const char *name)
{
    return arena_format(&self->arena, "%s/%s", self->folder, name);
}

/* NULL is this user's usual folder. */
static void personal_locate(personal_t *self, const char *folder)
{
    *self = (personal_t){.lock = -1};
    self->folder = folder ? folder : home_personal_folder(&self->arena);
    self->profile = path_of(self, "manager/admin.profile");
    self->socket = path_of(self, "socket");
    self->slots = path_of(self, "slots");
    self->stopped = path_of(self, "stopped");
    self->manager =
        (daemon_t){"jobmanagerd", path_of(self, "manager"), path_of(self, "manager.log")};
    self->worker = (daemon_t){"workerd", path_of(self, "worker"), path_of(self, "worker.log")};
}

static bool personal_exists(const personal_t *self)
{
    return access(self->folder, F_OK) == 0;
}

static bool personal_lock(personal_t *self)
{
    if (!fs_make_folders(self->folder, 0700, error_fault()))
        return error_prefix("the personal cluster needs a folder, which JM_HOME can move");
    do
        self->lock = fs_lock(path_of(self, "start.lock"), true);
    while (self->lock < 0 && errno == EINTR);
    return self->lock >= 0 || error_set(FAULT_MANAGER, "cannot lock '%s': %m", self->folder);
}

static void personal_release(personal_t *self)
{
    if (self->lock >= 0) {
        flock(self->lock, LOCK_UN); /* closing is not enough if another thread has forked */
        close(self->lock);
    }
    arena_clear(&self->arena);
}

/* 0 if the file is missing. */
static unsigned number_read(const char *path)
{
    bytes_t text = {0};
    fault_t ignored;
    bool read = fs_read_file(path, KIB, &text, &ignored);
    unsigned number = read ? (unsigned)strtoul((char *)text.at, NULL, 10) : 0;

    free(text.at);
    return number;
}

static bool manager_start(personal_t *self)
{
    const char *const arguments[] = {"--personal", "--name",      LOCAL_PROFILE, "--listen",
                                     self->socket, "--idle-exit", IDLE_EXIT,     NULL};
    int64_t deadline = clock_steady() + MANAGER_START_LIMIT;
    bool ready = false;

    unlink(self->socket);

    int pidfd = daemon_start(&self->manager, arguments);

    if (pidfd < 0)
        return false;
    while (!ready && !daemon_gone(pidfd, MILLISECOND) && clock_steady() < deadline)
        ready = access(self->socket, F_OK) == 0 && access(self->profile, F_OK) == 0;
    close(pidfd);
    return ready || daemon_explain(&self->manager);
}

static int worker_launch(personal_t *self)
{
    unsigned slots = number_read(self->slots);
    const char *const arguments[] = {"--profile",
                                     self->profile,
                                     "--name",
                                     home_host_name(&self->arena),
                                     slots ? "--slots" : NULL,
                                     arena_format(&self->arena, "%u", slots),
                                     NULL};

    return daemon_start(&self->worker, arguments);
}

/* Whether the manager is in touch with a worker of that name. */
static bool worker_present(jm_t *manager, const char *name, pid_t not_this)
{
    call_t call = {0};
    bool present = false;

    CALL_BEGIN(&call, LIST_WORKERS);

    const Pb__Cluster *cluster =
        call_run(manager, &call, PB__MESSAGE__BODY_CLUSTER, deadline_after(0));

    for (size_t i = 0; cluster && i < cluster->n_workers; i++) {
        const Pb__NodeStatus *node = cluster->workers[i]->node;

        present |= node && strcmp(node->name, name) == 0 && (pid_t)node->pid != not_this &&
                   text_is_among(node->state, WORDS("ready", "paused", "draining", "drained"));
    }
    call_clear(&call);
    return present;
}

/* A worker that is there may be one that outlived its manager, or one that is leaving. */
static bool worker_await(personal_t *self, jm_t *manager)
{
    int64_t deadline = clock_steady() + WORKER_START_LIMIT;
    const char *name = home_host_name(&self->arena);
    bool alive = true;
    pid_t former = 0;
    int pidfd = -1;

    do {
        if (pidfd < 0 && daemon_pid(&self->worker) == 0) {
            /* The manager may still take that one for alive. */
            former = (pid_t)number_read(path_of(self, "worker/lock"));
            if ((pidfd = worker_launch(self)) < 0)
                return false;
        }
        alive = !daemon_gone(pidfd, MILLISECOND);
    } while (alive && !worker_present(manager, name, former) && clock_steady() < deadline);
    if (pidfd >= 0)
        close(pidfd);
    return alive || daemon_explain(&self->worker);
}

static bool admin_read(const personal_t *self, profile_t *profile)
{
    if (!profile_read(self->profile, profile, error_fault()))
        return false;
    /* The folder may have moved since the profile was written. */
    *stpncpy(profile->address, self->socket, sizeof profile->address - 1) = '\0';
    return true;
}

static bool daemons_start(personal_t *self, personal_need_t need)
{
    bool manager_runs = daemon_pid(&self->manager) != 0;
    profile_t profile;

    if (manager_runs && (need == PERSONAL_MANAGER || daemon_pid(&self->worker) != 0))
        return true;
    if (need == PERSONAL_REVIVE && access(self->stopped, F_OK) == 0)
        return true;
    unlink(self->stopped);
    if (!(manager_runs || manager_start(self)) || !admin_read(self, &profile))
        return false;

    jm_t *manager = cluster_new(&profile);
    bool started = worker_await(self, manager);

    channel_close_cluster(manager);
    return started;
}

bool personal_start(const char *folder, personal_need_t need)
{
    personal_t self;

    personal_locate(&self, folder);

    /* Whoever removed the folder under a waiting client does not want it back. */
    bool started = need == PERSONAL_REVIVE && !personal_exists(&self)
                       ? error_set(FAULT_MANAGER, "the personal cluster in '%s' is gone", folder)
                       : personal_lock(&self) && daemons_start(&self, need);

    personal_release(&self);
    return started;
}

static bool manager_require(personal_t *self)
{
    if (personal_exists(self) && personal_lock(self) && daemon_pid(&self->manager) != 0)
        return true;
    fault_record(error_fault(), FAULT_MANAGER,
                 "the personal cluster is not running: 'jm local start' starts it");
    error_state()->cause = "unreachable";
    return false;
}

bool personal_profile(const char *folder, bool may_start, profile_t *profile)
{
    personal_t self;

    personal_locate(&self, folder);

    bool running = may_start ? personal_lock(&self) && daemons_start(&self, PERSONAL_MANAGER)
                             : manager_require(&self);
    bool read = running && admin_read(&self, profile);

    personal_release(&self);
    return read;
}

static bool slots_change(personal_t *self, unsigned slots)
{
    const char *text = arena_format(&self->arena, "%u\n", slots);

    if (slots == 0 || slots == number_read(self->slots))
        return true;
    return fs_replace_file(self->slots, text, strlen(text), 0600, error_fault()) &&
           daemon_stop(&self->worker);
}

jm_status_t jm_local_start(unsigned slots)
{
    personal_t self;

    if (slots > SLOTS_LIMIT)
        return error_status(error_set(FAULT_INPUT, "a worker has at most %u slots", SLOTS_LIMIT));
    personal_locate(&self, NULL);

    bool started =
        personal_lock(&self) && slots_change(&self, slots) && daemons_start(&self, PERSONAL_BOTH);

    personal_release(&self);
    return error_status(started);
}

jm_status_t jm_local_stop(void)
{
    personal_t self;
    bool stopped = true;

    personal_locate(&self, NULL);
    if (personal_exists(&self) && (stopped = personal_lock(&self))) {
        fault_t ignored; /* a full disk must not stand in the way of stopping */

        fs_replace_file(self.stopped, "", 0, 0600, &ignored);
        stopped = daemon_stop(&self.worker) && daemon_stop(&self.manager);
    }
    personal_release(&self);
    return error_status(stopped);
}

void personal_describe(arena_t *arena, jm_local_report_t *report)
{
    personal_t self;

    personal_locate(&self, NULL);

    bool locked = personal_exists(&self) && personal_lock(&self);

    report->manager_pid = locked ? (uint32_t)daemon_pid(&self.manager) : 0;
    report->worker_pid = locked ? (uint32_t)daemon_pid(&self.worker) : 0;
    report->running = report->manager_pid != 0;
    report->slots = number_read(self.slots);
    report->folder = text_to_utf8(arena, self.folder, strlen(self.folder));
    personal_release(&self);
}
