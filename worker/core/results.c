#include "worker/core/results.h"

#include "common/base/limits.h"

#include <stdlib.h>
#include <string.h>

/* How far back to look for a page of the same job, when results of several interleave. */
#define PAGE_SEARCH_LIMIT 8

/* Results of one job that travel together. Their `ended` are steady times. */
typedef struct result_page {
    TAILQ_ENTRY(result_page) link;
    uint64_t job;
    uint64_t sequence; /* of the Report that carried it */
    outcomes_builder_t outcomes;
} result_page_t;

typedef struct storing_result {
    TAILQ_ENTRY(storing_result) link;
    uint64_t job, exec_id;
    outcome_t outcome;
    arena_t arena;
} storing_result_t;

void worker_results_init(results_t *self)
{
    *self = (results_t){0};
    TAILQ_INIT(&self->storing);
    TAILQ_INIT(&self->unsent);
    TAILQ_INIT(&self->sent);
}

static size_t page_tasks(const result_page_t *page)
{
    return page->outcomes.tasks.count;
}

static void page_remove(result_page_list_t *list, result_page_t *page)
{
    TAILQ_REMOVE(list, page, link);
    outcomes_free(&page->outcomes);
    free(page);
}

static result_page_t *page_with_room(results_t *self, uint64_t job)
{
    result_page_t *page = TAILQ_LAST(&self->unsent, result_page_list);

    for (int tries = 0; page && tries < PAGE_SEARCH_LIMIT; tries++) {
        if (page->job == job && page_tasks(page) < PAGE_TASKS &&
            page->outcomes.data.count < PAGE_BYTES / 2)
            return page;
        page = TAILQ_PREV(page, result_page_list, link);
    }
    page = mem_zeroed(sizeof *page);
    page->job = job;
    TAILQ_INSERT_TAIL(&self->unsent, page, link);
    return page;
}

void worker_results_add(results_t *self, uint64_t job, const outcome_t *outcome)
{
    result_page_t *page = page_with_room(self, job);
    size_t bytes_before = page->outcomes.data.count;

    outcomes_add(&page->outcomes, outcome);
    self->unsent_count++;
    self->unsent_bytes += page->outcomes.data.count - bytes_before;
}

void worker_results_add_storing(results_t *self, uint64_t job, const outcome_t *outcome,
                                uint64_t exec_id)
{
    storing_result_t *result = mem_zeroed(sizeof *result);

    result->job = job;
    result->exec_id = exec_id;
    result->outcome = *outcome;
    for (size_t s = 0; s < STREAM_COUNT; s++) {
        stream_t *stream = &result->outcome.streams[s];
        if (stream->data)
            stream->data = arena_copy(&result->arena, stream->data, stream->size);
    }
    TAILQ_INSERT_TAIL(&self->storing, result, link);
    self->storing_count++;
}

static void storing_remove(results_t *self, storing_result_t *result)
{
    TAILQ_REMOVE(&self->storing, result, link);
    self->storing_count--;
    arena_clear(&result->arena);
    free(result);
}

static void outcome_lose_stored(outcome_t *outcome, const char *failure)
{
    for (size_t s = 0; s < STREAM_COUNT; s++)
        if (!outcome->streams[s].data)
            outcome->streams[s].size = 0;
    if (outcome->reason != PB__REASON__CANCELLED && outcome->reason != PB__REASON__EVICTED)
        outcome->reason = PB__REASON__HOST_FAULT;
    outcome->code = 0;
    outcome->streams[PB__STREAM__NOTE] =
        (stream_t){strnlen(failure, NOTE_LIMIT), (const uint8_t *)failure};
}

static void storing_end(results_t *self, storing_result_t *result, const char *failure)
{
    if (failure)
        outcome_lose_stored(&result->outcome, failure);
    worker_results_add(self, result->job, &result->outcome);
    storing_remove(self, result);
}

bool worker_results_stored(results_t *self, uint64_t exec_id, const char *failure)
{
    storing_result_t *result;

    TAILQ_FOREACH (result, &self->storing, link)
        if (result->exec_id == exec_id)
            break;
    if (!result)
        return false;
    storing_end(self, result, failure);
    return true;
}

static bool has_long_stream(const outcome_t *outcome)
{
    for (size_t s = 0; s < STREAM_COUNT; s++)
        if (outcome->streams[s].size > CANCELLED_OUTPUT_LIMIT)
            return true;
    return false;
}

void worker_results_cancel(results_t *self, const Pb__Cancel *cancel, exec_ids_t *exec_ids)
{
    storing_result_t *result, *next;

    TAILQ_FOREACH_SAFE (result, &self->storing, link, next) {
        if (result->job != cancel->job || result->outcome.task - cancel->first >= cancel->count ||
            !has_long_stream(&result->outcome))
            continue;
        result->outcome.reason = PB__REASON__CANCELLED;
        VECTOR_PUSH(*exec_ids, result->exec_id);
        storing_end(self, result, "its output was still on its way, and is dropped");
    }
}

