/* nodestatus: joins what a host's daemons publish with what the profile's manager knows of them. */
#include "client/cli/commands.h"
#include "client/cli/output/job_summary.h"
#include "client/cli/output/listing.h"
#include "common/base/text.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define LEVELS 3

/* What each level adds to a node. */
static const char *const *const LEVEL_KEYS[LEVELS] = {
    WORDS("kind", "name", "host", "pid", "state", "why", "started_at", "slots", "busy", "paused",
          "disk_full", "workers"),
    WORDS("load", "outside_load", "running", "jobs"),
    WORDS("cpus", "memory", "architecture", "disk_free", "version", "address", "peer_address",
          "user", "heard_at", "speed", "gpu_speed", "scratch", "labels", "resources", "gpus",
          "settings", "faults"),
};

typedef struct {
    call_t *call;
    const char *host;
    bool is_local, is_verbose;
    uint32_t level;
    json_t *nodes;
} survey_t;

/* "pc07" is "PC07.lab.example.org" too. */
static bool same_host(const char *a, const char *b)
{
    size_t shorter = MIN(strlen(a), strlen(b));

    return strncasecmp(a, b, shorter) == 0 &&
           (a[shorter] == b[shorter] || a[shorter] == '.' || b[shorter] == '.');
}

static bool is_on_host(const survey_t *self, const json_t *node)
{
    return same_host(report_text(node, "host"), self->host) ||
           report_is(node, "peer_address", self->host);
}

static json_t *find_node(const survey_t *self, const json_t *like)
{
    json_t *node;
    size_t i;

    json_array_foreach (self->nodes, i, node)
        if (report_is(node, "kind", report_text(like, "kind")) &&
            report_is(node, "name", report_text(like, "name")) &&
            report_count(node, "pid") == report_count(like, "pid"))
            return node;
    return NULL;
}

/* The manager's view is the one that counts, but it keeps settings and faults from most users. */
static void add_node(survey_t *self, json_t *node)
{
    json_t *published = find_node(self, node);

    if (!published) {
        json_array_append(self->nodes, node);
        return;
    }
    json_object_del(node, "settings");
    json_object_del(node, "faults");
    json_object_update(published, node);
}

static void add_manager(survey_t *self, json_t *cluster)
{
    json_t *manager = json_object_get(cluster, "manager");
    char *text = NULL;

    for (const char *const *key = WORDS("paused", "disk_full", "disk_free"); *key; key++)
        json_object_set(manager, *key, json_object_get(cluster, *key));
    json_object_set_new(
        manager, "workers",
        json_integer((json_int_t)json_array_size(json_object_get(cluster, "workers"))));
    if (self->level >= 2) {
        must(jm_report_jobs(self->call->jm, true, &text));
        json_object_set_new(manager, "jobs", report_parse(text));
    }
    add_node(self, manager);
}

static void ask_manager(survey_t *self)
{
    call_t *call = self->call;
    char *text = NULL;
    jm_status_t status = jm_connect(call_flag(call, "profile"), JM_NO_START, &call->jm);

    if (status == JM_OK)
        status = jm_report_cluster(call->jm, self->level >= 2, &text);
    if (!self->is_local)
        must(status);
    if (status != JM_OK) {
        if (self->is_verbose || !call->jm || !jm_is_personal(call->jm))
            console_say("no word from the manager: %s", jm_error());
        return;
    }
    json_t *cluster = report_parse(text), *worker;
    const json_t *manager = json_object_get(cluster, "manager");
    size_t i;

    if (self->is_verbose)
        console_say("asked the manager %s on %s", report_text(manager, "name"),
                    report_text(manager, "host"));
    if (is_on_host(self, manager))
        add_manager(self, cluster);
    json_array_foreach (json_object_get(cluster, "workers"), i, worker)
        if (is_on_host(self, worker))
            add_node(self, worker);
    json_decref(cluster);
}

static void read_published(survey_t *self)
{
    char *text = NULL;

    must(jm_report_host(&text));
    json_t *nodes = report_parse(text);

    if (self->is_verbose)
        console_say("found %zu daemon%s in the runtime directory", json_array_size(nodes),
                    plural(json_array_size(nodes)));
    json_array_extend(self->nodes, nodes);
    json_decref(nodes);
}

