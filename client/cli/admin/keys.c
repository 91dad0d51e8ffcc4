/* jm keys and jm revoke. */
#include "client/cli/command_table.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"

#include <string.h>

#define NAMED_AT_MOST 10

static bool key_is_valid(const jm_key_t *key)
{
    return strcmp(key->state, "valid") == 0;
}

static const jm_key_t *key_with_id(const jm_keys_report_t *report, const char *id)
{
    for (size_t i = 0; i < report->count; i++)
        if (strcasecmp(report->keys[i].id, id) == 0)
            return &report->keys[i];
    return NULL;
}

static const char *key_machine(const jm_key_t *key)
{
    return *key->worker ? key->worker : key->host;
}

static const char *key_note(arena_t *arena, const jm_keys_report_t *report, const jm_key_t *key)
{
    const jm_key_t *maker = key->role == JM_ROLE_WORKER ? key_with_id(report, key->made_by) : NULL;

    if (!key_is_valid(key))
        return key->state;
    if (key->token)
        return arena_format(arena, "%u use%s left, until %s", key->uses, plural(key->uses),
                            report_moment(key->expires_at).text);
    if (maker && !maker->token && maker->role == JM_ROLE_WORKER)
        return arena_format(arena, "cloned from %s",
                            *key_machine(maker) ? key_machine(maker) : maker->id);
    return key->current ? "in use here" : "";
}

static void list_keys(arena_t *arena, const jm_keys_report_t *all, const jm_keys_report_t *shown)
{
    listing_t listing = listing_begin("ID NAME KIND MACHINE MADE LAST-USED FROM NOTE");

    for (const jm_key_t *key = shown->keys; key < shown->keys + shown->count; key++) {
        listing_add_text(&listing, key->id);
        listing_add_text(&listing, key->user);
        listing_add(&listing, "%s%s", jm_role_name(key->role), key->token ? " token" : "");
        listing_add_text(&listing, key_machine(key));
        listing_add_text(&listing, report_moment(key->made_at).text);
        listing_add_text(&listing, report_moment(key->used_at).text);
        listing_add_text(&listing, key->used_from);
        listing_add_text(&listing, key_note(arena, all, key));
    }
    listing_end(&listing);
}

static int run_keys(invocation_t *invocation)
{
    const char *name = invocation->operands.count ? invocation->operands.at[0] : NULL;
    jm_keys_report_t *report;
    bool is_known = !name;

    must(jm_get_keys_report(invocation_connect(invocation, 0), &report));

    jm_keys_report_t all = *report;
    jm_key_t *shown = arena_alloc(&invocation->arena, all.count * sizeof *shown);

    *report = (jm_keys_report_t){shown, 0};
    for (const jm_key_t *key = all.keys; key < all.keys + all.count; key++) {
        if (name && strcmp(name, key->user) != 0 && strcmp(name, key->worker) != 0)
            continue;
        is_known = true;
        if (key_is_valid(key) || invocation_flag(invocation, "all"))
            shown[report->count++] = *key;
    }
    if (is_known && !report_print_as_json(invocation, report))
        list_keys(&invocation->arena, &all, report);
    jm_report_free(report);
    if (!is_known)
        console_fail(JM_INVALID, "no key that you may see belongs to '%s'", name);
    return JM_OK;
}

const command_t KEYS_COMMAND = {
    .name = "keys",
    .operands = "[NAME]",
    .summary = "List the keys and tokens that let people and machines in",
    .details = "Each machine that has joined has a key of its own. NAME is a user, the name of a "
               "worker invitation, or one worker. An admin sees all keys, and a user their own.",
    .examples = WORDS("jm keys", "jm keys student1 --all"),
    .flags = FLAGS({.name = "all", .help = "also those that are revoked, expired or used up"},
                   JSON_FLAG),
    .most = 1,
    .run = run_keys,
};

static const char *key_in_words(arena_t *arena, const jm_key_t *key)
{
    const char *machine = key_machine(key);

    return arena_format(arena, "%s %s (%s%s%s)", key->token ? "token" : "key", key->id, key->user,
                        *machine ? " on " : "", machine);
}

static bool was_just_revoked(const jm_keys_report_t *before, const jm_key_t *key)
{
    const jm_key_t *earlier =
        key && !strcmp(key->state, "revoked") ? key_with_id(before, key->id) : NULL;

    return earlier && strcmp(earlier->state, "revoked") != 0;
}

/* Whoever had a stolen key may have let others in with it. */
static void tell_of_survivors(arena_t *arena, const jm_keys_report_t *before,
                              const jm_keys_report_t *after)
{
    size_t count = 0;

    for (const jm_key_t *key = after->keys; key < after->keys + after->count; key++)
        if (key_is_valid(key) && was_just_revoked(before, key_with_id(after, key->made_by)) &&
            count++ < NAMED_AT_MOST)
            console_say("%s came in through what is now revoked, and still works",
                        key_in_words(arena, key));
    if (count > NAMED_AT_MOST)
        console_say("so did %zu more: see 'jm keys'", count - NAMED_AT_MOST);
}

static void tell_of_key(arena_t *arena, const jm_keys_report_t *before,
                        const jm_keys_report_t *after, const char *id)
{
    const jm_key_t *named = key_with_id(after, id);

    if (named)
        console_say("%s is revoked", key_in_words(arena, named));
    for (const jm_key_t *key = after->keys; key < after->keys + after->count; key++)
        if (key != named && was_just_revoked(before, key) &&
            key_is_valid(key_with_id(before, key->id)))
            console_say("so is %s, which it made", key_in_words(arena, key));
}

static int run_revoke(invocation_t *invocation)
{
    const char *id = invocation_flag(invocation, "key");
    jm_keys_report_t *before, *after;

    if (!id == !invocation->operands.count)
        invocation_refuse(invocation, "give a NAME, or --key with an id from 'jm keys'");

    jm_t *jm = invocation_connect(invocation, 0);

    must(jm_get_keys_report(jm, &before));

    jm_status_t status = id ? jm_revoke_key(jm, id) : jm_revoke(jm, invocation->operands.at[0]);

    if (status == JM_OK && !id)
        console_say("%s is revoked", invocation->operands.at[0]);
    if (status == JM_OK && (status = jm_get_keys_report(jm, &after)) == JM_OK) {
        if (id)
            tell_of_key(&invocation->arena, before, after, id);
        tell_of_survivors(&invocation->arena, before, after);
        jm_report_free(after);
    }
    jm_report_free(before);
    must(status);
    return JM_OK;
}

const command_t REVOKE_COMMAND = {
    .name = "revoke",
    .operands = "NAME | --key ID",
    .summary = "Shut out a user, workers or one key, at once",
    .details =
        "NAME is a user, the name of a worker invitation, or one worker. Its keys and tokens "
        "stop working, also on connections that are open, and a user's jobs are cancelled.\n"
        "--key ends one key, as of a stolen laptop, with the tokens and the user's own "
        "workers that it made. The user's jobs and other keys go on. Users may do this for "
        "their own keys.",
    .examples = WORDS("jm revoke student1", "jm revoke pc07", "jm revoke --key 3f2a9c41d07e"),
    .flags = FLAGS({.name = "key", .value_name = "ID", .help = "only this key, from 'jm keys'"}),
    .most = 1,
    .run = run_revoke,
};
