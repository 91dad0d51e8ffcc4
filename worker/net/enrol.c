#include "worker/net/enrol.h"

#include "common/base/clock.h"
#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/net/discovery.h"
#include "common/net/token.h"

#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ASK_INTERVAL SECOND

/* Of the key in the state folder. */
typedef enum {
    MADE_HERE,
    MADE_ELSEWHERE, /* on other hardware, or under another name: this may be a clone */
    MADE_UNKNOWN,   /* the signature is missing, so the manager is asked whether others have it */
} origin_t;

struct enrolment {
    loop_t *loop;
    arena_t arena;
    enrolment_settings_t settings;
    profile_t sponsor; /* what it asks under: the user's profile, the token, or its saved key */
    identity_t identity, saved;
    origin_t origin;
    bool keeps_name; /* a clone with the settings and host name of its original */
    bool asks_as_worker;
    curve_key_t secret;
    bool secret_is_new; /* it is saved only once the manager has admitted its key */
    seeker_t seeker;
    connection_t *connection;
    alarm_t alarm;
    uint64_t request;
    bool done;
    fault_t failure;
};

#define SUFFIX_LENGTH 6

/* The file's name says which kind of worker it is. */
char *enrolment_saved_path(arena_t *arena, const char *state, bool shared)
{
    return arena_format(arena, "%s/%s.profile", state, shared ? "shared" : "worker");
}

static char *saved_path(enrolment_t *self, bool shared)
{
    return enrolment_saved_path(&self->arena, self->settings.state, shared);
}

bool identity_read(const char *state, identity_t *saved, fault_t *fault)
{
    arena_t arena = {0};

    saved->shared = access(enrolment_saved_path(&arena, state, true), F_OK) == 0;

    const char *path = enrolment_saved_path(&arena, state, saved->shared);
    bool read = access(path, F_OK) == 0
                    ? profile_read(path, &saved->profile, fault)
                    : fault_set(fault, FAULT_INPUT,
                                "this worker ('%s') has not joined a manager: start it with "
                                "--profile FILE, or with --join and a token from 'jm invite NAME "
                                "--worker'",
                                state);

    arena_clear(&arena);
    return read;
}

static char *secret_path(enrolment_t *self)
{
    return arena_format(&self->arena, "%s/secret", self->settings.state);
}

static bool secret_write(enrolment_t *self, fault_t *fault)
{
    return fs_replace_file(secret_path(self), &self->secret, KEY_SIZE, 0600, fault);
}

static bool secret_load(enrolment_t *self, fault_t *fault)
{
    char *path = secret_path(self);
    bytes_t bytes = {0};

    randombytes_buf(&self->secret, KEY_SIZE);
    if (access(path, F_OK) != 0)
        return secret_write(self, fault);

    bool read = fs_read_file(path, KEY_SIZE, &bytes, fault) &&
                (bytes.count == KEY_SIZE ||
                 fault_set(fault, FAULT_INPUT, "'%s' is damaged: remove it and join again", path));

    if (read)
        memcpy(&self->secret, bytes.at, KEY_SIZE);
    free(bytes.at);
    return read;
}

/* The key comes from a secret of this machine and the sponsor's public key. So asking again after a
 * crash uses up nothing more, and a new token gives a new key in place of a revoked one. */
static key_pair_t keys_derive(const enrolment_t *self)
{
    curve_key_t parts[] = {self->secret, self->sponsor.keys.public_key}, key;

    crypto_hash_sha256(key.bytes, parts->bytes, sizeof parts);
    return key_pair_from_secret(&key);
}

/* From a new secret, since every copy of this disk has the old one. */
static void keys_renew(enrolment_t *self)
{
    signature_t *signature = &self->identity.signature;
    char text[KEY_TEXT_SIZE];

    randombytes_buf(&self->secret, KEY_SIZE);
    self->secret_is_new = true;
    self->identity.profile.keys = keys_derive(self);
    key_format(&self->identity.profile.keys.public_key, text);
    if (self->keeps_name)
        signature->called =
            arena_format(self->settings.arena, "%.*s-%.*s", (int)NAME_LIMIT - SUFFIX_LENGTH - 1,
                         signature->name, SUFFIX_LENGTH, text);
}

static void origin_find(enrolment_t *self)
{
    signature_t *host = &self->identity.signature, saved;

    *host = signature_of_host(self->settings.arena, self->settings.name);
    if (!signature_load(self->settings.arena, self->settings.state, &saved)) {
        self->origin = MADE_UNKNOWN;
    } else if (strcmp(saved.name, host->name) != 0) {
        self->origin = MADE_ELSEWHERE;
    } else if (!signature_same_hardware(&saved, host)) {
        self->origin = MADE_ELSEWHERE;
        self->keeps_name = !self->settings.profile_path;
    } else {
        self->origin = MADE_HERE;
        host->called = saved.called;
    }
}

