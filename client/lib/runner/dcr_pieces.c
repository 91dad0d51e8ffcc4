/* The decompose task's side. Pieces go in batches; a thread sends what the caller leaves lying. */
#include "client/lib/connection/items.h"
#include "client/lib/runner/dcr.h"
#include "client/lib/submit/feed.h"
#include "common/base/deferred.h"
#include "common/base/limits.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEND_INTERVAL (20 * MILLISECOND)
#define BACKLOG_BYTES (256 * MIB)
#define FIRST_PAUSE 0.001
#define LONGEST_PAUSE 0.25

struct jm_pieces {
    jm_t *jm;
    jm_feed_t *feed;
    jm_inputs_t *earlier; /* what earlier attempts added */
    uint32_t earlier_count, count;
    uint64_t bytes, backlog;
    uint64_t waiting; /* at most this many wait for a slot */
    error_state_t failure;
    deferred_t sender; /* its lock is over the feed */
};

/* The caller's next use of the feed meets any error again. */
static bool sender_flush(void *feed)
{
    return jm_feed_flush(feed) != JM_OK;
}

static bool sender_start(jm_pieces_t *self)
{
    self->sender =
        (deferred_t){.work = sender_flush, .context = self->feed, .delay = SEND_INTERVAL};

    int error = deferred_start(&self->sender);

    return !error || error_set(FAULT_FAILED, "cannot start a thread: %s", strerror(error));
}

static bool compute_look(jm_pieces_t *self, double pause, jm_progress_t *now)
{
    jm_status_t status;

    *now = (jm_progress_t){.waiting = UINT32_MAX};
    DCR_PERSIST(status, jm_wait(self->jm, jm_feed_job(self->feed), pause, now));
    if (status == JM_OK)
        return error_set(FAULT_FAILED, "job %ju has ended, and takes no more pieces",
                         (uintmax_t)jm_feed_job(self->feed));
    return status == JM_TIMEOUT;
}

/* The feed is asked, so that both agree on how many pieces are passed over. */
static bool pieces_begin(jm_pieces_t *self)
{
    jm_status_t status;

    if (!dcr_connect(JM_DCR_DECOMPOSE, &self->jm))
        return false;
    DCR_PERSIST(status, jm_feed_join(self->jm, 0, JM_FEED_RESUME, &self->feed));
    if (status != JM_OK)
        return false;
    self->waiting = self->earlier_count = feed_passed_over(self->feed);
    self->backlog = dcr_told(DCR_BACKLOG);
    if (self->earlier_count)
        DCR_PERSIST(status,
                    error_status((self->earlier = inputs_open(self->jm, jm_feed_job(self->feed)))));
    return status == JM_OK && sender_start(self);
}

jm_status_t jm_pieces_open(jm_pieces_t **pieces)
{
    *pieces = mem_zeroed(sizeof **pieces);
    if (pieces_begin(*pieces))
        return JM_OK;
    jm_pieces_close(*pieces);
    *pieces = NULL;
    return error_status(false);
}

static bool refuse_changed(const jm_pieces_t *self)
{
    return error_set(FAULT_FAILED,
                     "decompose ran again, and piece %u is not what it was before. It must give "
                     "the same pieces in the same order each time: sort them, or seed it with "
                     "JM_SEED, and start anew",
                     self->count + 1);
}

static bool piece_compare(jm_pieces_t *self, jm_bytes_t piece)
{
    jm_bytes_t before;
    jm_status_t status;

    DCR_PERSIST(status,
                jm_inputs_item(self->earlier, self->count + 1, self->earlier_count, &before));
    return status == JM_OK &&
           ((before.size == piece.size &&
             (!piece.size || memcmp(before.data, piece.data, piece.size) == 0)) ||
            refuse_changed(self));
}

static bool pieces_flush(jm_pieces_t *self)
{
    jm_status_t status;

    pthread_mutex_lock(&self->sender.lock);
    DCR_PERSIST(status, jm_feed_flush(self->feed));
    pthread_mutex_unlock(&self->sender.lock);
    return status == JM_OK;
}

/* A full backlog is left to fall by an eighth, or pieces would go a few at a time, with a commit
 * each.
 */
static bool room_await(jm_pieces_t *self)
{
    uint64_t mean_size = self->bytes / MAX(self->count, 1) + 1;
    uint64_t limit = MAX(MIN(self->backlog, BACKLOG_BYTES / mean_size), 1);
    uint64_t wanted = self->waiting >= limit ? limit - 1 - limit / 8 : limit;
    jm_progress_t now;

    for (double pause = 0; self->waiting > wanted;) {
        if (!pieces_flush(self) || !compute_look(self, pause, &now))
            return false;
        self->waiting = MIN(self->waiting, now.waiting);
        pause = MIN(MAX(2 * pause, FIRST_PAUSE), LONGEST_PAUSE);
    }
    self->waiting++;
    return true;
}

static bool piece_send(jm_pieces_t *self, jm_bytes_t piece)
{
    size_t columns;
    jm_status_t status;

    jm_feed_columns(self->feed, &columns);
    if (columns && piece.size && memchr(piece.data, '\0', piece.size))
        return error_set(FAULT_INPUT, "piece %u has a NUL byte, which no argument can hold",
                         self->count + 1);

    char *text =
        columns ? mem_format("%.*s", (int)MIN(piece.size, ITEM_LIMIT), (const char *)piece.data)
                : NULL;

    pthread_mutex_lock(&self->sender.lock);
    DCR_PERSIST(status, text ? jm_feed_add_row(self->feed, (const char *const *)&text)
                             : jm_feed_add(self->feed, &piece, 1));
    deferred_request(&self->sender);
    pthread_mutex_unlock(&self->sender.lock);
    free(text);
    return status == JM_OK;
}

/* After a lost piece there can be no answer, even if the caller goes on. */
static jm_status_t outcome_keep(jm_pieces_t *self, bool succeeded)
{
    if (!succeeded && !self->failure.fault.kind)
        self->failure = *error_state();
    if (!succeeded)
        *error_state() = self->failure;
    return error_status(succeeded);
}

jm_status_t jm_pieces_add(jm_pieces_t *pieces, const void *data, size_t size)
{
    jm_bytes_t piece = {data, size};
    bool added = !pieces->failure.fault.kind &&
                 (pieces->count < pieces->earlier_count ? piece_compare(pieces, piece)
                                                        : room_await(pieces)) &&
                 piece_send(pieces, piece);

    pieces->count += added;
    pieces->bytes += size;
    return outcome_keep(pieces, added);
}

jm_status_t jm_pieces_finish(jm_pieces_t *pieces)
{
    return outcome_keep(pieces,
                        !pieces->failure.fault.kind &&
                            (pieces->count >= pieces->earlier_count || refuse_changed(pieces)) &&
                            pieces_flush(pieces));
}

void jm_pieces_close(jm_pieces_t *pieces)
{
    if (!pieces)
        return;
    deferred_stop(&pieces->sender);
    jm_inputs_close(pieces->earlier);
    jm_feed_close(pieces->feed);
    jm_disconnect(pieces->jm);
    free(pieces);
}
