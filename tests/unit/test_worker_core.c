#include "common/base/limits.h"
#include "tests/unit/unit.h"
#include "worker/core/core.h"

#include <string.h>

#define DATABASE 77
#define COMMANDS 1
#define FUNCTIONS 2

/* The manager's side, played by hand. */
static arena_t arena;
static worker_core_t *core;
static int64_t now = SECOND;
static uint32_t session;
static uint64_t sequence, reported, task_time, database = DATABASE;

static void *message_make(Pb__Message **message, Pb__Message__BodyCase kind)
{
    *message = WIRE_NEW(&arena, message);
    (*message)->session = session;
    (*message)->sequence = ++sequence;
    (*message)->database = database;
    return wire_set_body(&arena, *message, kind);
}

static void tell(Pb__Message__BodyCase kind)
{
    Pb__Message *message;

    message_make(&message, kind);
    worker_core_on_message(core, message, now);
}

static Pb__Holding *holding(uint64_t job, uint32_t first, uint32_t count)
{
    Pb__Holding *tasks = WIRE_NEW(&arena, holding);

    tasks->job = job;
    tasks->first = first;
    tasks->count = count;
    tasks->attempt = 1;
    return tasks;
}

static Pb__Message *assign_make(uint64_t job, uint32_t first, uint32_t count)
{
    Pb__Message *message;
    Pb__Assign *assign = message_make(&message, PB__MESSAGE__BODY_ASSIGN);

    assign->tasks = holding(job, first, count);
    assign->spec = WIRE_NEW(&arena, job_spec);
    assign->spec->function = job == FUNCTIONS;
    assign->task_time = task_time = job == FUNCTIONS ? 100 : 10 * MILLISECOND;
    assign->patience = SECOND;
    return message;
}

static void assign(uint64_t job, uint32_t first, uint32_t count)
{
    worker_core_on_message(core, assign_make(job, first, count), now);
}

static void acknowledge(void)
{
    Pb__Message *message;

    ((Pb__Ack *)message_make(&message, PB__MESSAGE__BODY_ACK))->sequence = reported;
    worker_core_on_message(core, message, now);
}

static void cancel(uint64_t job, uint32_t first, uint32_t count)
{
    Pb__Message *message;
    Pb__Cancel *body = message_make(&message, PB__MESSAGE__BODY_CANCEL);

    body->job = job;
    body->first = first;
    body->count = count;
    worker_core_on_message(core, message, now);
}

static void welcome(Pb__Holding *stale)
{
    Pb__Message *message;
    Pb__Welcome *body = message_make(&message, PB__MESSAGE__BODY_WELCOME);

    body->heartbeat = 5 * SECOND;
    body->stale = &stale;
    body->n_stale = stale != NULL;
    worker_core_on_message(core, message, now);
}

static void end_with(uint32_t slot, Pb__Reason reason, uint64_t stored_ticket)
{
    outcome_t outcome = {.reason = reason, .ended = (uint64_t)now, .duration = task_time};

    outcome.streams[PB__STREAM__STDOUT].size = stored_ticket ? MIB : 0;
    worker_core_on_ended(core, slot, &outcome, stored_ticket);
}

static void end(uint32_t slot)
{
    end_with(slot, PB__REASON__SUCCEEDED, 0);
}

static char *spaced(const char *text, const char *word)
{
    return arena_format(&arena, "%s%s%s", text, *text ? " " : "", word);
}

static const char *actions(void)
{
    static const char *const NAMES[] = {"start",   "stop",    "kill", "suspend", "resume",
                                        "restart", "discard", "hold", "forget"};
    const char *text = "";

    for (worker_action_t action; worker_core_next_action(core, now, &action);) {
        const worker_batch_t *batch = &action.batch;
        text = spaced(text, NAMES[action.kind]);
        if (action.kind <= WORKER_KILL)
            text = arena_format(&arena, "%s@%u", text, action.slot);
        if (action.kind == WORKER_START)
            text = arena_format(&arena, "%s:%u+%u", text, batch->first, batch->count);
    }
    return text;
}