static void join_ask(void *context)
{
    enrolment_t *self = context;
    Pb__Message message = PB__MESSAGE__INIT;
    Pb__Join join = PB__JOIN__INIT;
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    join.key = (ProtobufCBinaryData){KEY_SIZE, self->identity.profile.keys.public_key.bytes};
    join.expect = PB__ROLE__WORKER;
    join.host = host;
    join.worker = (char *)self->identity.signature.called;
    join.needs_name = self->settings.verifies;
    join.if_shared = self->asks_as_worker && self->origin == MADE_UNKNOWN;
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
    /* As for a worker that runs: the manager may yet be restored from a later backup. */
    bool waits = self->asks_as_worker && !self->settings.verifies;

    if (state == LINK_REVOKED || (state == LINK_UNKNOWN_KEY && !waits))
        self->failure = why;
    else
        log_fault("%s; still trying", why.text);
}

static void on_joined(enrolment_t *self, const Pb__Joined *joined)
{
    identity_t *identity = &self->identity;
    profile_t *profile = &identity->profile;

    if (joined->not_needed) {
        profile->keys = self->saved.profile.keys;
        self->secret_is_new = false;
    }
    identity->shared = joined->shared;
    memcpy(profile->address, link_profile(connection_link(self->connection))->address,
           sizeof profile->address);
    snprintf(profile->manager, sizeof profile->manager, "%s", joined->manager);
    snprintf(profile->user, sizeof profile->user, "%s", joined->user);
    unlink(saved_path(self, !identity->shared));
    self->done = profile_write(saved_path(self, identity->shared), profile, &self->failure) &&
                 (!self->secret_is_new || secret_write(self, &self->failure)) &&
                 signature_save(self->settings.state, &identity->signature, &self->failure);
    if (self->done && self->secret_is_new)
        log_info("its files were another machine's or another name's, so it has a new key, as %s",
                 identity->signature.called);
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

    enrolment_refresh_address(self->settings.profile_path, profile);
    seeker_seek(&self->seeker, profile);
}

static bool privilege_check(bool shared, fault_t *fault)
{
    return !shared || geteuid() == 0 ||
           fault_set(fault, FAULT_INPUT,
                     "a shared worker runs each user's tasks under a separate account, and needs "
                     "root for that: start it with sudo, or with --profile for your own tasks");
}

static bool sponsor_read(enrolment_t *self, fault_t *fault)
{
    const char *token = self->settings.token, *path = self->settings.profile_path;

    if (token && path)
        return fault_set(fault, FAULT_INPUT, "give --join or --profile, not both");
    if (token)
        return token_parse(token, &self->sponsor, fault) && privilege_check(true, fault);
    return profile_read(path, &self->sponsor, fault);
}

static bool asking_begin(enrolment_t *self, fault_t *fault)
{
    connection_handlers_t handlers = {self, on_message, on_change, find_manager};

    randombytes_buf(&self->request, sizeof self->request);
    self->connection = connection_new(self->loop, &self->sponsor, &handlers, fault);
    return self->connection != NULL;
}

/* Its token may have expired or be used up, so a clone asks for a key under the one that it has. */
static bool saved_key_use(enrolment_t *self, fault_t *fault)
{
    fault_t ignored;

    self->identity.profile = self->saved.profile;
    self->identity.shared = self->saved.shared;
    if (self->origin != MADE_HERE) {
        keys_renew(self);
    } else if (!self->settings.verifies) {
        signature_save(self->settings.state, &self->identity.signature, &ignored); /* new cards */
        return self->done = true;
    }
    self->sponsor = self->saved.profile;
    self->asks_as_worker = true;
    return asking_begin(self, fault);
}

/* A user's key can always ask again, which also suits a manager that was restored from before the
 * worker joined. */
static bool enrolment_begin(enrolment_t *self, fault_t *fault)
{
    const enrolment_settings_t *settings = &self->settings;
    profile_t *profile = &self->identity.profile;
    fault_t unread;
    bool has_joined = identity_read(settings->state, &self->saved, &unread);

    origin_find(self);
    if (!settings->token && !settings->profile_path) {
        if (!has_joined)
            *fault = unread;
        return has_joined && privilege_check(self->saved.shared, fault) &&
               saved_key_use(self, fault);
    }
    if (!sponsor_read(self, fault) || !secret_load(self, fault))
        return false;
    *profile = self->sponsor;
    profile->keys = keys_derive(self);
    if (settings->token && has_joined &&
        memcmp(&self->saved.profile.keys, &profile->keys, sizeof profile->keys) == 0)
        return saved_key_use(self, fault);
    if (self->origin == MADE_ELSEWHERE ||
        (self->origin == MADE_UNKNOWN && settings->token && has_joined))
        keys_renew(self);
    else if (!signature_save(settings->state, &self->identity.signature, fault))
        return false;
    return asking_begin(self, fault);
}

enrolment_t *enrolment_new(loop_t *loop, const enrolment_settings_t *settings, fault_t *fault)
{
    enrolment_t *self = mem_zeroed(sizeof *self);

    self->loop = loop;
    self->settings = *settings;
    self->alarm = (alarm_t){.handler = join_ask, .context = self};
    if (!enrolment_begin(self, fault))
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
