#include "worker/net/enrol.h"

#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/net/discovery.h"
#include "common/net/token.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ASK_INTERVAL SECOND

struct enrolment {
    loop_t *loop;
    arena_t arena;
    const char *state, *profile_path;
    profile_t sponsor; /* the user's profile, or the token's */
    identity_t identity;
    seeker_t seeker;
    connection_t *connection;
    alarm_t alarm;
    uint64_t request;
    bool done;
    fault_t failure;
};

/* The file's name says which kind of worker it is. */
char *enrolment_saved_path(arena_t *arena, const char *state, bool shared)
{
    return arena_format(arena, "%s/%s.profile", state, shared ? "shared" : "worker");
}

static char *saved_path(enrolment_t *self, bool shared)
{
    return enrolment_saved_path(&self->arena, self->state, shared);
}

static bool saved_exists(enrolment_t *self, bool shared)
{
    return access(saved_path(self, shared), F_OK) == 0;
}

static bool saved_read(enrolment_t *self, identity_t *saved, fault_t *fault)
{
    saved->shared = saved_exists(self, true);
    if (!saved->shared && !saved_exists(self, false))
        return fault_set(fault, FAULT_INPUT,
                         "this worker ('%s') has not joined a manager: start it with --profile "
                         "FILE, or with --join and a token from 'jm invite NAME --worker'",
                         self->state);
    return profile_read(saved_path(self, saved->shared), &saved->profile, fault);
}

/* The key comes from a secret of this machine and the sponsor's public key. So asking again after a
 * crash uses up nothing more, and a new token gives a new key in place of a revoked one. */
static bool keys_derive(enrolment_t *self, key_pair_t *keys, fault_t *fault)
{
    char *path = arena_format(&self->arena, "%s/secret", self->state);
    bytes_t secret = {0};
    curve_key_t key;

    randombytes_buf(&key, sizeof key);
    bool kept = (access(path, F_OK) == 0 || fs_replace_file(path, &key, sizeof key, 0600, fault)) &&
                fs_read_file(path, KEY_SIZE, &secret, fault);
    if (kept && secret.count != KEY_SIZE)
        kept = fault_set(fault, FAULT_INPUT, "'%s' is damaged: remove it and join again", path);
    if (kept) {
        bytes_append(&secret, &self->sponsor.keys.public_key, KEY_SIZE);
        crypto_hash_sha256(key.bytes, secret.at, secret.count);
        *keys = key_pair_from_secret(&key);
    }
    free(secret.at);
    return kept;
}

static void join_ask(void *context)
{
    enrolment_t *self = context;
    Pb__Message message = PB__MESSAGE__INIT;
    Pb__Join join = PB__JOIN__INIT;

    join.key = (ProtobufCBinaryData){KEY_SIZE, self->identity.profile.keys.public_key.bytes};
    join.expect = PB__ROLE__WORKER;
    message.request = self->request;
    message.body_case = PB__MESSAGE__BODY_JOIN;
    message.join = &join;
    if (connection_send(self->connection, &message))
        loop_alarm(self->loop, &self->alarm, clock_steady() + ASK_INTERVAL);
}

static void on_change(void *context, link_t *link)
{
    enrolment_t *self = context;
    link_state_t state = link_state(link);
    fault_t why;

    if (state == LINK_UP)
        join_ask(self);
    if (state == LINK_UP || state == LINK_CONNECTING)
        return;
    link_explain(link, &why);
    if (state == LINK_UNKNOWN_KEY || state == LINK_REVOKED)
        self->failure = why;
    else
        log_fault("%s; still trying", why.text);
}

static void on_joined(enrolment_t *self, const Pb__Joined *joined)
{
    identity_t *identity = &self->identity;
    profile_t *profile = &identity->profile;

    identity->shared = joined->shared;
    memcpy(profile->address, link_profile(connection_link(self->connection))->address,
           sizeof profile->address);
    snprintf(profile->manager, sizeof profile->manager, "%s", joined->manager);
    snprintf(profile->user, sizeof profile->user, "%s", joined->user);
    unlink(saved_path(self, !identity->shared));
    self->done = profile_write(saved_path(self, identity->shared), profile, &self->failure);
}

