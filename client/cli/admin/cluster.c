/* The commands that look after workers, the queue and the manager. */
#include "client/cli/command_table.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"
#include "common/base/limits.h"
#include "common/base/text.h"

#include <string.h>

static void add_note(arena_t *arena, listing_t *listing, const jm_worker_t *worker,
                     bool is_personal)
{
    bool is_silent = text_is_among(worker->node.state, WORDS("lost", "unreachable", "stopped"));
    const char *user = is_personal ? "" : worker->user;
    const char *resources = report_resources(arena, worker->node.resources);

    if (is_silent && worker->heard_at > 0)
        listing_add(listing, "last heard %s ago", report_elapsed(worker->heard_at, 0).text);
    else if (*worker->why)
        listing_add_text(listing, worker->why);
    else
        listing_add(listing, "%s%s%s%s", resources, *resources && *user ? "; " : "",
                    *user ? "only for " : "", user);
}

static void list_workers(arena_t *arena, const jm_cluster_report_t *cluster)
{
    listing_t listing =
        listing_begin("NAME HOST STATE >BUSY >SLOTS >GPUS >MEMORY >LOAD >SPEED VERSION NOTE");

    for (size_t i = 0; i < cluster->worker_count; i++) {
        const jm_worker_t *worker = &cluster->workers[i];
        const jm_node_t *node = &worker->node;

        listing_add_text(&listing, node->name);
        listing_add_text(&listing, node->host);
        listing_add_text(&listing, node->state);
        listing_add(&listing, "%u", node->busy);
        listing_add(&listing, "%u", node->slots);
        listing_add_text(&listing, report_gpus(arena, worker));
        listing_add_text(&listing, units_size(node->memory).text);
        listing_add(&listing, "%.2f", worker->load);
        listing_add(&listing, "%.2f", worker->speed);
        listing_add_text(&listing, node->version);
        add_note(arena, &listing, worker, cluster->personal);
    }
    listing_end(&listing);
}

static void print_workers_json(const invocation_t *invocation, const jm_cluster_report_t *cluster)
{
    json_t *workers = json_array();

    for (size_t i = 0; i < cluster->worker_count; i++)
        json_array_append_new(workers, report_worker_json(&cluster->workers[i]));
    report_print_if_asked(invocation, workers);
    json_decref(workers);
}

static int run_workers(invocation_t *invocation)
{
    bool as_json = invocation_flag(invocation, "json");
    jm_cluster_report_t *cluster = report_get_cluster(invocation_connect(invocation, 0), as_json);

    if (as_json)
        print_workers_json(invocation, cluster);
    else if (cluster->worker_count > 0)
        list_workers(&invocation->arena, cluster);
    else
        console_say("no worker has joined: 'jm invite NAME --worker' makes a token for one");
    if (!as_json && cluster->paused)
        console_say("the queue is paused: 'jm queue resume' lets tasks start");
    jm_report_free(cluster);
    return JM_OK;
}

const command_t WORKERS_COMMAND = {
    .name = "workers",
    .summary = "List the workers",
    .details =
        "A worker takes tasks while its state is 'ready'. GPUS are those in use, by tasks or from "
        "outside, and all. SPEED is a core's, as learnt from run times; 1 is ordinary.",
    .examples = WORDS("jm workers", "jm workers --json"),
    .flags = FLAGS(JSON_FLAG),
    .run = run_workers,
};

static int run_queue(invocation_t *invocation)
{
    bool paused = strcmp(invocation->operands.at[0], "pause") == 0;

    must(jm_pause_queue(invocation_connect(invocation, 0), paused));
    console_say("the queue is %s", paused ? "paused: running tasks go on" : "running");
    return JM_OK;
}

const command_t QUEUE_COMMAND = {
    .name = "queue",
    .operands = "pause|resume",
    .summary = "Pause or resume the whole queue",
    .details = "A paused queue takes jobs and starts no task. 'jm jobs' lists the queue.",
    .examples = WORDS("jm queue pause", "jm queue resume"),
    .actions = WORDS("pause", "resume"),
    .least = 1,
    .most = 1,
    .run = run_queue,
};