static const char *holdings_text(const char *text, const char *label, Pb__Holding **list,
                                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        text =
            spaced(text, arena_format(&arena, "%s:%u+%u", label, list[i]->first, list[i]->count));
    return text;
}

static const char *report_text(const char *text, const Pb__Report *report)
{
    text = spaced(text, report->leaving ? "farewell" : "report");
    for (size_t i = 0; i < report->n_outcomes; i++) {
        outcomes_reader_t reader = {.from = report->outcomes[i]};
        ck_assert(outcomes_valid(reader.from));
        for (outcome_t outcome; outcomes_next(&reader, &outcome);)
            text = spaced(text, arena_format(&arena, "%u=%s", outcome.task,
                                             pb__reason__descriptor.values[outcome.reason].name));
    }
    text = holdings_text(text, "back", report->returned, report->n_returned);
    for (size_t i = 0; i < report->n_running; i++)
        text = spaced(text, arena_format(&arena, "run:%u", report->running[i]->task));
    return report->dying ? spaced(text, "dying") : text;
}

static const char *messages(void)
{
    const char *text = "";

    for (Pb__Message *message; (message = worker_core_next_message(core, now, &arena));) {
        if (message->body_case == PB__MESSAGE__BODY_HELLO) {
            ck_assert_uint_gt(message->session, session);
            session = message->session;
            sequence = reported = 0;
            text = holdings_text(spaced(text, "hello"), "held", message->hello->held,
                                 message->hello->n_held);
        } else {
            text = report_text(text, message->report);
        }
        ck_assert_uint_eq(message->sequence, ++reported);
    }
    ck_assert_int_gt(worker_core_deadline(core), now);
    return text;
}

#define EXPECT(actions_text, messages_text)                                                        \
    do {                                                                                           \
        ck_assert_str_eq(actions(), actions_text);                                                 \
        ck_assert_str_eq(messages(), messages_text);                                               \
    } while (0)

static void begin(uint32_t slots)
{
    core = worker_core_new("w", slots, 5);
    EXPECT("", "");
    worker_core_on_link(core, true);
    EXPECT("", "hello");
    welcome(NULL);
    EXPECT("", "report");
}

START_TEST(results_linger_only_while_there_is_plenty_to_do)
{
    begin(1);
    assign(COMMANDS, 1, 7);
    EXPECT("start@0:1+1", "");
    end(0);
    EXPECT("start@0:2+1", "");
    now = worker_core_deadline(core);
    ck_assert_int_lt(now, SECOND + 50 * MILLISECOND);
    EXPECT("", "report 1=SUCCEEDED run:2");
    for (int task = 3; task <= 7; task++) { /* the queue runs low, but more may be on its way */
        end(0);
        EXPECT(arena_format(&arena, "start@0:%d+1", task), "");
    }
    acknowledge();
    EXPECT("", "report 2=SUCCEEDED 3=SUCCEEDED 4=SUCCEEDED 5=SUCCEEDED 6=SUCCEEDED run:7");
    end(0);
    EXPECT("", "report 7=SUCCEEDED");
    ck_assert_int_eq(worker_core_deadline(core), now + 5 * SECOND);
}
END_TEST

START_TEST(a_repeat_is_dropped_and_a_gap_opens_a_new_session)
{
    begin(1);
    Pb__Message *first = assign_make(COMMANDS, 1, 2);
    worker_core_on_message(core, first, now);
    worker_core_on_message(core, first, now);
    EXPECT("start@0:1+1", "");
    Pb__Message *late = assign_make(COMMANDS, 3, 1);
    assign(COMMANDS, 4, 1);
    EXPECT("", "hello held:1+2");
    worker_core_on_message(core, late, now);
    now += 900 * MILLISECOND;
    EXPECT("", "");
    end(0);
    EXPECT("start@0:2+1", "");
    now = worker_core_deadline(core);
    EXPECT("", "hello held:1+2");
    welcome(NULL);
    EXPECT("", "report 1=SUCCEEDED run:2");
}
END_TEST

