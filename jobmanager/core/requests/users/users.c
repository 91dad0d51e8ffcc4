/* Invite, Join, ListUsers, Revoke and ListUsage. The manager holds only public keys, a token's
 * included. */
#include "jobmanager/core/requests/users/users.h"
#include "jobmanager/core/requests/request.h"
#include "jobmanager/core/requests/users/revocations.h"
#include "jobmanager/core/requests/workers/sessions.h"
#include "jobmanager/core/requests/workers/workers.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/state/user_disk.h"
#include "jobmanager/core/tasks/usage.h"

#include <string.h>

#define KEYS_PER_USER_LIMIT 100000U
#define USERS_LIMIT 10000U

static user_t *user_record(core_t *core, const char *name, const char *run_as, bool pool)
{
    const user_t *known = user_named(core, name);
    user_row_t row = {
        .id = known ? known->row.id : (uint32_t)core->users.count + 1,
        .name = arena_string(outbox_arena(core), name),
        .run_as = arena_string(outbox_arena(core), known && !*run_as ? known->row.run_as : run_as),
        .pool = pool,
        .origin = known ? known->row.origin : core->cluster.database,
    };

    core_record(core, (record_t){.kind = RECORD_USER, .user = row});
    return user_find(core, row.id);
}

bool admin_admit(core_t *core, const char *name, const curve_key_t *key)
{
    const known_key_t *known = key_find(core, key);

    if (known && !key_is_unconfirmed(core, &known->row))
        return !known->row.revoked;
    key_record(core, (key_row_t){*key, user_record(core, name, "", false)->row.id, PB__ROLE__ADMIN,
                                 .made_at = core->now.wall});
    return true;
}

static bool key_from_wire(core_t *core, const request_t *request, ProtobufCBinaryData bytes,
                          curve_key_t *key)
{
    if (bytes.len == KEY_SIZE)
        memcpy(key, bytes.data, KEY_SIZE);
    else
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID, "the key is malformed");
    return bytes.len == KEY_SIZE;
}

static bool invite_makes_pool(const Pb__Invite *invite)
{
    return invite->role == PB__ROLE__WORKER && !invite->own_workers;
}

static const char *invite_problem(core_t *core, const Pb__Invite *invite)
{
    const user_t *user = user_named(core, invite->name);
    bool pool = invite_makes_pool(invite);

    if (core->settings.personal && !invite->own_workers)
        return "a personal cluster is yours alone: 'sudo jm setup manager' makes one to share";
    if ((unsigned)invite->role > PB__ROLE__WORKER || invite->uses == 0 || invite->lifetime == 0 ||
        invite->lifetime > DURATION_LIMIT || strlen(invite->run_as) > NAME_LIMIT)
        return "an invitation needs a role, at least one use, and a lifetime of at most ten years";
    if (pool && *invite->run_as)
        return "--run-as is for users: a worker runs each task as its owner";
    if (strcmp(invite->run_as, "root") == 0)
        return "tasks never run as root: give --run-as an ordinary account";
    if (user && user->row.pool != pool)
        return pool ? "that name belongs to a user: give the workers another"
                    : "that name belongs to a group of workers: give the user another";
    if (user ? user->key_count >= KEYS_PER_USER_LIMIT : core->users.count >= USERS_LIMIT)
        return "the manager holds its limit of users, or of keys for this one";
    return NULL;
}

