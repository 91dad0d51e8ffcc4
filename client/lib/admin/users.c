/* Who may use a cluster: inviting, joining and revoking. */
#include "client/lib/connection/channel.h"
#include "client/lib/connection/home.h"
#include "client/lib/reports/report.h"
#include "common/base/fs.h"
#include "common/base/limits.h"
#include "common/net/address.h"
#include "common/net/token.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_LIFETIME (7 * DAY)

/* The name of the interface that the default route leaves by, or "". */
static void gateway_interface(char name[IF_NAMESIZE])
{
    FILE *routes = fopen("/proc/net/route", "re");
    char line[256];
    char destination[16] = "";

    while (routes && strcmp(destination, "00000000") != 0 && fgets(line, sizeof line, routes))
        sscanf(line, "%15s %15s", name, destination);
    if (strcmp(destination, "00000000") != 0)
        name[0] = '\0';
    if (routes)
        fclose(routes);
}

/* A number and not a name, since a lab may have no DNS. NULL on a host with only loopback. */
static const char *host_address(arena_t *arena)
{
    char gateway[IF_NAMESIZE];
    struct ifaddrs *all = NULL;
    const char *best = NULL;

    gateway_interface(gateway);
    getifaddrs(&all);
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        if (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET ||
            (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING)
            continue;

        bool preferred = strcmp(one->ifa_name, gateway) == 0;

        if (!best || preferred)
            best = inet_ntop(AF_INET, &((struct sockaddr_in *)one->ifa_addr)->sin_addr,
                             arena_alloc(arena, INET_ADDRSTRLEN), INET_ADDRSTRLEN);
        if (preferred)
            break;
    }
    freeifaddrs(all);
    return best;
}

/* An admin on the manager's own host may reach it by loopback, which is no use to others. */
static const char *address_for_others(arena_t *arena, const char *own, const char *listening,
                                      const char *given)
{
    const char *port = own[0] == '/' ? NULL : strrchr(own, ':');

    if (given) {
        const char *colon = strrchr(given, ':');

        return colon && !strchr(colon, ']') ? given
                                            : arena_format(arena, "%s%s", given, port ? port : "");
    }
    if (!(address_is_loopback(own) || address_is_wildcard(own)) || !address_is_wildcard(listening))
        return own;

    const char *host = host_address(arena);

    return host ? arena_format(arena, "%s%s", host, port) : own;
}

static bool token_profile(jm_t *jm, const char *given, profile_t *profile)
{
    call_t call = {0};

    CALL_BEGIN(&call, LIST_WORKERS);

    const Pb__Cluster *cluster = CALL_RUN(jm, &call, CLUSTER);
    bool described = cluster;

    profile_t own = *profile = cluster_profile(jm);

    if (cluster && cluster->manager)
        snprintf(profile->address, sizeof profile->address, "%s",
                 address_for_others(&call.arena, own.address, cluster->manager->address, given));
    call_clear(&call);
    return described;
}

static bool invitation_check(const jm_t *jm, const jm_invitation_t *invitation)
{
    if (jm_is_personal(jm))
        return error_set(FAULT_INPUT, "the personal cluster is yours alone: to share one, run "
                                      "'sudo jm setup manager', or name its --profile");
    if (!(invitation->lifetime >= 0 && invitation->lifetime * SECOND <= (double)DURATION_LIMIT))
        return error_set(FAULT_INPUT, "a token can last at most %ld days", DURATION_LIMIT / DAY);
    return true;
}

jm_status_t jm_invite(jm_t *jm, const jm_invitation_t *invitation, char **token)
{
    profile_t profile;
    curve_key_t key;
    call_t call = {0};

    *token = NULL;
    if (!invitation_check(jm, invitation) || !token_profile(jm, invitation->address, &profile))
        return error_status(false);

    char *made = token_make(&profile, &key);
    Pb__Invite *invite = CALL_BEGIN(&call, INVITE);

    invite->name = invitation->own_workers ? "" : (char *)invitation->name;
    invite->own_workers = invitation->own_workers;
    invite->role = (Pb__Role)invitation->role;
    invite->key = (ProtobufCBinaryData){KEY_SIZE, key.bytes};
    invite->uses = MAX(invitation->uses, 1);
    invite->lifetime =
        invitation->lifetime > 0 ? (uint64_t)(invitation->lifetime * SECOND) : DEFAULT_LIFETIME;
    invite->run_as = invitation->run_as ? (char *)invitation->run_as : "";
    if (call_finish(jm, &call))
        *token = made;
    else
        free(made);
    return error_status(*token);
}

/* A profile's private key is nowhere else, so only the same user's at the same manager is replaced.
 */
static bool name_is_free(arena_t *arena, const char *name, const profile_t *profile)
{
    const char *path = home_profile_path(arena, name);
    profile_t there;
    fault_t ignored;

    return strcmp(name, LOCAL_PROFILE) != 0 &&
           (access(path, F_OK) != 0 ||
            (profile_read(path, &there, &ignored) && strcmp(there.user, profile->user) == 0 &&
             memcmp(&there.manager_key, &profile->manager_key, KEY_SIZE) == 0));
}

