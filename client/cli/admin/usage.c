/* jm usage. */
#include "client/cli/command_table.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"

#define HOUR_SECONDS 3600

/* Sums of many tasks pass any limit on one time. */
static void add_time(listing_t *listing, double seconds)
{
    if (seconds >= 100 * HOUR_SECONDS)
        listing_add(listing, "%.0fh", seconds / HOUR_SECONDS);
    else
        listing_add_text(listing, report_span(seconds).text);
}

static void list_usage(const jm_usage_report_t *usage)
{
    listing_t listing = listing_begin(
        "USER >TASKS >SLOT-TIME >CPU-TIME >GPU-TIME >RECENT >WEIGHT >SLOTS >LIMIT >DISK >QUOTA");

    for (const jm_usage_t *user = usage->users; user < usage->users + usage->count; user++) {
        listing_add_text(&listing, user->user);
        listing_add(&listing, "%" PRIu64, user->tasks);
        add_time(&listing, user->slot_time);
        add_time(&listing, user->cpu_time);
        add_time(&listing, user->gpu_time);
        add_time(&listing, user->recent);
        listing_add(&listing, "%u", user->weight);
        listing_add(&listing, "%u", user->slots);
        listing_add(&listing, "%.0u", user->slot_limit);
        listing_add_text(&listing, units_size(user->disk).text);
        listing_add_text(&listing, user->disk_limit ? units_size(user->disk_limit).text : "");
    }
    listing_end(&listing);
}

static int run_usage(invocation_t *invocation)
{
    jm_usage_report_t *usage;

    must(jm_get_usage_report(invocation_connect(invocation, 0), &usage));
    if (!report_print_as_json(invocation, usage))
        list_usage(usage);
    jm_report_free(usage);
    return JM_OK;
}

const command_t USAGE_COMMAND = {
    .name = "usage",
    .summary = "Show how much of the cluster each user has had",
    .details =
        "Slot time is run time multiplied by --cpus. RECENT is slot time that fades with age, "
        "which fair scheduling divides by the weight. SLOTS are those held now. DISK is what the "
        "user's jobs take on the manager, where a file that several share counts once.",
    .examples = WORDS("jm usage", "jm usage --json"),
    .flags = FLAGS(JSON_FLAG),
    .run = run_usage,
};