void on_invite(core_t *core, const request_t *request)
{
    Pb__Invite *invite = request->message->invite;

    if (invite->own_workers) {
        invite->name = request->user->row.name;
        invite->run_as = "";
        invite->role = PB__ROLE__WORKER;
    } else if (request->key->role != PB__ROLE__ADMIN) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__FORBIDDEN,
                      "only an admin may do that");
        return;
    }

    key_row_t row = {.role = invite->role,
                     .token = true,
                     .uses = invite->uses,
                     .made_by = request->key->key,
                     .made_at = core->now.wall};

    if (!name_check(core, request, "a user's name", invite->name) ||
        !key_from_wire(core, request, invite->key, &row.key))
        return;

    const char *problem = invite_problem(core, invite);

    if (problem) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID, "%s", problem);
        return;
    }
    if (!key_find(core, &row.key)) {
        row.expires_at = core->now.wall + (int64_t)invite->lifetime;
        row.user =
            user_record(core, invite->name, invite->run_as, invite_makes_pool(invite))->row.id;
        key_record(core, row);
        outbox_notice(core, false, "%s invited %s", request->user->row.name, invite->name);
    }
    outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_DONE);
}

static const char *join_problem(core_t *core, const request_t *request, const key_row_t *row)
{
    const key_row_t *by = request->key;
    const known_key_t *known = key_find(core, &row->key);

    if ((row->role == PB__ROLE__WORKER) != (request->message->join->expect == PB__ROLE__WORKER))
        return row->role == PB__ROLE__WORKER
                   ? "this token is for a worker: use it with 'sudo jm setup worker'"
                   : "this token is for a user: use it with 'jm join', or invite with --worker";
    if (known)
        return known->row.user == row->user && known->row.role == row->role && !known->row.token &&
                       !known->row.revoked
                   ? NULL
                   : "that key was revoked or is already in use: join with a new one";
    if (by->token && core->now.wall > by->expires_at)
        return "this token has expired: ask the admin for a new one";
    if (by->token && by->uses == 0)
        return "this token is used up: ask the admin for a new one";
    if (request->user->key_count >= KEYS_PER_USER_LIMIT)
        return "this user has the most keys that the manager allows";
    return NULL;
}

static bool join_name_check(core_t *core, const request_t *request, const key_row_t *row)
{
    const Pb__Join *join = request->message->join;
    const worker_t *worker = worker_named(core, join->worker, user_scope(request->user));
    bool is_free = !join->needs_name || !worker || !worker->peer ||
                   memcmp(&worker->row.key, &row->key, KEY_SIZE) == 0;

    if (!is_free)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__NAME_TAKEN, "%s",
                      name_taken_text(core, worker));
    return is_free;
}

static bool join_is_needed(core_t *core, const request_t *request)
{
    const Pb__Join *join = request->message->join;
    const worker_t *last = key_find(core, &request->key->key)->worker;

    return !join->if_shared || (last && strcmp(last->row.name, join->worker) != 0);
}

void on_join(core_t *core, const request_t *request)
{
    key_row_t by = *request->key;
    bool is_needed = join_is_needed(core, request);
    key_row_t row = {.user = by.user,
                     .role = by.token ? by.role : PB__ROLE__WORKER,
                     .confirmed_in = by.confirmed_in,
                     .made_by = by.key,
                     .made_at = core->now.wall,
                     .host = arena_format(outbox_arena(core), "%.*s", (int)NAME_LIMIT,
                                          request->message->join->host)};

    if (by.role == PB__ROLE__WORKER && !request->user->row.pool)
        row.expires_at = by.expires_at;
    if (!key_from_wire(core, request, request->message->join->key, &row.key))
        return;

    const char *problem = join_problem(core, request, &row);

    if (problem) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__FORBIDDEN, "%s", problem);
        return;
    }
    if (is_needed && !join_name_check(core, request, &row))
        return;
    if (is_needed && !key_find(core, &row.key)) {
        key_record(core, row);
        by.uses -= by.token;
        key_record(core, by);
        outbox_notice(core, false, "a new key joined as %s", request->user->row.name);
    }

    Pb__Joined *joined = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_JOINED);

    joined->manager = arena_string(outbox_arena(core), core->settings.name);
    joined->user = arena_string(outbox_arena(core), request->user->row.name);
    joined->role = row.role;
    joined->not_needed = !is_needed;
    joined->shared = request->user->row.pool;
}

