/* Works out which tasks a page of results speaks for. The store adds their rows. */
#include "jobmanager/core/requests/jobs/result_pages.h"
#include "jobmanager/core/requests/jobs/job_info.h"
#include "jobmanager/core/requests/transfers/held_reads.h"
#include "jobmanager/core/schedule/explain/explain.h"
#include "jobmanager/core/state/indexes.h"
#include "jobmanager/core/state/outbox.h"
#include "jobmanager/core/tasks/early/early.h"
#include "jobmanager/core/tasks/held/lineage.h"
#include "jobmanager/core/tasks/spans.h"

#include <stdlib.h>

#define SPANS_PER_PAGE 4096
#define SKIMMED_PER_PAGE (8 * PAGE_TASKS) /* when successes are left out */

typedef struct {
    core_t *core;
    job_t *job;
    const Pb__ReadResults *read;
    uint32_t streams;
    ranges_t withheld, covered;
    VECTOR(span_row_t) unended;
    uint32_t room, spans, through;
} page_t;

static const range_t *unsuccessful_from(const job_t *job, uint32_t task)
{
    const range_t *failed = ranges_from(&job->extras->failed_or_cancelled, task);
    const range_t *skipped = ranges_from(&job->extras->skipped, task);

    return !failed || (skipped && skipped->first < failed->first) ? skipped : failed;
}

/* Each of these returns whether the page has room for more. */
static bool page_cover(page_t *page, uint32_t first, uint32_t last)
{
    uint32_t most = first + page->room - 1;
    const range_t *run = page->read->ran ? unsuccessful_from(page->job, most) : NULL;

    /* Those in such a run that have no row cost nothing, and the store cuts the page if many do. */
    last = MIN(last, run && run->first <= most ? run->last : most);
    ranges_add(&page->covered, first, last);
    page->room -= MIN(last - first + 1, page->room);
    page->through = last;
    return page->room > 0;
}

static bool page_skip(page_t *page, span_row_t part)
{
    if (page->read->in_order)
        part.last = part.first;
    if (page->read->underway && part.job)
        VECTOR_PUSH(page->unended, part);
    page->through = part.last;
    return !page->read->in_order &&
           (++page->spans < SPANS_PER_PAGE || (!page->read->underway && !page->covered.count));
}

static bool page_scan(page_t *page, range_t range)
{
    job_t *job = page->job;
    span_t *span = span_from(job, range.first);
    bool more = true;

    range.last = MIN(range.last, job->row.total);
    while (more && range.first <= range.last) {
        uint32_t next_unended = span ? span->row.first : job->row.cursor;
        const range_t *withheld = ranges_from(&page->withheld, range.first);

        if (withheld && withheld->first <= range.first) {
            more = page_skip(
                page, (span_row_t){.job = job->row.id, .first = range.first, .last = range.first});
        } else if (range.first < next_unended) {
            next_unended = withheld ? MIN(next_unended, withheld->first) : next_unended;
            more = page_cover(page, range.first, MIN(range.last, next_unended - 1));
        } else if (span) {
            more = page_skip(page, span_part(span, range.first, range.last));
            span = RB_NEXT(span_tree, &job->spans, span);
        } else {
            more = page_skip(page, (span_row_t){.first = range.first, .last = range.last});
        }
        range.first = page->through + 1;
    }
    return more;
}

static const running_t *running_from(const worker_t *worker, const span_row_t *part)
{
    const running_t *lowest = NULL;

    for (size_t i = 0; i < worker->running.count; i++) {
        const running_t *running = &worker->running.at[i];

        if (running->job == part->job && running->attempt == part->attempt &&
            running->task >= part->first && running->task <= part->last &&
            (!lowest || running->task < lowest->task))
            lowest = running;
    }
    return lowest;
}

/* Describes the first tasks of `part` that are alike. */
static Pb__Underway *underway_describe(core_t *core, const span_row_t *part)
{
    Pb__Underway *underway = WIRE_NEW(outbox_arena(core), underway);
    const worker_t *worker = worker_find(core, part->worker);
    const running_t *running = span_is_leased(part) ? running_from(worker, part) : NULL;

    underway->first = part->first;
    underway->attempt = part->attempt;
    underway->raised_memory = part->raised_memory;
    if (running && running->task == part->first) {
        underway->count = 1;
        underway->worker = arena_string(outbox_arena(core), worker->row.name);
        underway->started_at = (uint64_t)running->started_at;
    } else {
        underway->count = running ? running->task - part->first : span_size(part);
        underway->waits_for = explain_span(core, part);
    }
    return underway;
}

static Pb__Underway *withheld_describe(const page_t *page, uint32_t task)
{
    Pb__Underway *underway = WIRE_NEW(outbox_arena(page->core), underway);

    underway->first = task;
    underway->count = 1;
    underway->attempt = held_of(page->job, task)->row.attempt;
    underway->waits_for = "has run, and its result is on its way to the manager";
    return underway;
}

