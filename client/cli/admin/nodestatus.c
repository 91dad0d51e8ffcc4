/* nodestatus: joins what a host's daemons publish with what the profile's manager knows of them. */
#include "client/cli/command_table.h"
#include "client/cli/output/job_summary.h"
#include "client/cli/output/listing.h"
#include "common/base/text.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define LEVELS 3

/* What each level adds to a daemon's JSON. */
static const char *const *const LEVEL_KEYS[LEVELS] = {
    WORDS("kind", "name", "host", "pid", "state", "why", "started_at", "slots", "busy", "paused",
          "disk_full", "workers"),
    WORDS("load", "outside_load", "running", "jobs"),
    WORDS("cpus", "memory", "architecture", "disk_free", "version", "address", "peer_address",
          "user", "heard_at", "speed", "gpu_speed", "scratch", "labels", "resources", "gpus",
          "settings", "faults"),
};

typedef struct {
    jm_node_t node;
    const jm_worker_t *worker;          /* for a worker; else NULL */
    const jm_cluster_report_t *cluster; /* for the manager that was asked; else NULL */
} daemon_t;

typedef struct {
    invocation_t *invocation;
    const char *host;
    bool is_local, is_verbose;
    uint32_t level;
    jm_host_report_t *published;
    jm_cluster_report_t *cluster;
    VECTOR(jm_job_report_t *) jobs; /* the manager's unended ones */
    VECTOR(daemon_t) daemons;
} host_t;

/* "pc07" is "PC07.lab.example.org" too. */
static bool same_host(const char *a, const char *b)
{
    size_t shorter = MIN(strlen(a), strlen(b));

    return shorter > 0 && strncasecmp(a, b, shorter) == 0 &&
           (a[shorter] == b[shorter] || a[shorter] == '.' || b[shorter] == '.');
}

/* The manager's view is the one that counts, but it keeps settings and faults from most users. */
static void add_daemon(host_t *self, daemon_t daemon)
{
    for (size_t i = 0; i < self->daemons.count; i++) {
        const jm_node_t *known = &self->daemons.at[i].node;

        if (strcmp(known->kind, daemon.node.kind) == 0 &&
            strcmp(known->name, daemon.node.name) == 0 && known->pid == daemon.node.pid) {
            daemon.node.settings = known->settings;
            daemon.node.faults = known->faults;
            self->daemons.at[i] = daemon;
            return;
        }
    }
    VECTOR_PUSH(self->daemons, daemon);
}

static void add_job(void *context, jm_jobs_t *jobs, const jm_listed_t *job)
{
    host_t *self = context;

    VECTOR_PUSH(self->jobs, jm_jobs_report(jobs, job));
}

/* Whether the host's name or address, with or without a port, is that of "HOST:PORT". */
static bool is_at(arena_t *arena, const char *host, const char *address)
{
    const char *colon = strrchr(address, ':');

    return strcmp(host, address) == 0 ||
           (colon && same_host(host, arena_format(arena, "%.*s", (int)(colon - address), address)));
}

/* It may listen on all addresses, so those by which workers and the user reach it count too. */
static bool is_managers_address(host_t *self, const jm_cluster_report_t *cluster)
{
    arena_t *arena = &self->invocation->arena;
    jm_profiles_report_t *saved;
    bool found = is_at(arena, self->host, cluster->manager.address);

    for (size_t i = 0; i < cluster->worker_count; i++)
        found |= !cluster->workers[i].on_loopback &&
                 is_at(arena, self->host, cluster->workers[i].node.address);
    if (jm_get_profiles_report(&saved) != JM_OK)
        return found;
    for (size_t i = 0; i < saved->count; i++)
        found |= !*saved->profiles[i].error &&
                 strcmp(saved->profiles[i].manager, cluster->manager.name) == 0 &&
                 is_at(arena, self->host, saved->profiles[i].address);
    jm_report_free(saved);
    return found;
}