START_TEST(results_are_kept_until_acknowledged)
{
    begin(2);
    assign(COMMANDS, 1, 2);
    EXPECT("start@0:1+1 start@1:2+1", "");
    end(0);
    EXPECT("", "report 1=SUCCEEDED run:2");
    acknowledge();
    end(1);
    EXPECT("", "report 2=SUCCEEDED");
    tell(PB__MESSAGE__BODY_RESYNC);
    EXPECT("", "hello held:2+1");
    welcome(NULL);
    EXPECT("forget", "report 2=SUCCEEDED");
    acknowledge();
    ck_assert_uint_eq(worker_core_status(core).unacknowledged, 0);
}
END_TEST

START_TEST(stale_attempts_are_killed_and_never_reported)
{
    begin(1);
    assign(COMMANDS, 1, 5);
    EXPECT("start@0:1+1", "");
    worker_core_on_link(core, false);
    for (int i = 0; i < 2; i++) {
        end(0);
        actions();
    }
    worker_core_on_link(core, true);
    EXPECT("", "hello held:1+5");
    welcome(holding(COMMANDS, 2, 3));
    EXPECT("kill@0", "report 1=SUCCEEDED dying");
    end_with(0, PB__REASON__CANCELLED, 9);
    now += 100 * MILLISECOND;
    EXPECT("discard start@0:5+1", "report run:5");
}
END_TEST

START_TEST(another_database_makes_everything_stale)
{
    begin(1);
    assign(COMMANDS, 1, 3);
    actions();
    end(0);
    actions();
    worker_core_on_link(core, true);
    EXPECT("", "hello held:1+3");
    database++;
    welcome(NULL);
    assign(COMMANDS, 2, 1);
    EXPECT("kill@0", "report dying");
    end(0);
    now += 100 * MILLISECOND;
    EXPECT("forget start@0:2+1", "report run:2");
}
END_TEST

START_TEST(waiting_tasks_go_back_on_request_or_after_their_patience)
{
    begin(1);
    assign(COMMANDS, 1, 10);
    actions();
    cancel(COMMANDS, 4, 2);
    EXPECT("", "report back:4+2 run:1");
    tell(PB__MESSAGE__BODY_RETRACT);
    EXPECT("", "report back:2+2 back:6+5 run:1");
    assign(COMMANDS, 11, 1000000);
    ck_assert_int_eq(worker_core_deadline(core), now + SECOND);
    now += SECOND;
    EXPECT("", "report back:11+1000000 run:1");
    cancel(COMMANDS, 1, 1);
    EXPECT("stop@0", "");
    end_with(0, PB__REASON__CANCELLED, 0);
    EXPECT("", "report 1=CANCELLED");
}
END_TEST

START_TEST(a_dropped_job_is_forgotten_when_its_last_process_is_gone)
{
    Pb__Message *drop;

    begin(2);
    assign(COMMANDS, 1, 4);
    actions();
    end_with(0, PB__REASON__SUCCEEDED, 9);
    ((Pb__Drop *)message_make(&drop, PB__MESSAGE__BODY_DROP))->job = COMMANDS;
    worker_core_on_message(core, drop, now);
    EXPECT("discard stop@1", "");
    end(1);
    now += SECOND;
    EXPECT("forget", "report");
}
END_TEST

START_TEST(a_result_waits_for_its_stored_streams)
{
    begin(2);
    assign(COMMANDS, 1, 2);
    actions();
    end_with(0, PB__REASON__SUCCEEDED, 8);
    end_with(1, PB__REASON__SUCCEEDED, 9);
    worker_core_on_link(core, true);
    EXPECT("", "hello held:1+2");
    welcome(NULL);
    EXPECT("forget", "report");
    worker_core_on_stored(core, 9, NULL, now);
    EXPECT("", "report 2=SUCCEEDED");
    worker_core_on_stored(core, 8, "the disk broke", now);
    EXPECT("", "report 1=HOST_FAULT");
}
END_TEST

