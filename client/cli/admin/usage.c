/* jm usage. */
#include "client/cli/commands.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"

#define HOUR_SECONDS 3600

/* Sums of many tasks pass any limit on one time. */
static void add_time(listing_t *listing, const json_t *user, const char *key)
{
    double seconds = report_number(user, key);

    if (seconds >= 100 * HOUR_SECONDS)
        listing_add(listing, "%.0fh", seconds / HOUR_SECONDS);
    else
        listing_add_text(listing, report_span(seconds).text);
}

static void list_usage(const json_t *users)
{
    listing_t listing =
        listing_begin("USER >TASKS >SLOT-TIME >CPU-TIME >GPU-TIME >RECENT >WEIGHT >SLOTS >LIMIT");
    const json_t *user;
    size_t i;

    json_array_foreach (users, i, user) {
        listing_add_text(&listing, report_text(user, "user"));
        listing_add(&listing, "%" PRIu64, report_count(user, "tasks"));
        for (const char *const *key = WORDS("slot_time", "cpu_time", "gpu_time", "recent"); *key;
             key++)
            add_time(&listing, user, *key);
        listing_add(&listing, "%" PRIu64, report_count(user, "weight"));
        listing_add(&listing, "%" PRIu64, report_count(user, "slots"));
        listing_add(&listing, "%.0" PRIu64, report_count(user, "slot_limit"));
    }
    listing_end(&listing);
}

static int run_usage(call_t *call)
{
    char *text = NULL;

    must(jm_report_usage(call_connect(call, 0), &text));
    json_t *usage = report_parse(text);

    if (!report_print_if_asked(call, usage))
        list_usage(json_object_get(usage, "users"));
    json_decref(usage);
    return JM_OK;
}

const command_t USAGE_COMMAND = {
    .name = "usage",
    .summary = "Show how much of the cluster each user has had",
    .details =
        "Slot time is run time multiplied by --cpus. RECENT is slot time that fades with age, "
        "which fair scheduling divides by the weight. SLOTS are those held now.",
    .examples = WORDS("jm usage", "jm usage --json"),
    .flags = FLAGS(JSON_FLAG),
    .run = run_usage,
};