static void add_cluster(host_t *self, const jm_cluster_report_t *cluster)
{
    if (self->is_verbose)
        console_say("asked the manager %s on %s", cluster->manager.name, cluster->manager.host);
    if (!self->is_local && is_managers_address(self, cluster))
        self->host = cluster->manager.host;
    if (same_host(cluster->manager.host, self->host)) {
        if (self->level >= 2)
            report_each_job(self->invocation->jm, JM_JOBS_UNENDED, NULL, add_job, self);
        add_daemon(self, (daemon_t){cluster->manager, .cluster = cluster});
    }
    for (size_t i = 0; i < cluster->worker_count; i++) {
        const jm_worker_t *worker = &cluster->workers[i];

        if (same_host(worker->node.host, self->host) ||
            strcmp(worker->peer_address, self->host) == 0)
            add_daemon(self, (daemon_t){worker->node, .worker = worker});
    }
}

static void ask_manager(host_t *self)
{
    invocation_t *invocation = self->invocation;
    jm_status_t status =
        jm_connect(invocation_flag(invocation, "profile"), JM_NO_START, &invocation->jm);

    if (status == JM_OK)
        status = jm_get_cluster_report(invocation->jm, self->level >= 2, &self->cluster);
    if (!self->is_local)
        must(status);
    if (status == JM_OK)
        add_cluster(self, self->cluster);
    else if (self->is_verbose || !invocation->jm || !jm_is_personal(invocation->jm))
        console_say("no word from the manager: %s", jm_error());
}

static void read_published(host_t *self)
{
    must(jm_get_host_report(&self->published));
    size_t count = self->published->count;

    if (self->is_verbose)
        console_say("found %zu daemon%s in the runtime directory", count, plural(count));
    for (size_t i = 0; i < count; i++) {
        const jm_worker_t *own = &self->published->workers[i];

        VECTOR_PUSH(self->daemons,
                    (daemon_t){own->node, .worker = strcmp(own->node.kind, "worker") ? NULL : own});
    }
}

static bool is_kind(const daemon_t *daemon, const char *kind)
{
    return strcmp(daemon->node.kind, kind) == 0;
}

/* ---------------------------------------------------------------- as JSON */

static json_t *cluster_json(const host_t *self, const jm_cluster_report_t *cluster)
{
    json_t *jobs = json_array();

    for (size_t i = 0; i < self->jobs.count; i++)
        json_array_append_new(jobs, report_json(self->jobs.at[i]));
    return json_pack("{sb sb sI sI so}", "paused", cluster->paused, "disk_full", cluster->disk_full,
                     "disk_free", (json_int_t)cluster->disk_free, "workers",
                     (json_int_t)cluster->worker_count, "jobs", jobs);
}

static json_t *daemon_json(const host_t *self, const daemon_t *daemon)
{
    char *text;

    if (daemon->worker) {
        jm_worker_t worker = *daemon->worker;

        worker.node = daemon->node;
        return report_worker_json(&worker);
    }
    must(jm_node_to_json(&daemon->node, &text));
    json_t *json = report_parse(text);

    if (daemon->cluster)
        json_object_update_new(json, cluster_json(self, daemon->cluster));
    return json;
}

/* The daemons of one kind, with what the level shows of them. */
static json_t *daemons_json(const host_t *self, const char *kind)
{
    json_t *list = json_array();

    for (size_t i = 0; i < self->daemons.count; i++) {
        if (!is_kind(&self->daemons.at[i], kind))
            continue;
        json_t *all = daemon_json(self, &self->daemons.at[i]), *shown = json_object();

        for (uint32_t level = 0; level < LEVELS && level < self->level; level++)
            for (const char *const *key = LEVEL_KEYS[level]; *key; key++)
                if (json_object_get(all, *key))
                    json_object_set(shown, *key, json_object_get(all, *key));
        json_array_append_new(list, shown);
        json_decref(all);
    }
    return list;
}

static void print_host_json(const host_t *self)
{
    json_t *host = json_pack("{ss so so}", "host",
                             text_to_utf8(&self->invocation->arena, self->host, strlen(self->host)),
                             "managers", daemons_json(self, "manager"), "workers",
                             daemons_json(self, "worker"));

    report_print_if_asked(self->invocation, host);
    json_decref(host);
}