static Pb__Outcomes *page_export(const result_page_t *page, int64_t now, arena_t *arena)
{
    Pb__Outcomes view = outcomes_view(&page->outcomes, page->job);
    uint64_t *ago = arena_alloc(arena, view.n_ended * sizeof *ago);

    for (size_t i = 0; i < view.n_ended; i++)
        ago[i] = (uint64_t)MAX(now - (int64_t)view.ended[i], 0);
    view.ended = ago;
    return arena_copy(arena, &view, sizeof view);
}

void worker_results_send(results_t *self, Pb__Report *report, uint64_t sequence, int64_t now,
                         arena_t *arena)
{
    VECTOR(Pb__Outcomes *) pages = {0};
    size_t tasks = 0, bytes = 0;
    result_page_t *page;

    while ((page = TAILQ_FIRST(&self->unsent)) && tasks + page_tasks(page) <= PAGE_TASKS &&
           bytes + page->outcomes.data.count <= PAGE_BYTES) {
        tasks += page_tasks(page);
        bytes += page->outcomes.data.count;
        page->sequence = sequence;
        TAILQ_REMOVE(&self->unsent, page, link);
        TAILQ_INSERT_TAIL(&self->sent, page, link);
        VECTOR_PUSH(pages, page_export(page, now, arena));
    }
    self->unsent_count -= tasks;
    self->unsent_bytes -= bytes;
    self->sent_count += tasks;
    self->reports_in_flight += tasks > 0;
    report->n_outcomes = pages.count;
    report->outcomes = arena_copy(arena, pages.at, pages.count * sizeof(Pb__Outcomes *));
    free(pages.at);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it does not see TAILQ_REMOVE change the head
static void results_recount(results_t *self)
{
    const result_page_t *page;
    uint64_t sequence = 0;

    self->unsent_count = self->unsent_bytes = self->sent_count = self->reports_in_flight = 0;
    TAILQ_FOREACH (page, &self->unsent, link) {
        self->unsent_count += page_tasks(page);
        self->unsent_bytes += page->outcomes.data.count;
    }
    TAILQ_FOREACH (page, &self->sent, link) {
        self->sent_count += page_tasks(page);
        self->reports_in_flight += page->sequence != sequence;
        sequence = page->sequence;
    }
}
// NOLINTEND(clang-analyzer-unix.Malloc)

void worker_results_acknowledge(results_t *self, uint64_t sequence)
{
    result_page_t *page, *next;

    TAILQ_FOREACH_SAFE (page, &self->sent, link, next) {
        if (page->sequence > sequence)
            break;
        self->sent_count -= page_tasks(page);
        self->reports_in_flight -= !next || next->sequence != page->sequence;
        page_remove(&self->sent, page);
    }
}

void worker_results_unsend(results_t *self)
{
    TAILQ_CONCAT(&self->sent, &self->unsent, link);
    TAILQ_CONCAT(&self->unsent, &self->sent, link);
    results_recount(self);
}

static void pages_list(const result_page_list_t *pages, holdings_t *list)
{
    const result_page_t *page;

    TAILQ_FOREACH (page, pages, link)
        for (size_t i = 0; i < page_tasks(page); i++)
            holdings_add(list, page->job, page->outcomes.tasks.at[i], 1,
                         page->outcomes.attempts.at[i]);
}

void worker_results_list(const results_t *self, holdings_t *list)
{
    const storing_result_t *result;

    pages_list(&self->sent, list);
    pages_list(&self->unsent, list);
    TAILQ_FOREACH (result, &self->storing, link)
        holdings_add(list, result->job, result->outcome.task, 1, result->outcome.attempt);
}

static void page_filter(result_page_t *page, const holdings_t *unwanted)
{
    Pb__Outcomes view = outcomes_view(&page->outcomes, page->job);
    outcomes_reader_t reader = {.from = &view};
    outcomes_builder_t kept = {0};

    for (outcome_t outcome; outcomes_next(&reader, &outcome);)
        if (!holdings_contain(unwanted, page->job, outcome.task, outcome.attempt))
            outcomes_add(&kept, &outcome);
    outcomes_free(&page->outcomes);
    page->outcomes = kept;
}

static void pages_forget(result_page_list_t *pages, uint64_t job, const holdings_t *only)
{
    result_page_t *page, *next;

    TAILQ_FOREACH_SAFE (page, pages, link, next) {
        if (job && page->job != job)
            continue;
        if (only)
            page_filter(page, only);
        if (!only || page_tasks(page) == 0)
            page_remove(pages, page);
    }
}

void worker_results_forget(results_t *self, uint64_t job, const holdings_t *only,
                           exec_ids_t *exec_ids)
{
    storing_result_t *result, *next;

    pages_forget(&self->sent, job, only);
    pages_forget(&self->unsent, job, only);
    results_recount(self);
    TAILQ_FOREACH_SAFE (result, &self->storing, link, next) {
        const outcome_t *outcome = &result->outcome;
        if ((job && result->job != job) ||
            (only && !holdings_contain(only, result->job, outcome->task, outcome->attempt)))
            continue;
        VECTOR_PUSH(*exec_ids, result->exec_id);
        storing_remove(self, result);
    }
}
