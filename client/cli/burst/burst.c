/* jm burst: workers on machines borrowed from a batch system. */
#include "client/cli/burst/burst.h"

#include "client/cli/command_table.h"
#include "common/base/limits.h"

#include <unistd.h>

#define ALLOCATIONS_LIMIT 10000
#define TIME_LIMIT (365 * DAY)
/* For a late start, and for workerd to end its tasks before the scheduler kills it. */
#define TIME_MARGIN MINUTE

static int64_t time_flag(const invocation_t *invocation, const char *name, int64_t least,
                         int64_t otherwise)
{
    double time = invocation_duration(invocation, name, (double)otherwise / SECOND) * SECOND + 0.5;

    if (time < (double)least || time > TIME_LIMIT + 1)
        invocation_refuse(invocation, "--%s must be from %s to 365 days", name,
                          units_duration(least).text);
    return (int64_t)time;
}

static batch_shape_t shape_read(const invocation_t *invocation)
{
    batch_shape_t shape = {
        .cpus = invocation_count(invocation, "cpus", SLOTS_LIMIT, 4),
        .gpus = invocation_count(invocation, "gpus", GPUS_LIMIT, 0),
        .minutes = (uint32_t)howmany(time_flag(invocation, "time", MINUTE, HOUR), MINUTE),
    };
    const char *memory = invocation_flag(invocation, "memory");
    fault_t fault;

    if (memory && !units_parse_size(memory, &shape.memory, &fault))
        invocation_refuse(invocation, "--memory: %s", fault.text);
    if (memory && shape.memory < MIB)
        invocation_refuse(invocation, "--memory needs a unit, as in 16G");
    return shape;
}

static burst_terms_t terms_read(invocation_t *invocation)
{
    burst_terms_t terms = {
        .scheduler = invocation->operands.at[0],
        .system = batch_system(invocation->action),
        .shape = shape_read(invocation),
        .options = invocation->operands.at + 1,
        .option_count = invocation->operands.count - 1,
        .most = invocation_count(invocation, "max-allocations", ALLOCATIONS_LIMIT, 4),
        .idle_exit = time_flag(invocation, "idle-exit", SECOND, MINUTE),
        .queue_time = time_flag(invocation, "queue-time", SECOND, DAY),
        .poll = time_flag(invocation, "poll", 100 * MILLISECOND, 30 * SECOND),
        .workerd = invocation_flag(invocation, "workerd") ?: burst_workerd_find(&invocation->arena),
        .label = invocation_flag(invocation, "label"),
        .setup = invocation_flag(invocation, "setup"),
        .address = invocation_flag(invocation, "address"),
    };
    int64_t time = terms.shape.minutes * MINUTE;

    terms.worker_time = time - MIN(TIME_MARGIN, time / 4);
    if (terms.option_count && terms.options[0][0] != '-')
        invocation_refuse(invocation,
                          "unexpected argument '%s': the scheduler's own options go after --",
                          terms.options[0]);
    return terms;
}

static int run_burst(invocation_t *invocation)
{
    burst_terms_t terms = terms_read(invocation);
    jm_t *jm = invocation_connect(invocation, JM_NO_START);
    const char *listing;

    if (jm_is_personal(jm))
        console_fail(JM_INVALID,
                     "other machines cannot reach the personal cluster: start a manager with "
                     "'jobmanagerd --state DIR', which needs no root, and give --profile "
                     "DIR/admin.profile");
    jm_report_free(report_get_cluster(jm, false));
    if (!batch_list(terms.system, &invocation->arena, &listing))
        console_fail(JM_FAILED, "%s does not answer on this machine: %s", terms.scheduler, listing);
    terms.folder = burst_folder_make(&invocation->arena, invocation_flag(invocation, "folder"));
    console_catch_interrupts();
    console_catch_hangup(); /* a closed terminal must not leave allocations in the queue */
    console_say("borrowing up to %u allocation%s of %u core%s from %s, with logs in %s", terms.most,
                plural(terms.most), terms.shape.cpus, plural(terms.shape.cpus), terms.scheduler,
                terms.folder);

    int status = fleet_run(jm, &terms, invocation_flag(invocation, "until-done"));

    rmdir(terms.folder); /* it stays if there are logs */
    return status;
}

const command_t BURST_COMMAND = {
    .name = "burst",
    .operands = "slurm|pbs|torque|sge|lsf [-- OPTION...]",
    .summary = "Borrow machines from a batch system while your tasks wait",
    .details =
        "Run it where you would submit to the scheduler. Each allocation is a worker on one node, "
        "for your tasks alone, which leaves when it is idle. The options after -- go to sbatch, "
        "qsub or bsub.\n"
        "It runs until interrupted, and then cancels the allocations that have not started. Three "
        "failed allocations in a row stop it with status 1.",
    .examples = WORDS("jm burst slurm --cpus 32 --time 4h --max-allocations 10 -- -p short",
                      "jm burst sge --gpus 1 --setup 'module load cuda' --until-done"),
    .actions = WORDS(BATCH_SYSTEM_NAMES),
    .flags = FLAGS(
        {.name = "max-allocations",
         .value_name = "N",
         .help = "the most that are queued or running at once (default 4)"},
        {.name = "cpus", .value_name = "N", .help = "cores in each allocation (default 4)"},
        {.name = "memory", .value_name = "SIZE", .help = "memory in each allocation"},
        {.name = "gpus", .value_name = "N", .help = "GPUs in each allocation"},
        {.name = "time", .value_name = "TIME", .help = "each allocation's wall time (default 1h)"},
        {.name = "idle-exit",
         .value_name = "TIME",
         .help = "a worker leaves after this long without a task (default 1m)"},
        {.name = "queue-time",
         .value_name = "TIME",
         .help = "replace an allocation that has not started in this long (default 1d)"},
        {.name = "poll",
         .value_name = "TIME",
         .help = "how often the scheduler is asked for its queue (default 30s)"},
        {.name = "until-done", .help = "stop once you have no unended job that suits"},
        {.name = "label",
         .value_name = "LABEL",
         .help = "a label for the workers, besides the scheduler's name"},
        {.name = "setup", .value_name = "COMMANDS", .help = "shell commands to run before workerd"},
        {.name = "workerd",
         .value_name = "PATH",
         .help = "where workerd is on the nodes (default: as on this machine)"},
        {.name = "folder",
         .value_name = "DIR",
         .help = "for tokens and logs; the nodes must share it (default: in your home)"},
        {.name = "address",
         .value_name = "HOST[:PORT]",
         .help = "where the nodes reach the manager, if not as this machine does"}),
    .least = 1,
    .most = ANY_NUMBER,
    .run = run_burst,
};