/* ---------------------------------------------------------------- in words */

static void add_jobs(const host_t *self, listing_t *pairs)
{
    if (self->jobs.count == 0)
        listing_pair(pairs, "Jobs", "none active");
    for (size_t i = 0; i < self->jobs.count; i++) {
        const jm_job_report_t *job = self->jobs.at[i];

        listing_pair(pairs, i ? "" : "Jobs", "%" PRIu64 " %s (%s) is %s: %s", job->id, job->name,
                     job->user, jm_job_state_name(job->progress.state),
                     job_summary_counts(&self->invocation->arena, &job->progress));
    }
}

static void add_work(listing_t *pairs, const jm_worker_t *worker)
{
    listing_pair(pairs, "Load", "%.2f", worker->load);
    for (size_t i = 0; i < worker->running_count; i++)
        listing_pair(pairs, i ? "" : "Running", "job %" PRIu64 " task %u, for %s",
                     worker->running[i].job, worker->running[i].task,
                     report_elapsed(worker->running[i].started, 0).text);
}

static void add_resources(arena_t *arena, listing_t *pairs, const daemon_t *daemon)
{
    const jm_node_t *node = &daemon->node;

    if (node->cpus)
        listing_pair(pairs, "CPUs", "%u", node->cpus);
    if (node->memory)
        listing_pair(pairs, "Memory", "%s", units_size(node->memory).text);
    if (daemon->cluster)
        listing_pair(pairs, "Free disk", "%s", units_size(daemon->cluster->disk_free).text);
    if (node->scratch)
        listing_pair(pairs, "Free scratch", "%s", units_size(node->scratch).text);
    if (daemon->worker && daemon->worker->speed > 0)
        listing_pair(pairs, "Speed", "%.2f", daemon->worker->speed);
    for (size_t i = 0; i < node->gpu_count; i++) {
        const jm_gpu_t *gpu = &node->gpus[i];

        listing_pair(pairs, i ? "" : "GPUs", "%s %s %s, %.0f%% booked%s", gpu->id, gpu->model,
                     gpu->memory ? units_size(gpu->memory).text : "", 100 * gpu->used,
                     gpu->taken_outside ? ", in use from outside" : "");
    }
    listing_pair(pairs, "Resources", "%s", report_resources(arena, node->resources));
    listing_pair(pairs, "Labels", "%s", report_words(arena, node->labels));
}

static void add_lines(listing_t *pairs, const char *label, jm_texts_t lines)
{
    for (size_t i = 0; i < lines.count; i++)
        listing_pair(pairs, i ? "" : label, "%s", lines.at[i]);
}

static void add_details(arena_t *arena, listing_t *pairs, const daemon_t *daemon)
{
    const jm_node_t *node = &daemon->node;

    add_resources(arena, pairs, daemon);
    listing_pair(pairs, "Architecture", "%s", node->architecture);
    listing_pair(pairs, "Version", "%s", node->version);
    listing_pair(pairs, is_kind(daemon, "manager") ? "Listens on" : "Manager at", "%s",
                 node->address);
    if (daemon->worker && daemon->worker->heard_at > 0) {
        listing_pair(pairs, "Connects from", "%s", daemon->worker->peer_address);
        listing_pair(pairs, "Only for", "%s", daemon->worker->user);
        listing_pair(pairs, "Last heard", "%s", report_moment(daemon->worker->heard_at).text);
    }
    add_lines(pairs, "Settings", node->settings);
    add_lines(pairs, "Recent faults", node->faults);
}

static const char *why_of(const daemon_t *daemon)
{
    if (daemon->cluster && daemon->cluster->disk_full)
        return "its disk is full";
    if (daemon->cluster && daemon->cluster->paused)
        return "the queue is paused";
    return daemon->worker ? daemon->worker->why : "";
}

