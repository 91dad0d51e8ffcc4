/* jm profiles. */
#include "client/cli/commands.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"
#include "common/base/text.h"

#include <string.h>

enum {
    LIST,
    USE,
    SET,
    UNSET,
    REMOVE
};

static const struct {
    const char *usage;
    size_t least, most;
} FORMS[] = {
    [LIST] = {"list", 0, 1},
    [USE] = {"use NAME", 2, 2},
    [SET] = {"set OPTION [VALUE]", 2, 3},
    [UNSET] = {"unset OPTION", 2, 2},
    [REMOVE] = {"remove NAME", 2, 2},
};

static const char *describe_options(arena_t *arena, json_t *options)
{
    const char *text = "", *name;
    json_t *values;

    json_object_foreach (options, name, values)
        for (size_t i = 0; i < json_array_size(values); i++)
            text = arena_format(arena, "%s%s--%s=%s", text, *text ? " " : "", name,
                                text_quoted(arena, json_string_value(json_array_get(values, i))));
    return text;
}

static void list_profiles(arena_t *arena, const json_t *profiles)
{
    listing_t listing = listing_begin("NAME DEFAULT ADDRESS USER OPTIONS");
    const json_t *profile;
    size_t i;

    listing.is_clipped = false;
    json_array_foreach (profiles, i, profile) {
        const char *error = report_text(profile, "error");

        listing_add_text(&listing, report_text(profile, "name"));
        listing_add_text(&listing, report_flag(profile, "default") ? "yes" : "");
        listing_add_text(&listing, report_flag(profile, "personal")
                                       ? "this machine"
                                       : report_text(profile, "address"));
        listing_add_text(&listing, report_text(profile, "user"));
        listing_add_text(&listing,
                         *error ? error
                                : describe_options(arena, json_object_get(profile, "options")));
    }
    listing_end(&listing);
}

static void show_profiles(call_t *call)
{
    char *text = NULL;

    must(jm_report_profiles(&text));
    json_t *profiles = report_parse(text);

    if (!report_print_if_asked(call, profiles))
        list_profiles(&call->arena, profiles);
    json_decref(profiles);
}

/* Takes OPTION VALUE, OPTION=VALUE, or a switch alone. */
static void set_option(call_t *call)
{
    char *value = arena_string(&call->arena, call->operands.at[1]);
    const char *name = strsep(&value, "=");

    if (value && call->operands.count > 2)
        call_refuse(call, "unexpected argument '%s'", call->operands.at[2]);
    if (call->operands.count > 2)
        value = call->operands.at[2];
    for (size_t i = 0; !value && jm_option(i); i++)
        if (strcmp(jm_option(i)->name, name) == 0 && jm_option(i)->value_name)
            call_refuse(call, "%s needs a value: %s", name, jm_option(i)->value_name);
    must(jm_profile_set(call_flag(call, "profile"), name, value ?: "true"));
    console_say("new jobs get --%s%s%s, unless they say otherwise", name, value ? " " : "",
                value ?: "");
}

static int run_profiles(call_t *call)
{
    size_t count = call->operands.count;
    const char *name = count > 1 ? call->operands.at[1] : NULL;

    if (count < FORMS[call->action].least || count > FORMS[call->action].most)
        call_refuse(call, "write 'jm profiles %s'", FORMS[call->action].usage);
    switch (call->action) {
    case USE:
        must(jm_profile_use(name));
        console_say("'%s' is now your default profile", name);
        break;
    case SET:
        set_option(call);
        break;
    case UNSET:
        must(jm_profile_set(call_flag(call, "profile"), name, NULL));
        break;
    case REMOVE:
        must(jm_profile_remove(name));
        console_say("the profile '%s' is removed", name);
        break;
    default:
        show_profiles(call);
    }
    if (call->action <= USE && *(getenv("JM_PROFILE") ?: ""))
        console_say("$JM_PROFILE is set, and comes before the default");
    return JM_OK;
}

const command_t PROFILES_COMMAND = {
    .name = "profiles",
    .operands = "[use|remove NAME | set OPTION [VALUE] | unset OPTION]",
    .summary = "List your clusters, choose one, and set default job options",
    .details =
        "A profile is a file with a manager's address, your key for it, and your default job "
        "options. 'use' makes one the default; 'local' is the personal cluster. 'remove' "
        "deletes one with its key, so that joining again takes a new token.\n"
        "'set' and 'unset' take a job option of 'jm submit', without its dashes, and change "
        "the profile that is in use or that --profile names.",
    .examples = WORDS("jm profiles", "jm profiles use local", "jm profiles set retries 2",
                      "jm profiles unset retries --profile lab"),
    .actions = WORDS("list", "use", "set", "unset", "remove"),
    .flags = FLAGS(JSON_FLAG),
    .most = 3,
    .run = run_profiles,
};
