/* libjm's calls for programs that build workflows. It exits 1 at the first check that fails. */
#include "client/lib/jm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define CHECK(holds) check(holds, __LINE__)
#define TRY(call) CHECK((call) == JM_OK)

static void check(bool holds, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d; the latest error: %s\n", line, jm_error());
    exit(1);
}

static jm_spec_t *spec_for(const char *script)
{
    jm_spec_t *spec = jm_spec_new();

    TRY(jm_spec_command(spec, WORDS("sh", "-c", script)));
    TRY(jm_spec_set(spec, "in-place", NULL));
    return spec;
}

static jm_feed_t *feed_for(jm_t *jm, const char *script, unsigned flags)
{
    jm_spec_t *spec = spec_for(script);
    jm_feed_t *feed;

    TRY(jm_spec_columns(spec, WORDS(""), 1));
    TRY(jm_feed_open(jm, spec, flags, &feed));
    jm_spec_free(spec);
    return feed;
}

static jm_job_t submit_and_wait(jm_t *jm, const jm_spec_t *spec)
{
    jm_job_t job;

    TRY(jm_submit(jm, spec, &job));
    TRY(jm_wait(jm, job, JM_FOREVER, NULL));
    return job;
}

static void parents_and_overrides(jm_t *jm)
{
    jm_feed_t *feed = feed_for(jm, "eval \"$JM_ITEM\"", 0);

    TRY(jm_feed_override(feed, 0.2, -1));
    TRY(jm_feed_add_row(feed, WORDS("sleep 600")));
    TRY(jm_feed_override(feed, -1, 1));
    TRY(jm_feed_add_row(feed, WORDS("[ $JM_ATTEMPT = 2 ] && touch second")));
    CHECK(jm_feed_after(feed, (uint32_t[]){3}, 1) == JM_INVALID);
    TRY(jm_feed_after(feed, (uint32_t[]){2}, 1));
    TRY(jm_feed_add_row(feed, WORDS("test -e second")));
    TRY(jm_feed_after(feed, (uint32_t[]){2, 1}, 2));
    TRY(jm_feed_add_row(feed, WORDS("true")));
    TRY(jm_feed_finish(feed));
    jm_feed_close(feed);
}

static void resume_and_feed(jm_t *jm)
{
    jm_feed_t *feed = feed_for(jm, "echo $JM_ITEM", JM_FEED_OPEN);
    jm_job_t job = jm_feed_job(feed);
    jm_spec_t *feeder = spec_for("jm add c");

    TRY(jm_feed_add_row(feed, WORDS("a")));
    TRY(jm_feed_flush(feed));
    jm_feed_close(feed);
    TRY(jm_feed_join(jm, job, JM_FEED_RESUME, &feed));
    TRY(jm_feed_add_row(feed, WORDS("a")));
    TRY(jm_feed_add_row(feed, WORDS("b")));
    TRY(jm_feed_flush(feed));
    jm_feed_close(feed);
    jm_spec_feeds(feeder, job);
    submit_and_wait(jm, feeder);
    jm_spec_free(feeder);
}

static void estimate_and_keep(jm_t *jm)
{
    jm_spec_t *known = spec_for("sleep 0.1"), *other = spec_for("sleep 0.1");
    double seconds[2];
    const jm_listed_t *listed;
    jm_jobs_t *templates;
    jm_job_t job;
    size_t count;

    jm_spec_kind(other, "other", strlen("other"));
    submit_and_wait(jm, known);
    TRY(jm_estimate(jm, (const jm_spec_t *[]){known, other}, 2, seconds));
    CHECK(seconds[0] > 0 && seconds[1] == 0);
    jm_spec_template(other);
    TRY(jm_submit(jm, other, &job));
    TRY(jm_jobs_open(jm, JM_JOBS_TEMPLATES, NULL, &templates));
    TRY(jm_jobs_next(templates, &listed, &count));
    CHECK(count == 1);
    printf("[%s]\n", jm_jobs_json(templates, listed));
    jm_jobs_close(templates);
    jm_spec_free(known);
    jm_spec_free(other);
}

int main(void)
{
    jm_t *jm;

    TRY(jm_connect(NULL, 0, &jm));
    parents_and_overrides(jm);
    resume_and_feed(jm);
    estimate_and_keep(jm);
    jm_disconnect(jm);
    return 0;
}
