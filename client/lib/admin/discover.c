/* The managers on this machine's networks, and which of them the user has joined. */
#include "client/lib/connection/error.h"
#include "client/lib/connection/home.h"
#include "client/lib/reports/report.h"
#include "common/base/text.h"
#include "common/net/discovery.h"

#include <glob.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define WAIT_SECONDS_LIMIT 60

static const char *profile_joined(arena_t *arena, const glob_t *saved, const digest_t *fingerprint)
{
    profile_t profile;
    fault_t ignored;

    for (size_t i = 0; i < saved->gl_pathc; i++) {
        const char *file = basename(saved->gl_pathv[i]);

        if (profile_read(saved->gl_pathv[i], &profile, &ignored) &&
            memcmp(discovery_fingerprint(&profile.manager_key).bytes, fingerprint, DIGEST_SIZE) ==
                0)
            return text_to_utf8(arena, file, strlen(file) - strlen(PROFILE_SUFFIX));
    }
    return "";
}

static jm_found_manager_t manager_of(arena_t *arena, const sighting_t *sighting,
                                     const glob_t *saved)
{
    const discovery_datagram_t *answer = &sighting->answer;
    char fingerprint[2 * DIGEST_SIZE + 1];

    sodium_bin2hex(fingerprint, sizeof fingerprint, answer->fingerprint.bytes, DIGEST_SIZE);
    return (jm_found_manager_t){.name = report_text(arena, answer->name),
                                .host = report_text(arena, answer->host),
                                .address = report_text(arena, sighting->address),
                                .software = report_text(arena, answer->software),
                                .fingerprint = report_text(arena, fingerprint),
                                .protocol = ntohs(answer->protocol),
                                .profile = profile_joined(arena, saved, &answer->fingerprint)};
}

static json_t *discovery_json(const void *report)
{
    const jm_discovery_report_t *self = report;
    json_t *json = json_array();

    for (const jm_found_manager_t *one = self->managers; one < self->managers + self->count; one++)
        json_array_append_new(json, json_pack("{ss ss ss ss sI ss so}", "name", one->name, "host",
                                              one->host, "address", one->address, "software",
                                              one->software, "protocol", (json_int_t)one->protocol,
                                              "fingerprint", one->fingerprint, "profile",
                                              json_text_or_null(one->profile)));
    return json;
}

static int sighting_order(const void *a, const void *b)
{
    const sighting_t *left = a, *right = b;

    return strcmp(left->answer.name, right->answer.name)
               ?: strverscmp(left->address, right->address);
}

static jm_discovery_report_t *discovery_new(sightings_t *sightings)
{
    jm_discovery_report_t *self = report_new(sizeof *self, discovery_json);
    arena_t *arena = report_arena(self);
    jm_found_manager_t *managers = arena_alloc(arena, sightings->count * sizeof *managers);
    glob_t saved = {0};

    glob(arena_format(arena, "%s/*" PROFILE_SUFFIX, home_profiles_folder(arena)), GLOB_NOESCAPE,
         NULL, &saved);
    if (sightings->count > 0)
        qsort(sightings->at, sightings->count, sizeof *sightings->at, sighting_order);
    for (size_t i = 0; i < sightings->count; i++)
        managers[i] = manager_of(arena, &sightings->at[i], &saved);
    globfree(&saved);
    *self = (jm_discovery_report_t){managers, sightings->count};
    return self;
}

jm_status_t jm_get_discovery_report(double seconds, jm_discovery_report_t **report)
{
    sightings_t sightings = {0};
    bool asked =
        seconds > 0 && seconds <= WAIT_SECONDS_LIMIT
            ? discovery_ask((int64_t)(seconds * SECOND), &sightings, error_fault())
            : error_set(FAULT_INPUT, "the wait for answers must be above 0 and at most %d s",
                        WAIT_SECONDS_LIMIT);

    *report = asked ? discovery_new(&sightings) : NULL;
    free(sightings.at);
    return error_status(asked);
}

jm_status_t jm_discover(double seconds, char **json)
{
    jm_discovery_report_t *report;

    jm_get_discovery_report(seconds, &report);
    return report_deliver(report, json);
}
