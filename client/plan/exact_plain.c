/* Branch and bound where it makes no difference which processor runs a task. Tasks are added in the
 * order of their starts, each on the processor that is free first. What can still happen then
 * depends only on the set of tasks added, the latest start, and the ends of those that are running,
 * so a state is dropped if one as good in all three has been searched. */
#include "client/plan/algorithms.h"

#define MEMO_BUCKETS (1 << 18)
#define MEMO_WORDS_LIMIT (8 << 20)
#define EFFORT_OF_STATE 60

typedef struct {
    double end;
    uint32_t task, processor;
} slot_t;

/* In the memo: this, the bits of its tasks, and a slot for each that is running. */
typedef struct {
    uint32_t next, running;
    double now;
} state_t;

typedef struct {
    uint32_t task;
    double start;
} branch_t;

typedef struct {
    search_t *search;
    const graph_t *graph;
    memo_t *memo;
    schedule_t schedule;
    const double *tails;
    uint32_t *by_tail, *waiting;
    uint64_t *added;
    size_t words;
    uint32_t slot_count;
    slot_t *slots; /* by end */
    VECTOR(branch_t) branches;
} plain_t;

static uint32_t *bucket_of(const plain_t *self)
{
    uint64_t hash = 0;

    for (size_t word = 0; word < self->words; word++) {
        hash = (hash ^ self->added[word]) * UINT64_C(0x9E3779B97F4A7C15);
        hash ^= hash >> 32;
    }
    return &self->memo->buckets[(hash * UINT64_C(0xD6E8FEB86659FD93) >> 32) % MEMO_BUCKETS];
}

static bool was_searched(const plain_t *self, double now)
{
    state_t state;

    for (uint32_t at = *bucket_of(self); at; at = state.next) {
        const uint64_t *words = self->memo->words.at + at;

        memcpy(&state, words, sizeof state);
        words += sizeof state / sizeof *words;
        self->search->effort += 4;

        bool is_as_good =
            state.now <= now && memcmp(words, self->added, self->words * sizeof *words) == 0;

        for (uint32_t i = 0; is_as_good && i < state.running; i++) {
            slot_t slot;

            memcpy(&slot, words + self->words + i * (sizeof slot / sizeof *words), sizeof slot);
            is_as_good = slot.end <= MAX(now, self->schedule.end[slot.task]);
        }
        if (is_as_good)
            return true;
    }
    return false;
}

static void memo_append(memo_t *memo, const void *bytes, size_t size)
{
    VECTOR_RESERVE(memo->words, size / sizeof(uint64_t));
    memcpy(memo->words.at + memo->words.count, bytes, size);
    memo->words.count += size / sizeof(uint64_t);
}

static void remember(plain_t *self, double now)
{
    uint32_t *bucket = bucket_of(self), idle = 0;

    if (self->memo->words.count > MEMO_WORDS_LIMIT)
        return;
    while (idle < self->slot_count && self->slots[idle].end <= now)
        idle++;

    state_t state = {*bucket, self->slot_count - idle, now};

    *bucket = self->memo->words.count;
    memo_append(self->memo, &state, sizeof state);
    memo_append(self->memo, self->added, self->words * sizeof *self->added);
    memo_append(self->memo, self->slots + idle, state.running * sizeof *self->slots);
}

/* Whether, at each deadline, the processors have had time for the work that is due. */
static bool work_fits(const plain_t *self, double now)
{
    const deadline_t *deadline = self->search->bounds.deadlines[self->schedule.direction];
    double target = search_target(self->search), due = 0, previous = 0, free_since = 0;
    uint32_t free_count = 0;
    int running = 0;

    for (size_t left = 2 * (size_t)self->graph->tasks; left--; deadline++) {
        if (bits_have(self->added, deadline->task))
            continue;

        double time = target - deadline->before_end;

        due += running * (time - previous);
        previous = time;
        running += deadline->change;
        for (; free_count < self->slot_count && MAX(now, self->slots[free_count].end) <= time;
             free_count++)
            free_since += MAX(now, self->slots[free_count].end);
        if (!free_count || due > free_count * time - free_since + target * TOLERANCE / 4)
            return false;
    }
    return true;
}

/* Pushes the tasks that may come next, by start and then by urgency. One that would start after
 * another could have ended is left out: the other can go first and harm nothing. */