START_TEST(leaving_evicts_and_then_says_farewell)
{
    begin(1);
    assign(COMMANDS, 1, 2);
    actions();
    tell(PB__MESSAGE__BODY_STOP);
    assign(COMMANDS, 3, 1);
    EXPECT("stop@0", "report back:2+2 run:1");
    end_with(0, PB__REASON__CANCELLED, 9);
    EXPECT("", "");
    worker_core_on_stored(core, 9, "the disk broke", now);
    EXPECT("", "farewell 1=EVICTED");
    ck_assert(!worker_core_status(core).left);
    acknowledge();
    ck_assert(worker_core_status(core).left);
}
END_TEST

START_TEST(a_new_spec_is_for_later_tasks_and_a_cancel_reaches_both)
{
    worker_action_t action;

    begin(2);
    assign(COMMANDS, 1, 1);
    actions();

    Pb__Message *revised = assign_make(COMMANDS, 2, 1);

    revised->assign->spec->timeout = HOUR;
    worker_core_on_message(core, revised, now);
    ck_assert(worker_core_next_action(core, now, &action));
    ck_assert_uint_eq(action.batch.job->spec->timeout, HOUR);
    cancel(COMMANDS, 1, 2);
    ck_assert_str_eq(actions(), "stop@0 stop@1");
    end_with(0, PB__REASON__CANCELLED, 0);
    ck_assert_str_eq(actions(), "forget");
}
END_TEST

START_TEST(a_paused_worker_takes_nothing_new)
{
    begin(1);
    assign(COMMANDS, 1, 2);
    actions();
    worker_core_pause(core, "its owner is at work");
    worker_core_suspend(core, true);
    EXPECT("suspend", "report back:2+1 run:1");
    worker_core_evict(core);
    EXPECT("stop@0", "");
    end_with(0, PB__REASON__CANCELLED, 0);
    assign(COMMANDS, 3, 1);
    EXPECT("", "report 1=EVICTED back:3+1");
    worker_core_suspend(core, false);
    worker_core_pause(core, NULL);
    assign(COMMANDS, 3, 1);
    EXPECT("resume start@0:3+1", "report run:3");
}
END_TEST

START_TEST(functions_behind_a_slow_one_move_to_another_slot)
{
    begin(2);
    assign(FUNCTIONS, 1, 6);
    EXPECT("start@0:1+3 start@1:4+3", "");
    worker_core_on_unstarted(core, 0, 1, 2, now);
    EXPECT("start@1:2+2", "");
    cancel(FUNCTIONS, 5, 1);
    EXPECT("", "");
    end(1);
    EXPECT("stop@1", "");
    end(1); /* before the stop reached it, which then hits an innocent task */
    worker_core_on_unstarted(core, 1, 1, 2, now);
    end_with(1, PB__REASON__CANCELLED, 0);
    EXPECT("start@1:2+2", "report 4=SUCCEEDED 5=SUCCEEDED 6=EVICTED run:1 run:2");
}
END_TEST

START_TEST(batches_carry_their_own_items_and_a_blob_goes_alone)
{
    uint8_t data[3 + 32 + 4] = "abc";
    Pb__Items items = PB__ITEMS__INIT;
    worker_action_t action;

    begin(1);
    memset(data + 35, 'z', 4);
    items.sizes = (uint32_t[]){1, 2, 32, 4};
    items.n_sizes = 4;
    items.data = (ProtobufCBinaryData){sizeof data, data};
    items.in_blob = (uint32_t[]){2};
    items.n_in_blob = 1;
    Pb__Message *message = assign_make(FUNCTIONS, 1, 4);
    message->assign->items = &items;
    worker_core_on_message(core, message, now);
    ck_assert(worker_core_next_action(core, now, &action));
    ck_assert(action.batch.count == 2 && !action.batch.in_blob);
    ck_assert_mem_eq(action.batch.data, "abc", 3);
    ck_assert(worker_core_next_action(core, now, &action));
    ck_assert(action.batch.count == 1 && action.batch.in_blob);
    ck_assert(worker_core_next_action(core, now, &action));
    ck_assert(action.batch.first == 4 && action.batch.sizes[0] == 4);
    ck_assert_mem_eq(action.batch.data, "zzzz", 4);
    worker_core_destroy(&core);
}
END_TEST

