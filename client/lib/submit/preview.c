#include "client/lib/submit/preview.h"

#include "client/lib/connection/cluster.h"
#include "client/lib/connection/reuse_notes.h"
#include "common/base/text.h"

#define NOTES_TOLD 50

typedef struct {
    jm_t *jm;
    jm_job_t job;
    page_t page;
    uint32_t sent;
} sender_of_rows_t;

static bool page_send(sender_of_rows_t *self, bool last)
{
    call_t call = {0};
    Pb__Append *append = CALL_BEGIN(&call, APPEND);
    Pb__Items items = page_view(&self->page);

    append->job = self->job;
    append->first = self->sent + 1;
    append->items = &items;
    append->seal = last;
    self->sent += (uint32_t)items.n_sizes;

    bool sent = CALL_RUN(self->jm, &call, JOB);

    call_clear(&call);
    page_reset(&self->page);
    return sent;
}

static bool row_send(void *context, jm_bytes_t item)
{
    sender_of_rows_t *self = context;

    page_add(&self->page, &item, 1);
    return !page_full(&self->page) || page_send(self, false);
}

static bool preview_submit(jm_t *jm, const jm_spec_t *spec, draft_t *draft, jm_job_t *job)
{
    call_t call = {0};
    Pb__Submit *submit = CALL_BEGIN(&call, SUBMIT);

    draft->options.ephemeral = true;
    submit->key = (ProtobufCBinaryData){JOB_KEY_SIZE, draft->key};
    submit->spec = &draft->spec;
    submit->options = &draft->options;
    submit->staged = spec->rows.rows > 0;

    const Pb__JobInfo *info = cluster_wake(jm) ? CALL_RUN(jm, &call, JOB) : NULL;
    sender_of_rows_t rows = {jm, .job = *job = info ? info->id : 0};
    bool whole = *job && (!spec->rows.rows ||
                          (spool_each(&spec->rows, row_send, &rows) && page_send(&rows, true)));

    page_free(&rows.page);
    call_clear(&call);
    return whole;
}

bool preview_run(jm_t *jm, const jm_spec_t *spec, draft_t *draft, jm_job_t *job, ranges_t *reused)
{
    const Pb__JobInfo *page = NULL;
    uint32_t told = 0, untold = 0, undecided = 0;
    call_t call = {0};

    if (!preview_submit(jm, spec, draft, job) || jm_wait(jm, *job, JM_FOREVER, NULL) != JM_OK)
        return false;
    for (uint32_t from = 1; from && (page = reuse_notes_ask(jm, &call, *job, from));
         from = page->reuse_next) {
        undecided += from == 1 ? page->total : 0;
        for (size_t i = 0; i < page->n_reuse_notes; i++) {
            const Pb__ReuseNote *note = page->reuse_notes[i];

            undecided -= note->last - note->first + 1;
            if (note->from_job)
                ranges_add(reused, note->first, note->last);
            else if (told++ < NOTES_TOLD)
                cluster_notice(jm, "%s would run: %s", reuse_note_tasks(&draft->arena, note),
                               note->why);
            else
                untold += note->last - note->first + 1;
        }
    }
    if (untold)
        cluster_notice(jm, "and so would %u more", untold);
    if (page && undecided)
        cluster_notice(jm, "%u task%s may run, depending on the results that %s for", undecided,
                       plural(undecided), undecided == 1 ? "it waits" : "they wait");

    bool answered = page;

    call_clear(&call);
    return answered;
}