static void print_daemon(const host_t *self, const daemon_t *daemon)
{
    const jm_node_t *node = &daemon->node;
    const char *why = why_of(daemon);
    listing_t pairs = listing_begin_pairs(2);

    putchar('\n');
    console_print("%s %s", is_kind(daemon, "manager") ? "Job manager" : "Worker", node->name);
    listing_pair(&pairs, "State", "%s%s%s", node->state, *why ? ": " : "", why);
    listing_pair(&pairs, "Process", "%u", node->pid);
    listing_pair(&pairs, "Started", "%s", report_moment(node->started_at).text);
    if (daemon->cluster)
        listing_pair(&pairs, "Workers", "%zu", daemon->cluster->worker_count);
    if (node->slots)
        listing_pair(&pairs, "Slots", "%u, %u busy", node->slots, node->busy);
    if (self->level >= 2 && daemon->cluster)
        add_jobs(self, &pairs);
    if (self->level >= 2 && daemon->worker)
        add_work(&pairs, daemon->worker);
    if (self->level >= 3)
        add_details(&self->invocation->arena, &pairs, daemon);
    listing_end(&pairs);
}

static void print_host(const host_t *self)
{
    size_t managers = 0, workers = 0;

    for (size_t i = 0; i < self->daemons.count; i++) {
        managers += is_kind(&self->daemons.at[i], "manager");
        workers += is_kind(&self->daemons.at[i], "worker");
    }
    console_print("Host %s has %zu job manager%s and %zu worker%s.",
                  text_to_utf8(&self->invocation->arena, self->host, strlen(self->host)), managers,
                  plural(managers), workers, plural(workers));
    for (const char *const *kind = WORDS("manager", "worker"); *kind; kind++)
        for (size_t i = 0; i < self->daemons.count; i++)
            if (is_kind(&self->daemons.at[i], *kind))
                print_daemon(self, &self->daemons.at[i]);
}

/* ---------------------------------------------------------------- the command */

static void host_clear(host_t *self)
{
    for (size_t i = 0; i < self->jobs.count; i++)
        jm_report_free(self->jobs.at[i]);
    free(self->jobs.at);
    free(self->daemons.at);
    jm_report_free(self->cluster);
    jm_report_free(self->published);
}

static int run_nodestatus(invocation_t *invocation)
{
    char own_name[HOST_NAME_MAX + 1] = "";
    const char *remote = invocation_flag(invocation, "remotehost");
    host_t self = {.invocation = invocation,
                   .is_verbose = invocation_flag(invocation, "v"),
                   .level = invocation_count(invocation, "infolevel", LEVELS, 1)};

    gethostname(own_name, sizeof own_name - 1);
    self.is_local = !remote || same_host(remote, own_name) || same_host(remote, "localhost") ||
                    strcmp(remote, "127.0.0.1") == 0;
    self.host = self.is_local ? own_name : remote;
    if (self.is_local)
        read_published(&self);
    ask_manager(&self);
    if (!self.is_local && self.daemons.count == 0)
        console_fail(JM_INVALID, "the manager knows no host '%s': 'jm workers' lists them", remote);
    if (invocation_flag(invocation, "json"))
        print_host_json(&self);
    else
        print_host(&self);
    host_clear(&self);
    return JM_OK;
}

const command_t NODESTATUS_COMMAND = {
    .name = "nodestatus",
    .summary = "Show the job managers and workers on a host",
    .details = "Another host's status comes from the manager of your profile. This host's daemons "
               "also answer while the manager is down. Only admins see the settings and faults of "
               "another host.",
    .examples = WORDS("nodestatus", "nodestatus -remotehost pc07 -infolevel 2"),
    .flags = FLAGS({.name = "remotehost",
                    .value_name = "HOST",
                    .help = "that host, by name or address, and not this one"},
                   {.name = "infolevel",
                    .value_name = "1|2|3",
                    .help = "1, the default, gives each daemon's state; 2 adds jobs, running tasks "
                            "and load; 3 adds resources, versions, addresses, settings and recent "
                            "faults"},
                   {.name = "v", .help = "say where the answers come from"}, JSON_FLAG),
    .is_program = true,
    .run = run_nodestatus,
};
