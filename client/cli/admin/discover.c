#include "client/cli/command_table.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"

#define USUAL_WAIT 1.0

static void list_managers(const jm_discovery_report_t *found)
{
    listing_t listing = listing_begin("NAME HOST ADDRESS VERSION PROFILE");

    for (size_t i = 0; i < found->count; i++) {
        const jm_found_manager_t *manager = &found->managers[i];

        listing_add_text(&listing, manager->name);
        listing_add_text(&listing, manager->host);
        listing_add_text(&listing, manager->address);
        listing_add_text(&listing, manager->software);
        listing_add_text(&listing, manager->profile);
    }
    listing_end(&listing);
}

static int run_discover(invocation_t *invocation)
{
    jm_discovery_report_t *found;

    must(jm_get_discovery_report(invocation_duration(invocation, "wait", USUAL_WAIT), &found));
    if (!report_print_as_json(invocation, found) && found->count > 0)
        list_managers(found);
    if (found->count == 0)
        console_say("no manager answered: one behind a router or a firewall is not found, and a "
                    "token from its admin reaches it all the same");
    jm_report_free(found);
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
