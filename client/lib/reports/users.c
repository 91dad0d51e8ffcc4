/* The reports of who may use a cluster, and of how much each has used it. */
#include "client/lib/connection/channel.h"
#include "client/lib/reports/report.h"

const char *jm_role_name(jm_role_t role)
{
    return role == JM_ROLE_ADMIN ? "admin" : role == JM_ROLE_WORKER ? "worker" : "user";
}

static json_t *users_json(const void *report)
{
    const jm_users_report_t *self = report;
    json_t *json = json_array();

    for (const jm_user_t *user = self->users; user < self->users + self->count; user++)
        json_array_append_new(json, json_pack("{ss ss so sb sI sI}", "name", user->name, "role",
                                              jm_role_name(user->role), "run_as",
                                              json_text_or_null(user->run_as), "revoked",
                                              user->revoked, "keys", (json_int_t)user->keys,
                                              "invitations", (json_int_t)user->invitations));
    return json;
}

static jm_users_report_t *users_new(const Pb__Users *reply)
{
    jm_users_report_t *self = report_new(sizeof *self, users_json);
    arena_t *arena = report_arena(self);
    jm_user_t *users = arena_alloc(arena, reply->n_users * sizeof *users);

    for (size_t i = 0; i < reply->n_users; i++) {
        const Pb__UserInfo *user = reply->users[i];

        users[i] = (jm_user_t){.name = report_text(arena, user->name),
                               .run_as = report_text(arena, user->run_as),
                               .role = (jm_role_t)user->role,
                               .revoked = user->revoked,
                               .keys = user->keys,
                               .invitations = user->invitations};
    }
    *self = (jm_users_report_t){users, reply->n_users};
    return self;
}

jm_status_t jm_get_users_report(jm_t *jm, jm_users_report_t **report)
{
    call_t call = {0};

    CALL_BEGIN(&call, LIST_USERS);

    const Pb__Users *reply = CALL_RUN(jm, &call, USERS);

    *report = reply ? users_new(reply) : NULL;
    call_clear(&call);
    return error_status(*report);
}

jm_status_t jm_report_users(jm_t *jm, char **json)
{
    jm_users_report_t *report;

    jm_get_users_report(jm, &report);
    return report_deliver(report, json);
}

static json_t *user_usage_json(const jm_usage_t *usage)
{
    json_t *json = json_object();

    json_put(json, "user", json_string(usage->user));
    json_put(json, "tasks", json_integer((json_int_t)usage->tasks));
    json_put(json, "slot_time", json_real(usage->slot_time));
    json_put(json, "cpu_time", json_real(usage->cpu_time));
    json_put(json, "gpu_time", json_real(usage->gpu_time));
    json_put(json, "recent", json_real(usage->recent));
    json_put(json, "weight", json_integer(usage->weight));
    json_put(json, "slots", json_integer(usage->slots));
    json_put(json, "slot_limit", json_count_or_null(usage->slot_limit));
    json_put(json, "disk", json_integer((json_int_t)usage->disk));
    json_put(json, "disk_limit", json_count_or_null(usage->disk_limit));
    return json;
}

static json_t *usage_json(const void *report)
{
    const jm_usage_report_t *self = report;
    json_t *users = json_array();

    for (size_t i = 0; i < self->count; i++)
        json_array_append_new(users, user_usage_json(&self->users[i]));
    return json_pack("{ss so}", "scheduling", self->fair ? "fair" : "fifo", "users", users);
}

static jm_usage_report_t *usage_new(const Pb__Usages *reply)
{
    jm_usage_report_t *self = report_new(sizeof *self, usage_json);
    arena_t *arena = report_arena(self);
    jm_usage_t *users = arena_alloc(arena, reply->n_users * sizeof *users);

    for (size_t i = 0; i < reply->n_users; i++) {
        const Pb__Usage *usage = reply->users[i];

        users[i] = (jm_usage_t){.user = report_text(arena, usage->user),
                                .tasks = usage->tasks,
                                .slot_time = report_seconds(usage->slot_time),
                                .cpu_time = report_seconds(usage->cpu_time),
                                .gpu_time = report_seconds(usage->gpu_time),
                                .recent = report_seconds(usage->recent),
                                .weight = usage->weight,
                                .slots = usage->slots,
                                .slot_limit = usage->slot_limit,
                                .disk = usage->disk,
                                .disk_limit = usage->disk_limit};
    }
    *self = (jm_usage_report_t){reply->fair, users, reply->n_users};
    return self;
}

jm_status_t jm_get_usage_report(jm_t *jm, jm_usage_report_t **report)
{
    call_t call = {0};

    CALL_BEGIN(&call, LIST_USAGE);

    const Pb__Usages *reply = CALL_RUN(jm, &call, USAGES);

    *report = reply ? usage_new(reply) : NULL;
    call_clear(&call);
    return error_status(*report);
}

jm_status_t jm_report_usage(jm_t *jm, char **json)
{
    jm_usage_report_t *report;

    jm_get_usage_report(jm, &report);
    return report_deliver(report, json);
}