static void on_message(void *context, const Pb__Message *message)
{
    enrolment_t *self = context;

    if (message->body_case == PB__MESSAGE__BODY_JOINED)
        on_joined(self, message->joined);
    else if (message->body_case == PB__MESSAGE__BODY_REFUSAL &&
             message->refusal->cause != PB__REFUSAL__CAUSE__BUSY &&
             message->refusal->cause != PB__REFUSAL__CAUSE__DISK_FULL)
        fault_record(&self->failure, FAULT_MANAGER, "%s", message->refusal->text);
}

void enrolment_refresh_address(const char *profile_path, profile_t *profile)
{
    profile_t current;
    fault_t ignored;

    if (profile_path && profile_read(profile_path, &current, &ignored) &&
        memcmp(&current.manager_key, &profile->manager_key, KEY_SIZE) == 0)
        memcpy(profile->address, current.address, sizeof profile->address);
}

static void find_manager(void *context, profile_t *profile)
{
    enrolment_t *self = context;

    enrolment_refresh_address(self->profile_path, profile);
    seeker_seek(&self->seeker, profile);
}

static bool privilege_check(bool shared, fault_t *fault)
{
    return !shared || geteuid() == 0 ||
           fault_set(fault, FAULT_INPUT,
                     "a shared worker runs each user's tasks under a separate account, and needs "
                     "root for that: start it with sudo, or with --profile for your own tasks");
}

static bool sponsor_read(enrolment_t *self, const char *token, fault_t *fault)
{
    if (token && self->profile_path)
        return fault_set(fault, FAULT_INPUT, "give --join or --profile, not both");
    return token ? token_parse(token, &self->sponsor, fault) && privilege_check(true, fault)
                 : profile_read(self->profile_path, &self->sponsor, fault);
}

/* A user's key can always ask again, which also suits a manager that was restored from before the
 * worker joined. A token may have expired since. */
static bool enrolment_begin(enrolment_t *self, const char *token, fault_t *fault)
{
    connection_handlers_t handlers = {self, on_message, on_change, find_manager};
    profile_t *profile = &self->identity.profile;
    identity_t saved;
    fault_t ignored;

    if (!token && !self->profile_path)
        return self->done = saved_read(self, &self->identity, fault) &&
                            privilege_check(self->identity.shared, fault);
    if (!sponsor_read(self, token, fault))
        return false;
    *profile = self->sponsor;
    if (!keys_derive(self, &profile->keys, fault))
        return false;
    if (token && saved_read(self, &saved, &ignored) &&
        memcmp(&saved.profile.keys, &profile->keys, sizeof profile->keys) == 0) {
        self->identity = saved;
        return self->done = true;
    }
    randombytes_buf(&self->request, sizeof self->request);
    self->connection = connection_new(self->loop, &self->sponsor, &handlers, fault);
    return self->connection != NULL;
}

enrolment_t *enrolment_new(loop_t *loop, const char *state, const char *profile_path,
                           const char *token, fault_t *fault)
{
    enrolment_t *self = mem_zeroed(sizeof *self);

    self->loop = loop;
    self->state = state;
    self->profile_path = profile_path;
    self->alarm = (alarm_t){.handler = join_ask, .context = self};
    if (!enrolment_begin(self, token, fault))
        enrolment_destroy(&self);
    return self;
}

void enrolment_destroy(enrolment_t **self_at)
{
    enrolment_t *self = *self_at;

    if (!self)
        return;
    loop_alarm(self->loop, &self->alarm, ALARM_OFF);
    connection_destroy(&self->connection);
    arena_clear(&self->arena);
    sodium_memzero(self, sizeof *self);
    free(self);
    *self_at = NULL;
}

const identity_t *enrolment_identity(const enrolment_t *self)
{
    return self->done ? &self->identity : NULL;
}

const fault_t *enrolment_failure(const enrolment_t *self)
{
    return self->failure.kind != FAULT_NONE ? &self->failure : NULL;
}