static void push_branches(plain_t *self, double now)
{
    size_t first = self->branches.count;
    double free_at = MAX(now, self->slots[0].end), first_end = INFINITY;
    uint32_t quickest = NONE;

    for (uint32_t i = 0; i < self->graph->tasks; i++) {
        branch_t branch = {self->by_tail[i], free_at};

        if (self->waiting[branch.task])
            continue;
        EACH_PARENT (arc, self->graph, self->schedule.direction, branch.task)
            branch.start = MAX(branch.start, self->schedule.end[arc->task]);
        if (branch.start + self->tails[branch.task] > search_target(self->search)) {
            self->branches.count = first;
            return;
        }
        if (branch.start + self->graph->least_time[branch.task] < first_end) {
            first_end = branch.start + self->graph->least_time[branch.task];
            quickest = branch.task;
        }
        VECTOR_RESERVE(self->branches, 1);

        size_t at = self->branches.count++;

        for (; at > first && self->branches.at[at - 1].start > branch.start; at--)
            self->branches.at[at] = self->branches.at[at - 1];
        self->branches.at[at] = branch;
    }
    while (self->branches.count > first &&
           self->branches.at[self->branches.count - 1].start >= first_end &&
           self->branches.at[self->branches.count - 1].task != quickest)
        self->branches.count--;
}

static void mark(plain_t *self, uint32_t task, int change)
{
    bits_flip(self->added, task);
    self->waiting[task] += change;
    EACH_CHILD (arc, self->graph, self->schedule.direction, task)
        self->waiting[arc->task] -= change;
}

/* Returns whether everything from this state was searched. */
static bool explore(plain_t *self, uint32_t depth, double now) // NOLINT(misc-no-recursion)
{
    schedule_t *schedule = &self->schedule;
    slot_t *slots = self->slots, freed = slots[0];
    size_t first = self->branches.count;
    bool is_whole = true;

    self->search->effort += EFFORT_OF_STATE + 2 * self->graph->tasks;
    if (depth == self->graph->tasks) {
        schedule->length = slots[self->slot_count - 1].end;
        search_offer(self->search, schedule);
        return true;
    }
    if (!search_goes_on(self->search))
        return false;
    if (slots[self->slot_count - 1].end > search_target(self->search) || !work_fits(self, now) ||
        was_searched(self, now))
        return true;
    push_branches(self, now);
    for (size_t i = first; is_whole && i < self->branches.count; i++) {
        branch_t branch = self->branches.at[i];
        uint32_t task = branch.task, at = 0;
        double end = branch.start + self->graph->least_time[task];

        schedule->order[depth] = task;
        schedule->processor[task] = freed.processor;
        schedule->start[task] = branch.start;
        schedule->end[task] = end;
        for (; at + 1 < self->slot_count && slots[at + 1].end < end; at++)
            slots[at] = slots[at + 1];
        slots[at] = (slot_t){end, task, freed.processor};
        mark(self, task, 1);
        is_whole = explore(self, depth + 1, branch.start);
        mark(self, task, -1);
        memmove(slots + 1, slots, at * sizeof *slots);
        slots[0] = freed;
    }
    self->branches.count = first;
    if (is_whole)
        remember(self, now);
    return is_whole;
}

void exact_plain(search_t *search, direction_t direction, memo_t *memo)
{
    const graph_t *graph = search->graph;
    plain_t self = {.search = search,
                    .graph = graph,
                    .memo = memo,
                    .schedule = schedule_new(graph),
                    .tails = search->bounds.tails[direction],
                    .by_tail = indexes_by_falling(search->bounds.tails[direction], graph->tasks),
                    .waiting = NEW_ARRAY(uint32_t, graph->tasks),
                    .added = NEW_ARRAY(uint64_t, graph->tasks / 64),
                    .words = (graph->tasks + 63) / 64,
                    .slot_count = MIN(graph->processors, graph->tasks),
                    .slots = NEW_ARRAY(slot_t, graph->processors)};

    if (!memo->buckets) {
        memo->buckets = NEW_ARRAY(uint32_t, MEMO_BUCKETS);
        VECTOR_PUSH(memo->words, 0); /* so that no state is at 0 */
    }
    self.schedule.direction = direction;
    for (uint32_t task = 0; task < graph->tasks; task++)
        self.waiting[task] = graph_degree(graph, direction, task);
    for (uint32_t i = 0; i < self.slot_count; i++)
        self.slots[i].processor = i;
    if (explore(&self, 0, 0))
        search_note_proof(search);
    schedule_clear(&self.schedule);
    free(self.by_tail);
    free(self.waiting);
    free(self.added);
    free(self.slots);
    free(self.branches.at);
}
