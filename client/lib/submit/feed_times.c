#include "client/lib/submit/feed_times.h"

#include "common/base/clock.h"

/* A ring with no lock, so that a fork can never leave one held. */
static struct {
    _Atomic uint64_t serial; /* from 1; 0 while it is being written */
    _Atomic uint64_t database, job;
    _Atomic uint32_t first;
    _Atomic int64_t time;
} notes[4096];

static _Atomic uint64_t latest;

void feed_times_note(const jm_t *jm, jm_job_t job, uint32_t first)
{
    uint64_t serial = ++latest;
    size_t at = serial % COUNT_OF(notes);

    notes[at].serial = 0;
    notes[at].database = jm->database;
    notes[at].job = job;
    notes[at].first = first;
    notes[at].time = clock_wall();
    notes[at].serial = serial;
}

int64_t feed_times_find(const jm_t *jm, jm_job_t job, uint32_t task)
{
    for (uint64_t serial = latest, left = COUNT_OF(notes); serial > 0 && left > 0;
         serial--, left--) {
        size_t at = serial % COUNT_OF(notes);

        if (notes[at].serial != serial || notes[at].job != job || notes[at].first > task ||
            notes[at].database != jm->database)
            continue;

        int64_t time = notes[at].time;

        return notes[at].serial == serial ? time : 0;
    }
    return 0;
}
