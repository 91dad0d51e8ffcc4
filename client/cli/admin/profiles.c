/* jm profiles. */
#include "client/cli/command_table.h"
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

static const char *describe_options(arena_t *arena, const jm_profile_t *profile)
{
    const char *text = "";

    for (size_t i = 0; i < profile->option_count; i++)
        text = arena_format(arena, "%s%s--%s=%s", text, i ? " " : "", profile->options[i].name,
                            text_quoted(arena, profile->options[i].value));
    return text;
}

static void list_profiles(arena_t *arena, const jm_profiles_report_t *report)
{
    listing_t listing = listing_begin("NAME DEFAULT ADDRESS USER OPTIONS");

    listing.is_clipped = false;
    for (size_t i = 0; i < report->count; i++) {
        const jm_profile_t *profile = &report->profiles[i];

        listing_add_text(&listing, profile->name);
        listing_add_text(&listing, profile->is_default ? "yes" : "");
        listing_add_text(&listing, profile->personal ? "this machine" : profile->address);
        listing_add_text(&listing, profile->user);
        listing_add_text(&listing,
                         *profile->error ? profile->error : describe_options(arena, profile));
    }
    listing_end(&listing);
}

static void show_profiles(invocation_t *invocation)
{
    jm_profiles_report_t *report;

    must(jm_get_profiles_report(&report));
    if (!report_print_as_json(invocation, report))
        list_profiles(&invocation->arena, report);
    jm_report_free(report);
}

/* Takes OPTION VALUE, OPTION=VALUE, or a switch alone. */
static void set_option(invocation_t *invocation)
{
    char *value = arena_string(&invocation->arena, invocation->operands.at[1]);
    const char *name = strsep(&value, "=");

    if (value && invocation->operands.count > 2)
        invocation_refuse(invocation, "unexpected argument '%s'", invocation->operands.at[2]);
    if (invocation->operands.count > 2)
        value = invocation->operands.at[2];
    for (size_t i = 0; !value && jm_option(i); i++)
        if (strcmp(jm_option(i)->name, name) == 0 && jm_option(i)->value_name)
            invocation_refuse(invocation, "%s needs a value: %s", name, jm_option(i)->value_name);
    must(jm_profile_set(invocation_flag(invocation, "profile"), name, value ?: "true"));
    console_say("new jobs get --%s%s%s, unless they say otherwise", name, value ? " " : "",
                value ?: "");
}

static int run_profiles(invocation_t *invocation)
{
    size_t count = invocation->operands.count;
    const char *name = count > 1 ? invocation->operands.at[1] : NULL;

    if (count < FORMS[invocation->action].least || count > FORMS[invocation->action].most)
        invocation_refuse(invocation, "write 'jm profiles %s'", FORMS[invocation->action].usage);
    switch (invocation->action) {
    case USE:
        must(jm_profile_use(name));
        console_say("'%s' is now your default profile", name);
        break;
    case SET:
        set_option(invocation);
        break;
    case UNSET:
        must(jm_profile_set(invocation_flag(invocation, "profile"), name, NULL));
        break;
    case REMOVE:
        must(jm_profile_remove(name));
        console_say("the profile '%s' is removed", name);
        break;
    default:
        show_profiles(invocation);
    }
    if (invocation->action <= USE && *(getenv("JM_PROFILE") ?: ""))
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