static void underway_list(const page_t *page, Pb__Results *results)
{
    VECTOR(Pb__Underway *) list = {0};

    for (size_t i = 0; i < page->unended.count; i++) {
        for (span_row_t part = page->unended.at[i]; part.first <= part.last;) {
            VECTOR_PUSH(list, ranges_contain(&page->withheld, part.first)
                                  ? withheld_describe(page, part.first)
                                  : underway_describe(page->core, &part));
            part.first += list.at[list.count - 1]->count;
        }
    }
    results->n_underway = list.count;
    results->underway =
        arena_copy(outbox_arena(page->core), list.at, list.count * sizeof(Pb__Underway *));
    free(list.at);
}

outgoing_t *results_outgoing(core_t *core, reply_to_t to, job_t *job)
{
    outgoing_t *outgoing = outbox_outgoing(core, to, PB__MESSAGE__BODY_RESULTS);

    outgoing->message->results->job = WIRE_NEW(outbox_arena(core), job_info);
    job_info_fill(core, job, outgoing->message->results->job);
    outgoing->message->results->job->warning = explain_stall(core, job);
    return outgoing;
}

/* Where successes are left out, their rows need not be read. */
static ranges_t unsuccessful_among(const job_t *job, const ranges_t *covered)
{
    ranges_t tasks = {0};

    for (size_t i = 0; i < covered->count; i++) {
        const range_t *run;

        for (range_t rest = covered->at[i];
             rest.first <= rest.last && (run = unsuccessful_from(job, rest.first)) &&
             run->first <= rest.last;
             rest.first = run->last + 1)
            ranges_add(&tasks, MAX(run->first, rest.first), MIN(run->last, rest.last));
    }
    return tasks;
}

static void page_send(const page_t *page, reply_to_t to)
{
    outgoing_t *outgoing = results_outgoing(page->core, to, page->job);
    Pb__Results *results = outgoing->message->results;
    Pb__Ranges covered = ranges_view(&page->covered);

    results->covered = wire_copy(outbox_arena(page->core), &covered);
    results->through = page->through;
    underway_list(page, results);
    outgoing->skip_unrun = page->read->ran;
    outgoing->streams = page->streams;
    if (page->read->early) {
        results->manager_run = page->core->run;
        results->committed_batch = page->core->committed_serial;
        results->has_parents = page->job->has_parents;
    }
    if (page->covered.count == 0 || (page->read->early && !page->read->unsuccessful &&
                                     early_page(page->core, page->job, &page->covered, outgoing)))
        return;

    ranges_t few = {0};

    if (page->read->unsuccessful)
        few = unsuccessful_among(page->job, &page->covered);
    outbox_fill_ended(page->core, outgoing, page->job, FILL_RESULTS,
                      page->read->unsuccessful ? &few : &page->covered);
    free(few.at);
}

static page_t page_begin(core_t *core, job_t *job, const Pb__ReadResults *read)
{
    return (page_t){core, job, read, read->streams,
                    .room = read->unsuccessful ? SKIMMED_PER_PAGE : PAGE_TASKS};
}

static void page_fill(page_t *page, const ranges_t *wanted)
{
    bool more = true;

    for (size_t i = 0; more && i < wanted->count; i++)
        more = page_scan(page, wanted->at[i]);
    if (more)
        page->through = page->job->row.total;
}

static void page_free(page_t *page)
{
    free(page->withheld.at);
    free(page->covered.at);
    free(page->unended.at);
}

bool results_answer(core_t *core, reply_to_t to, job_t *job, const Pb__ReadResults *read,
                    bool even_if_empty)
{
    page_t page = page_begin(core, job, read);
    ranges_t wanted;

    ranges_from_wire(read->wanted, &wanted);
    if (job->options->temporary)
        page.streams &= ~(1U << PB__STREAM__FILES);
    page.withheld = held_withheld(core, job, read, page.streams, &wanted);
    page_fill(&page, &wanted);

    bool answer =
        even_if_empty || page.covered.count > 0 || (job->row.ended_at && !page.withheld.count);

    if (answer && !read->unsuccessful)
        lineage_note_shown(core, job, &page.covered, page.streams,
                           held_streams_asked(read, page.streams));
    if (answer)
        page_send(&page, to);
    page_free(&page);
    return answer;
}

void results_answer_worker(core_t *core, reply_to_t to, job_t *job, const Pb__ReadResults *read)
{
    page_t page = page_begin(core, job, read);
    ranges_t wanted;

    ranges_from_wire(read->wanted, &wanted);
    page_fill(&page, &wanted);
    page_send(&page, to);
    page_free(&page);
}