/* The nodes of one kind, with what the level shows of them. */
static json_t *select_nodes(const survey_t *self, const char *kind)
{
    json_t *selected = json_array();
    const json_t *node;
    size_t i;

    json_array_foreach (self->nodes, i, node) {
        if (!report_is(node, "kind", kind))
            continue;
        json_t *shown = json_object();

        for (uint32_t level = 0; level < LEVELS && level < self->level; level++)
            for (const char *const *key = LEVEL_KEYS[level]; *key; key++)
                if (json_object_get(node, *key))
                    json_object_set(shown, *key, json_object_get(node, *key));
        json_array_append_new(selected, shown);
    }
    return selected;
}

static void add_work(arena_t *arena, listing_t *pairs, const json_t *node)
{
    const json_t *jobs = json_object_get(node, "jobs"), *entry;
    size_t i;

    if (json_object_get(node, "load"))
        listing_pair(pairs, "Load", "%.2f", report_number(node, "load"));
    if (jobs && json_array_size(jobs) == 0)
        listing_pair(pairs, "Jobs", "none active");
    json_array_foreach (jobs, i, entry)
        listing_pair(pairs, i ? "" : "Jobs", "%" PRIu64 " %s (%s) is %s: %s",
                     report_count(entry, "id"), report_text(entry, "name"),
                     report_text(entry, "user"), report_text(entry, "state"),
                     job_summary_counts(arena, entry));
    json_array_foreach (json_object_get(node, "running"), i, entry)
        listing_pair(pairs, i ? "" : "Running", "job %" PRIu64 " task %" PRIu64 ", for %s",
                     report_count(entry, "job"), report_count(entry, "task"),
                     report_elapsed(report_number(entry, "started"), 0).text);
}

static void add_resources(arena_t *arena, listing_t *pairs, const json_t *node)
{
    const json_t *gpu;
    size_t i;

    if (report_count(node, "scratch"))
        listing_pair(pairs, "Free scratch", "%s", units_size(report_count(node, "scratch")).text);
    if (report_number(node, "speed") > 0)
        listing_pair(pairs, "Speed", "%.2f", report_number(node, "speed"));
    json_array_foreach (json_object_get(node, "gpus"), i, gpu)
        listing_pair(pairs, i ? "" : "GPUs", "%s %s %s, %.0f%% booked%s", report_text(gpu, "id"),
                     report_text(gpu, "model"),
                     report_count(gpu, "memory") ? units_size(report_count(gpu, "memory")).text
                                                 : "",
                     100 * report_number(gpu, "used"),
                     report_flag(gpu, "taken_outside") ? ", in use from outside" : "");
    listing_pair(pairs, "Resources", "%s", report_resources(arena, node));
    listing_pair(pairs, "Labels", "%s", report_command(arena, json_object_get(node, "labels")));
}

static void add_details(arena_t *arena, listing_t *pairs, const json_t *node)
{
    const json_t *line;
    size_t i;

    if (report_count(node, "cpus"))
        listing_pair(pairs, "CPUs", "%" PRIu64, report_count(node, "cpus"));
    if (report_count(node, "memory"))
        listing_pair(pairs, "Memory", "%s", units_size(report_count(node, "memory")).text);
    if (json_object_get(node, "disk_free"))
        listing_pair(pairs, "Free disk", "%s", units_size(report_count(node, "disk_free")).text);
    add_resources(arena, pairs, node);
    listing_pair(pairs, "Architecture", "%s", report_text(node, "architecture"));
    listing_pair(pairs, "Version", "%s", report_text(node, "version"));
    listing_pair(pairs, report_is(node, "kind", "manager") ? "Listens on" : "Manager at", "%s",
                 report_text(node, "address"));
    listing_pair(pairs, "Connects from", "%s", report_text(node, "peer_address"));
    listing_pair(pairs, "Only for", "%s", report_text(node, "user"));
    listing_pair(pairs, "Last heard", "%s", report_moment(report_number(node, "heard_at")).text);
    json_array_foreach (json_object_get(node, "settings"), i, line)
        listing_pair(pairs, i ? "" : "Settings", "%s", json_string_value(line));
    json_array_foreach (json_object_get(node, "faults"), i, line)
        listing_pair(pairs, i ? "" : "Recent faults", "%s", json_string_value(line));
}