START_TEST(extra_slots_start_at_once_and_never_count)
{
    begin(1);
    assign(COMMANDS, 1, 2);
    EXPECT("start@0:1+1", "");
    Pb__Message *message = assign_make(FUNCTIONS, 5, 2);
    message->assign->extra_slot = true;
    worker_core_on_message(core, message, now);
    EXPECT("start@1:5+1 start@2:6+1", "");
    end(1);
    EXPECT("", "report 5=SUCCEEDED run:1 run:6");
    end(0);
    EXPECT("start@0:2+1", "");
}
END_TEST

START_TEST(tasks_that_run_together_never_share_a_slot)
{
    begin(3);
    assign(COMMANDS, 1, 1);
    actions();
    Pb__Message *message = assign_make(FUNCTIONS, 1, 4);
    message->assign->together = 4;
    worker_core_on_message(core, message, now);
    EXPECT("start@1:1+1 start@2:2+1", "");
}
END_TEST

START_TEST(a_task_of_several_cpus_keeps_slots_empty)
{
    begin(3);
    Pb__Message *wide = assign_make(3, 1, 1);
    wide->assign->needs = WIRE_NEW(&arena, needs);
    wide->assign->needs->cpus = 2;
    worker_core_on_message(core, wide, now);
    assign(COMMANDS, 7, 3);
    EXPECT("start@0:1+1 start@1:7+1", "");
    end(0);
    ck_assert_str_eq(actions(), "start@0:8+1 start@2:9+1");
}
END_TEST

START_TEST(a_card_is_not_reused_while_a_dropped_task_dies_on_it)
{
    Pb__Message *message;

    begin(2);
    for (uint64_t job = 3; job <= 4; job++) {
        message = assign_make(job, (uint32_t)job, 1);
        message->assign->gpus = 1;
        worker_core_on_message(core, message, now);
        ck_assert_str_eq(actions(), job == 3 ? "start@0:3+1" : "stop@0");
        ((Pb__Drop *)message_make(&message, PB__MESSAGE__BODY_DROP))->job = 3;
        worker_core_on_message(core, message, now);
    }
    end_with(0, PB__REASON__CANCELLED, 0);
    ck_assert_str_eq(actions(), "forget start@0:4+1");
}
END_TEST

START_TEST(many_results_go_in_pages)
{
    size_t total = 0;

    begin(1);
    worker_core_on_message(core, assign_make(COMMANDS, 1, 3 * PAGE_TASKS), now);
    for (worker_action_t action; worker_core_next_action(core, now, &action);)
        end(0);
    for (Pb__Message *message; (message = worker_core_next_message(core, now, &arena));) {
        ck_assert_uint_eq(message->report->n_outcomes, 1);
        ck_assert_uint_le(message->report->outcomes[0]->n_tasks, PAGE_TASKS);
        total += message->report->outcomes[0]->n_tasks;
    }
    ck_assert_uint_eq(total, 3 * PAGE_TASKS);
}
END_TEST

UNIT_MAIN("worker_core", extra_slots_start_at_once_and_never_count,
          tasks_that_run_together_never_share_a_slot, a_task_of_several_cpus_keeps_slots_empty,
          a_card_is_not_reused_while_a_dropped_task_dies_on_it,
          results_linger_only_while_there_is_plenty_to_do,
          a_repeat_is_dropped_and_a_gap_opens_a_new_session, results_are_kept_until_acknowledged,
          stale_attempts_are_killed_and_never_reported, another_database_makes_everything_stale,
          waiting_tasks_go_back_on_request_or_after_their_patience,
          a_dropped_job_is_forgotten_when_its_last_process_is_gone,
          a_result_waits_for_its_stored_streams, leaving_evicts_and_then_says_farewell,
          a_new_spec_is_for_later_tasks_and_a_cancel_reaches_both,
          a_paused_worker_takes_nothing_new, functions_behind_a_slow_one_move_to_another_slot,
          batches_carry_their_own_items_and_a_blob_goes_alone, many_results_go_in_pages)
