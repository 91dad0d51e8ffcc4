/* How the machine is kept safe from tasks, as far as this worker is able. */
#include "common/base/log.h"
#include "worker/daemon.h"
#include "worker/guardian/guardian_protocol.h"
#include "worker/guardian/sandbox/sandbox.h"
#include "worker/host/cgroup.h"
#include "worker/host/machine.h"

#include <unistd.h>

static void isolation_arrange(daemon_t *self)
{
    executor_settings_t *settings = &self->executor_settings;
    bool is_wanted = settings->shared || self->options.private_tmp;
    fault_t fault;

    if (!sandbox_is_possible(&fault))
        settings->sandbox_fault = arena_string(&self->arena, fault.text);
    settings->isolates = is_wanted && !settings->sandbox_fault;
    settings->show = self->options.show.at;
    settings->show_count = self->options.show.count;
    if (is_wanted && !settings->isolates)
        log_fault("tasks use this machine's own /tmp, /var/tmp and /dev/shm%s: %s",
                  settings->shared ? ", see its /home, and have no names in its passwd" : "",
                  fault.text);
}

static void memory_arrange(daemon_t *self)
{
    executor_settings_t *settings = &self->executor_settings;
    uint64_t memory = self->options.memory < machine_memory() ? self->options.memory : 0;
    uint64_t with_guardians = memory ? memory + (uint64_t)settings->slots * GUARDIAN_MEMORY : 0;

    if (!settings->cgroup || !cgroup_limit_tasks(settings->cgroup, with_guardians))
        settings->sampled_memory = memory;
    if (settings->sampled_memory)
        log_info("with no memory cgroup, tasks can pass the memory setting for a moment");
}

void protection_arrange(daemon_t *self)
{
    isolation_arrange(self);
    memory_arrange(self);
    self->executor_settings.scratch_size = self->options.scratch_size;
    unlink(arena_format(&self->arena, "%s/" GUARDIAN_USAGE_FILE, self->folders.state));
}