static void print_node(arena_t *arena, const json_t *node)
{
    bool is_manager = report_is(node, "kind", "manager");
    const char *why = report_flag(node, "disk_full") ? "its disk is full"
                      : report_flag(node, "paused")  ? "the queue is paused"
                                                     : report_text(node, "why");
    listing_t pairs = listing_begin_pairs(2);

    putchar('\n');
    console_print("%s %s", is_manager ? "Job manager" : "Worker", report_text(node, "name"));
    listing_pair(&pairs, "State", "%s%s%s", report_text(node, "state"), *why ? ": " : "", why);
    listing_pair(&pairs, "Process", "%" PRIu64, report_count(node, "pid"));
    listing_pair(&pairs, "Started", "%s", report_moment(report_number(node, "started_at")).text);
    if (json_object_get(node, "workers"))
        listing_pair(&pairs, "Workers", "%" PRIu64, report_count(node, "workers"));
    if (report_count(node, "slots"))
        listing_pair(&pairs, "Slots", "%" PRIu64 ", %" PRIu64 " busy", report_count(node, "slots"),
                     report_count(node, "busy"));
    add_work(arena, &pairs, node);
    add_details(arena, &pairs, node);
    listing_end(&pairs);
}

static void print_host(arena_t *arena, const json_t *host)
{
    const json_t *managers = json_object_get(host, "managers"), *node;
    const json_t *workers = json_object_get(host, "workers");
    size_t i;

    console_print("Host %s has %zu job manager%s and %zu worker%s.", report_text(host, "host"),
                  json_array_size(managers), plural(json_array_size(managers)),
                  json_array_size(workers), plural(json_array_size(workers)));
    json_array_foreach (managers, i, node)
        print_node(arena, node);
    json_array_foreach (workers, i, node)
        print_node(arena, node);
}

static int run_nodestatus(call_t *call)
{
    char own_name[HOST_NAME_MAX + 1] = "";
    const char *remote = call_flag(call, "remotehost");
    survey_t self = {.call = call,
                     .is_verbose = call_flag(call, "v"),
                     .level = call_count(call, "infolevel", LEVELS, 1)};

    gethostname(own_name, sizeof own_name - 1);
    self.is_local = !remote || same_host(remote, own_name) || same_host(remote, "localhost") ||
                    strcmp(remote, "127.0.0.1") == 0;
    self.host = self.is_local ? own_name : remote;
    self.nodes = json_array();
    if (self.is_local)
        read_published(&self);
    ask_manager(&self);
    if (!self.is_local && json_array_size(self.nodes) == 0)
        console_fail(JM_INVALID, "the manager knows no host '%s': 'jm workers' lists them", remote);
    json_t *host = json_pack(
        "{ss so so}", "host", text_to_utf8(&call->arena, self.host, strlen(self.host)), "managers",
        select_nodes(&self, "manager"), "workers", select_nodes(&self, "worker"));

    if (!report_print_if_asked(call, host))
        print_host(&call->arena, host);
    json_decref(host);
    json_decref(self.nodes);
    return JM_OK;
}

const command_t NODESTATUS_COMMAND = {
    .name = "nodestatus",
    .summary = "Show the job managers and workers on a host",
    .details = "Another host's status comes from the manager of your profile. This host's daemons "
               "also answer while the manager is down. Only admins see the settings and faults of "
               "another host.",
    .examples = WORDS("nodestatus", "nodestatus -remotehost pc07 -infolevel 2"),
    .flags = FLAGS({.name = "remotehost", .value_name = "HOST", .help = "that host, not this one"},
                   {.name = "infolevel",
                    .value_name = "1|2|3",
                    .help = "1, the default, gives each daemon's state; 2 adds jobs, running tasks "
                            "and load; 3 adds resources, versions, addresses, settings and recent "
                            "faults"},
                   {.name = "v", .help = "say where the answers come from"}, JSON_FLAG),
    .is_program = true,
    .run = run_nodestatus,
};
