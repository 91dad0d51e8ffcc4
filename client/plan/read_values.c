#include "client/plan/readers.h"
#include "common/base/text.h"

#include <stdio.h>
#include <stdlib.h>

typedef char number_text_t[32];

bool read_number(const json_t *value, const char *what, double *number, fault_t *fault)
{
    if (!value || json_is_null(value))
        return true;
    if (json_is_number(value) && json_number_value(value) >= 0 &&
        json_number_value(value) <= PLAN_VALUE_LIMIT) {
        *number = json_number_value(value);
        return true;
    }
    char *shown = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));

    fault_record(fault, FAULT_INPUT, "%s must be a number from 0 to %g%s, not %.60s", what,
                 PLAN_VALUE_LIMIT, json_is_string(value) ? " without quotes" : "", shown);
    free(shown);
    return false;
}

/* An id may be a number; 7 and "7" are the same task. */
static const char *name_of(const json_t *id, number_text_t room, fault_t *fault)
{
    if (json_is_number(id)) {
        snprintf(room, sizeof(number_text_t), "%.16g", json_number_value(id));
        return room;
    }
    if (!json_is_string(id))
        fault_record(fault, FAULT_INPUT, "a task's id is missing, or is not a string or a number");
    return json_string_value(id);
}

bool read_new_task(const json_t *id, json_t *indexes, plan_problem_t *problem, fault_t *fault)
{
    number_text_t room;
    const char *name = name_of(id, room, fault);

    if (!name)
        return false;
    if (json_object_get(indexes, name))
        return fault_set(fault, FAULT_INPUT, "there is already a task '%.200s'", name);
    json_object_set_new_nocheck(indexes, name, json_integer(problem->tasks.count));
    VECTOR_PUSH(problem->tasks, (plan_task_t){.name = arena_string(&problem->arena, name)});
    return true;
}

bool read_known_task(const json_t *id, json_t *indexes, uint32_t *task, fault_t *fault)
{
    number_text_t room;
    text_guess_t guess = {.typed = name_of(id, room, fault)};
    const char *name;

    if (!guess.typed)
        return false;

    json_t *index = json_object_get(indexes, guess.typed);

    *task = json_integer_value(index);
    if (index)
        return true;
    json_object_foreach (indexes, name, index)
        text_guess_offer(&guess, name);
    fault_record(fault, FAULT_INPUT, "there is no task '%.200s'", guess.typed);
    if (guess.best)
        fault_record(fault, FAULT_INPUT, "%s; did you mean '%.200s'?", fault->text, guess.best);
    return false;
}
