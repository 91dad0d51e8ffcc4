/* The managers on this machine's networks, and which of them the user has joined. */
#include "client/lib/connection/error.h"
#include "client/lib/connection/home.h"
#include "client/lib/connection/json.h"
#include "common/net/discovery.h"

#include <glob.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define WAIT_SECONDS_LIMIT 60

static json_t *profile_joined(const glob_t *saved, const digest_t *fingerprint)
{
    profile_t profile;
    fault_t ignored;

    for (size_t i = 0; i < saved->gl_pathc; i++) {
        const char *file = basename(saved->gl_pathv[i]);

        if (profile_read(saved->gl_pathv[i], &profile, &ignored) &&
            memcmp(discovery_fingerprint(&profile.manager_key).bytes, fingerprint, DIGEST_SIZE) ==
                0)
            return json_bytes(file, strlen(file) - strlen(PROFILE_SUFFIX));
    }
    return json_null();
}

static json_t *sighting_json(const sighting_t *sighting, const glob_t *saved)
{
    const discovery_datagram_t *answer = &sighting->answer;
    char fingerprint[2 * DIGEST_SIZE + 1];

    sodium_bin2hex(fingerprint, sizeof fingerprint, answer->fingerprint.bytes, DIGEST_SIZE);
    return json_pack("{so so ss so si ss so}", "name", json_text(answer->name), "host",
                     json_text(answer->host), "address", sighting->address, "software",
                     json_text(answer->software), "protocol", ntohs(answer->protocol),
                     "fingerprint", fingerprint, "profile",
                     profile_joined(saved, &answer->fingerprint));
}

static int sighting_order(const void *a, const void *b)
{
    const sighting_t *left = a, *right = b;

    return strcmp(left->answer.name, right->answer.name)
               ?: strverscmp(left->address, right->address);
}

static json_t *sightings_json(sightings_t *sightings)
{
    json_t *report = json_array();
    arena_t arena = {0};
    glob_t saved = {0};

    glob(arena_format(&arena, "%s/*" PROFILE_SUFFIX, home_profiles_folder(&arena)), GLOB_NOESCAPE,
         NULL, &saved);
    if (sightings->count > 0)
        qsort(sightings->at, sightings->count, sizeof *sightings->at, sighting_order);
    for (size_t i = 0; i < sightings->count; i++)
        json_array_append_new(report, sighting_json(&sightings->at[i], &saved));
    globfree(&saved);
    arena_clear(&arena);
    return report;
}

jm_status_t jm_discover(double seconds, char **json)
{
    sightings_t sightings = {0};
    bool asked =
        seconds > 0 && seconds <= WAIT_SECONDS_LIMIT
            ? discovery_ask((int64_t)(seconds * SECOND), &sightings, error_fault())
            : error_set(FAULT_INPUT, "the wait for answers must be above 0 and at most %d s",
                        WAIT_SECONDS_LIMIT);
    json_t *report = asked ? sightings_json(&sightings) : NULL;

    free(sightings.at);
    return json_deliver(report, asked, json);
}
