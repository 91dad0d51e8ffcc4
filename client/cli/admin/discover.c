#include "client/cli/commands.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"

#define USUAL_WAIT 1.0

static void list_managers(const json_t *managers)
{
    static const char *const KEYS[] = {"name", "host", "address", "software", "profile"};
    listing_t listing = listing_begin("NAME HOST ADDRESS VERSION PROFILE");
    const json_t *manager;
    size_t i;

    json_array_foreach (managers, i, manager)
        for (size_t key = 0; key < COUNT_OF(KEYS); key++)
            listing_add_text(&listing, report_text(manager, KEYS[key]));
    listing_end(&listing);
}

static int run_discover(call_t *call)
{
    char *text = NULL;

    must(jm_discover(call_duration(call, "wait", USUAL_WAIT), &text));
    json_t *managers = report_parse(text);

    if (!report_print_if_asked(call, managers) && json_array_size(managers) > 0)
        list_managers(managers);
    if (json_array_size(managers) == 0)
        console_say("no manager answered: one behind a router or a firewall is not found, and a "
                    "token from its admin reaches it all the same");
    json_decref(managers);
    return JM_OK;
}

const command_t DISCOVER_COMMAND = {
    .name = "discover",
    .summary = "List the managers on this machine's networks",
    .details = "It broadcasts on every interface, to UDP port 27350. PROFILE is your profile for a "
               "manager that you have joined. Any machine can answer, so the list proves nothing, "
               "and joining still takes a token.",
    .examples = WORDS("jm discover", "jm discover --wait 5s --json"),
    .flags = FLAGS({.name = "wait",
                    .value_name = "TIME",
                    .help = "how long to listen for answers (default 1s)"},
                   JSON_FLAG),
    .has_no_profile = true,
    .run = run_discover,
};