static const char *name_choose(arena_t *arena, const char *wanted, const profile_t *profile)
{
    const char *base = wanted ? wanted : profile->manager;

    if (!home_profile_path(arena, arena_format(arena, "%s-999999", base)))
        base = "lab";

    const char *name = base;

    for (unsigned number = 2; !name_is_free(arena, name, profile); number++)
        name = arena_format(arena, "%s-%u", base, number);
    return name;
}

static json_t *imported_json(const void *report)
{
    const jm_join_report_t *self = report;

    return json_pack("{ss ss ss ss ss}", "profile", self->profile, "path", self->path, "manager",
                     self->manager, "address", self->address, "user", self->user);
}

static json_t *joined_json(const void *report)
{
    const jm_join_report_t *self = report;
    json_t *json = imported_json(self);

    json_put(json, "role", json_string(jm_role_name(self->role)));
    return json;
}

static bool profile_save(jm_join_report_t *report, const char *wanted, const profile_t *profile)
{
    arena_t *arena = report_arena(report);
    const char *name = name_choose(arena, wanted, profile);
    const char *path = home_profile_path(arena, name);

    if (!profile_write(path, profile, error_fault()) || !home_default_write(name))
        return false;
    report->profile = report_text(arena, name);
    report->path = report_text(arena, path);
    report->manager = report_text(arena, profile->manager);
    report->address = report_text(arena, profile->address);
    report->user = report_text(arena, profile->user);
    return true;
}

/* Before the token is used up. */
static bool join_can_save(arena_t *arena, const char *name)
{
    const char *folder = home_profiles_folder(arena);

    if ((name && !home_profile_path(arena, name)) || !fs_make_folders(folder, 0700, error_fault()))
        return false;
    return access(folder, W_OK) == 0 || error_set(FAULT_INPUT, "cannot write in '%s': %m", folder);
}

jm_status_t jm_join_cluster(const char *token, const char *name, const jm_hooks_t *hooks,
                            jm_join_report_t **report)
{
    call_t call = {0};
    Pb__Join *join = CALL_BEGIN(&call, JOIN);
    jm_join_report_t *self = report_new(sizeof *self, joined_json);
    bool saved = false;
    profile_t profile;

    if (token_parse(token, &profile, error_fault()) && join_can_save(&call.arena, name)) {
        jm_t *jm = cluster_new(&profile);

        jm_set_hooks(jm, hooks);
        profile.keys = key_pair_generate();
        join->key = (ProtobufCBinaryData){KEY_SIZE, profile.keys.public_key.bytes};
        join->host = (char *)home_host_name(&call.arena);

        const Pb__Joined *joined = CALL_RUN(jm, &call, JOINED);

        if (joined) {
            memcpy(profile.address, cluster_profile(jm).address, sizeof profile.address);
            snprintf(profile.manager, sizeof profile.manager, "%s", joined->manager);
            snprintf(profile.user, sizeof profile.user, "%s", joined->user);
            self->role = (jm_role_t)joined->role;
            saved = profile_save(self, name, &profile);
        }
        jm_disconnect(jm);
    }
    call_clear(&call);
    *report = report_keep_if(self, saved);
    return error_status(saved);
}

jm_status_t jm_join(const char *token, const char *name, const jm_hooks_t *hooks, char **json)
{
    jm_join_report_t *report;

    jm_join_cluster(token, name, hooks, &report);
    return report_deliver(report, json);
}

jm_status_t jm_import_profile(const char *path, char **json)
{
    jm_join_report_t *report = report_new(sizeof *report, imported_json);
    profile_t profile;
    bool saved = profile_read(path, &profile, error_fault()) &&
                 join_can_save(report_arena(report), NULL) && profile_save(report, NULL, &profile);

    return report_deliver(report_keep_if(report, saved), json);
}

jm_status_t jm_revoke(jm_t *jm, const char *name)
{
    call_t call = {0};
    Pb__Revoke *revoke = CALL_BEGIN(&call, REVOKE);

    revoke->name = (char *)name;
    return error_status(call_finish(jm, &call));
}

jm_status_t jm_revoke_key(jm_t *jm, const char *id)
{
    uint8_t bytes[KEY_ID_SIZE];
    size_t size = 0;
    call_t call = {0};

    if (sodium_hex2bin(bytes, sizeof bytes, id, strlen(id), NULL, &size, NULL) != 0 ||
        size != sizeof bytes)
        return error_status(
            error_set(FAULT_INPUT, "'%.200s' is not the id of a key: see 'jm keys'", id));

    Pb__RevokeKey *revoke = CALL_BEGIN(&call, REVOKE_KEY);

    revoke->id = (ProtobufCBinaryData){size, bytes};
    return error_status(call_finish(jm, &call));
}

jm_status_t jm_confirm_keys(jm_t *jm)
{
    call_t call = {0};
    Pb__Revoke *revoke = CALL_BEGIN(&call, REVOKE);

    revoke->confirm = true;
    return error_status(call_finish(jm, &call));
}
