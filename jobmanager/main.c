#include "common/base/clock.h"
#include "common/base/log.h"
#include "jobmanager/manager.h"

#include <czmq.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/sysinfo.h>

/* Blocked before any thread starts, so that they all arrive at the descriptor. */
static int signals_take(void)
{
    sigset_t taken;

    sigemptyset(&taken);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGINT);
    sigaddset(&taken, SIGHUP);
    sigprocmask(SIG_BLOCK, &taken, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, no child's end would be reported */
    return signalfd(-1, &taken, SFD_CLOEXEC);
}

/* Each peer takes a descriptor, and libzmq spins when they run out. */
static void descriptors_raise(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int key_check(void *core, const curve_key_t *key)
{
    return core_check_key(core, key);
}

static void on_disconnect(void *core, peer_t peer)
{
    core_on_disconnect(core, peer);
}

static void on_progress(void *core, peer_t peer)
{
    core_on_progress(core, peer);
}

static bool manager_start(manager_t *manager, fault_t *fault)
{
    if (!state_folder_open(manager, fault))
        return false;
    listener_handlers_t handlers = {manager->core, key_check, true, on_disconnect, on_progress};
    manager->listener =
        listener_new(manager->config.listen, &manager->identity.secret_key, &handlers, fault);
    if (!manager->listener)
        return false;
    key_pair_t keys = key_pair_from_secret(&manager->identity.secret_key);
    if (!manager->config.personal)
        manager->beacon =
            beacon_new(listener_address(manager->listener), manager->config.name, &keys.public_key);
    local_files_open(manager);
    file_store_learn_uses();
    for (int i = 0; i < FILE_THREADS; i++)
        manager->file_stores[i] = file_store_new(manager->reserve);
    manager->started_at = clock_wall();
    manager->cpus = (uint32_t)get_nprocs();
    for (int i = 0; i < IO_THREAD_COUNT; i++)
        manager->io_threads[i] = io_thread_new();
    core_start(manager->core, moment_now());
    revocations_load(manager);
    cleanup_recall_damage(manager);
    disk_use_start(manager);
    return admin_profile_write(manager, fault);
}

/* What one thread finishes may give another more to do. */
static void io_threads_finish(manager_t *manager)
{
    for (int i = 0; i < IO_THREAD_COUNT;) {
        bool was_idle = io_thread_is_idle(manager->io_threads[i]);

        io_thread_finish(manager->io_threads[i]);
        i = was_idle ? i + 1 : 0;
    }
}

static void manager_stop(manager_t *manager)
{
    if (manager->io_threads[0]) {
        io_threads_finish(manager);
        events_finish(manager);
    }
    for (int i = 0; i < IO_THREAD_COUNT; i++)
        io_thread_destroy(&manager->io_threads[i]);
    local_files_close(manager);
    beacon_destroy(&manager->beacon);
    listener_destroy(&manager->listener);
    batch_destroy(&manager->stuck);
    store_close(&manager->store);
    cleanup_free(manager);
    for (int i = 0; i < FILE_THREADS; i++)
        file_store_destroy(&manager->file_stores[i]);
    core_destroy(&manager->core);
    arena_clear(&manager->config.arena);
    free(manager->tunnels.at);
    free(manager->folder);
}

int main(int argc, char **argv)
{
    manager_t manager = {.argc = argc, .argv = argv};
    fault_t fault = {0};

    mem_keep_freed();
    config_load(&manager.config, argc, argv);
    umask(077);
    descriptors_raise();

    int signals = signals_take();

    zsys_handler_set(NULL);
    if (manager_start(&manager, &fault)) {
        manager_run(&manager, signals);
        fault.kind = FAULT_NONE;
    } else {
        fprintf(stderr, "jobmanagerd: %s\n", fault.text);
    }
    manager_stop(&manager);
    return (int)fault.kind;
}