static void print_local(const jm_local_report_t *local)
{
    listing_t pairs = listing_begin_pairs(0);

    listing_pair(&pairs, "State", "%s", local->running ? "running" : "stopped");
    if (local->slots)
        listing_pair(&pairs, "Slots", "%u", local->slots);
    if (local->manager_pid)
        listing_pair(&pairs, "Manager", "pid %u", local->manager_pid);
    if (local->worker_pid)
        listing_pair(&pairs, "Worker", "pid %u", local->worker_pid);
    listing_pair(&pairs, "Folder", "%s", local->folder);
    listing_end(&pairs);
}

/* Where no number was ever chosen, only the worker knows how many it has. True if it was asked. */
static bool add_actual_slots(invocation_t *invocation, jm_local_report_t *local)
{
    jm_cluster_report_t *cluster;

    if (local->slots || !local->worker_pid ||
        jm_connect("local", JM_NO_START, &invocation->jm) != JM_OK ||
        jm_get_cluster_report(invocation->jm, false, &cluster) != JM_OK)
        return false;
    local->slots = cluster->manager.slots;
    jm_report_free(cluster);
    return true;
}

static int run_local(invocation_t *invocation)
{
    enum {
        STATUS,
        START,
        STOP
    };
    uint32_t slots = invocation_count(invocation, "slots", SLOTS_LIMIT, 0);
    jm_local_report_t *local;

    if (slots && invocation->action != START)
        invocation_refuse(invocation, "--slots goes with 'jm local start'");
    if (invocation->action != STATUS)
        must(invocation->action == START ? jm_local_start(slots) : jm_local_stop());
    must(jm_get_local_report(&local));
    json_t *json = report_json(local);

    if (add_actual_slots(invocation, local))
        json_object_set_new(json, "slots", json_integer(local->slots));
    bool is_printed = report_print_if_asked(invocation, json);

    if (invocation->action == START)
        console_say("the personal cluster is running, with %u slot%s", local->slots,
                    plural(local->slots));
    else if (invocation->action == STOP)
        console_say("the personal cluster is stopped; its jobs are kept");
    else if (!is_printed)
        print_local(local);
    json_decref(json);
    jm_report_free(local);
    return JM_OK;
}

const command_t LOCAL_COMMAND = {
    .name = "local",
    .operands = "start|stop|status",
    .summary = "Start, stop or show your personal cluster",
    .details = "The personal cluster is a manager and a worker on this machine that only you can "
               "reach. It starts when a command needs it, stops when it has long been idle, and "
               "keeps its jobs in between.",
    .examples = WORDS("jm local start --slots 4", "jm local stop"),
    .actions = WORDS("status", "start", "stop"),
    .flags = FLAGS({.name = "slots",
                    .value_name = "N",
                    .help = "with start: run this many tasks at once, now and after later starts"},
                   JSON_FLAG),
    .most = 1,
    .has_no_profile = true,
    .run = run_local,
};

static int run_backup(invocation_t *invocation)
{
    console_catch_interrupts();
    must(jm_backup(invocation_connect(invocation, 0), invocation->operands.at[0]));
    console_say("wrote '%s'; it holds the manager's secret key, so keep it private",
                invocation->operands.at[0]);
    return JM_OK;
}

const command_t BACKUP_COMMAND = {
    .name = "backup",
    .operands = "FILE",
    .summary = "Save the manager's state, while it runs",
    .details =
        "The file has the jobs, their stored files, the users and the keys. It appears whole "
        "or not at all. 'jobmanagerd --restore FILE' starts a manager from it. Only admins "
        "may make one.",
    .examples = WORDS("jm backup lab-$(date +%F).tar"),
    .least = 1,
    .most = 1,
    .run = run_backup,
};