static Pb__UserInfo *user_describe(core_t *core, const user_t *user)
{
    Pb__UserInfo *info = WIRE_NEW(outbox_arena(core), user_info);
    const known_key_t *key;

    info->name = arena_string(outbox_arena(core), user->row.name);
    info->run_as = arena_string(outbox_arena(core), user->row.run_as);
    info->role = user->row.pool ? PB__ROLE__WORKER : PB__ROLE__USER;
    info->revoked = true;
    LIST_FOREACH (key, &user->keys, of_user) {
        if (key->row.revoked || key->row.role == PB__ROLE__TASK)
            continue;
        info->revoked = false;
        info->role = key->row.role == PB__ROLE__ADMIN ? PB__ROLE__ADMIN : info->role;
        info->keys += !key->row.token;
        info->invitations += key->row.expires_at >= core->now.wall ? key->row.uses : 0;
    }
    return info;
}

void on_list_users(core_t *core, const request_t *request)
{
    Pb__Users *users = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_USERS);
    user_t *user;

    users->users = arena_alloc(outbox_arena(core), core->users.count * sizeof(Pb__UserInfo *));
    RB_FOREACH (user, user_names, &core->user_names)
        users->users[users->n_users++] = user_describe(core, user);
}

static void name_revoke(core_t *core, const request_t *request, const char *name)
{
    user_t *user = user_named(core, name);
    const worker_t *worker = user ? NULL : worker_for(core, request, name, "user or worker");
    const known_key_t *worker_key = worker ? key_find(core, &worker->row.key) : NULL;

    if (!user && !worker)
        return;
    if (user == request->user) {
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "you cannot revoke yourself: another admin can");
        return;
    }
    if (user)
        user_revoke(core, user, false);
    else if (worker_key)
        key_revoke_alone(core, worker_key);
    revocations_enforce(core);
    outbox_notice(core, false, "%s revoked %s", request->user->row.name, name);
    outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_DONE);
}

void on_revoke(core_t *core, const request_t *request)
{
    if (!request->message->revoke->confirm) {
        name_revoke(core, request, request->message->revoke->name);
        return;
    }
    keys_confirm(core, request->user->row.name);
    outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_DONE);
}

/* Prefetched tasks are leased, but hold no slot. */
static void slots_count(core_t *core, Pb__Usage **by_user)
{
    for (size_t w = 0; w < core->workers.count; w++) {
        const worker_t *worker = core->workers.at[w];

        for (size_t i = 0; i < worker->running.count; i++) {
            const job_t *job = job_find(core, worker->running.at[i].job);

            if (job && !job->needs->slotless)
                by_user[job->owner - 1]->slots += job->needs->cpus;
        }
    }
}

void on_list_usage(core_t *core, const request_t *request)
{
    Pb__Usages *list = outbox_reply(core, reply_to(request), PB__MESSAGE__BODY_USAGES);
    arena_t *arena = outbox_arena(core);

    list->fair = core->settings.fair;
    list->users = arena_alloc(arena, core->users.count * sizeof(Pb__Usage *));
    for (size_t i = 0; i < core->users.count; i++) {
        user_t *user = core->users.at[i];
        Pb__Usage *usage = list->users[i] = WIRE_NEW(arena, usage);

        usage_decay(core, &user->usage_now);
        usage->user = arena_string(arena, user->row.name);
        usage->tasks = user->usage_now.tasks;
        usage->slot_time = user->usage_now.slot_time;
        usage->cpu_time = user->usage_now.cpu_time;
        usage->gpu_time = user->usage_now.gpu_time;
        usage->recent = (uint64_t)user->usage_now.recent;
        usage->weight = user->weight;
        usage->slot_limit = user->slot_limit;
        usage->disk = user_disk_used(user);
        usage->disk_limit = user->disk.limit;
    }
    slots_count(core, list->users);
    for (size_t i = 0; i < core->users.count; i++)
        if (!core->users.at[i]->row.pool)
            list->users[list->n_users++] = list->users[i];
}
