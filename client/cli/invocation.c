#include "client/cli/invocation.h"

#include "client/cli/help.h"
#include "common/base/limits.h"
#include "common/base/lines.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <fnmatch.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const flag_t PROFILE_FLAG = {
    .name = "profile",
    .value_name = "NAME|FILE",
    .help = "the cluster to use, in place of $JM_PROFILE or your default; 'local' is your "
            "personal one",
};
static const flag_t HELP_FLAG = {.name = "help", .help = "show this help"};

const flag_t *command_flag(const command_t *command, size_t index, bool *is_job_option)
{
    *is_job_option = false;
    for (const flag_t *flag = command->flags; flag && flag->name; flag++)
        if (index-- == 0)
            return flag;
    if (!command->has_no_profile && index-- == 0)
        return &PROFILE_FLAG;
    if (index-- == 0)
        return &HELP_FLAG;
    *is_job_option = true;
    for (size_t i = 0; command->revises_job && jm_option(i); i++)
        if (jm_option_may_change(jm_option(i)->name) && index-- == 0)
            return jm_option(i);
    return command->makes_job ? jm_option(index) : NULL;
}

given_flag_t command_find_flag(const command_t *command, const char *name)
{
    given_flag_t given = {0};

    for (size_t i = 0; (given.flag = command_flag(command, i, &given.is_job_option)); i++)
        if (strcmp(given.flag->name, name) == 0)
            break;
    return given;
}

static const char *dashes(const invocation_t *invocation)
{
    return invocation->command->is_program ? "-" : "--";
}

void invocation_refuse(const invocation_t *invocation, const char *format, ...)
{
    const command_t *command = invocation->command;
    va_list values;

    va_start(values, format);
    char *text = mem_vformat(format, values);
    va_end(values);
    console_say("%s", text);
    free(text);
    console_set_context(NULL);
    console_fail(JM_INVALID, "see '%s%s %shelp'", command->is_program ? "" : "jm ", command->name,
                 dashes(invocation));
}

/* Options of GNU parallel and xargs, and what does their work here. */
static const char *const COUNTERPARTS[][2] = {
    {"@(-[jP]*|--jobs|--max-procs)", "write --max-workers N"},
    {"@(-k|--keep-order)", "output is always in task order"},
    {"@(-a|--arg-file)", "write :::: FILE after the command"},
    {"@(-C|--colsep|--csv|--header)", "write --table FILE"},
    {"--@(link|xapply)", "write :::+ before the second list"},
    {"--halt*", "write --max-fails N"},
    {"@(-I*|--replace)", "the item is always {}"},
};

static const char *counterpart_find(const invocation_t *invocation, const char *argument)
{
    for (size_t i = 0; invocation->command->makes_job && i < COUNT_OF(COUNTERPARTS); i++)
        if (fnmatch(COUNTERPARTS[i][0], argument, FNM_EXTMATCH) == 0)
            return COUNTERPARTS[i][1];
    return NULL;
}

static given_flag_t find_flag(invocation_t *invocation, const char *argument)
{
    const char *start = argument + (argument[1] == '-' ? 2 : 1);
    const char *name = arena_format(&invocation->arena, "%.*s", (int)strcspn(start, "="), start);
    text_guess_t guess = {.typed = name};
    given_flag_t given =
        command_find_flag(invocation->command, strcmp(argument, "-h") == 0 ? "help" : name);

    if (given.flag)
        return given;
    for (size_t i = 0; invocation->command->revises_job && jm_option(i); i++)
        if (strcmp(jm_option(i)->name, name) == 0)
            invocation_refuse(invocation, "--%s cannot change once a job is submitted", name);
    for (size_t i = 0; (given.flag = command_flag(invocation->command, i, &given.is_job_option));
         i++)
        text_guess_offer(&guess, given.flag->name);
    int length = (int)strcspn(argument, "=");
    const char *ours =
        counterpart_find(invocation, arena_format(&invocation->arena, "%.*s", length, argument));

    if (ours)
        invocation_refuse(invocation, "unknown option '%.*s': %s", length, argument, ours);
    if (guess.best)
        invocation_refuse(invocation, "unknown option '%.*s': did you mean '%s%s'?", length,
                          argument, dashes(invocation), guess.best);
    invocation_refuse(invocation, "unknown option '%.*s'", length, argument);
}

/* Returns how many more arguments it took. */
static size_t take_flag(invocation_t *invocation, char **arguments)
{
    given_flag_t given = find_flag(invocation, arguments[0]);
    const flag_t *flag = given.flag;
    const char *attached = strchr(arguments[0], '=');
    bool takes_next = flag->value_name && !attached;

    /* A job's switch takes =false, to undo a default of the profile. */
    if (attached && !flag->value_name && !given.is_job_option)
        invocation_refuse(invocation, "%s%s takes no value", dashes(invocation), flag->name);
    if (takes_next && (!arguments[1] || strncmp(arguments[1], "--", 2) == 0))
        invocation_refuse(invocation, "%s%s needs a value: %s", dashes(invocation), flag->name,
                          flag->value_name);
    given.value = takes_next ? arguments[1] : attached ? attached + 1 : "";

    const char *earlier = invocation_flag(invocation, flag->name);

    if (earlier && !flag->repeatable && strcmp(earlier, given.value) != 0)
        invocation_refuse(invocation, "%s%s is given twice, as '%s' and as '%s'",
                          dashes(invocation), flag->name, earlier, given.value);
    VECTOR_PUSH(invocation->flags, given);
    return takes_next;
}

static void take_arguments(invocation_t *invocation, char **arguments)
{
    for (bool flags_ended = false; *arguments; arguments++) {
        char *argument = *arguments;

        if (flags_ended || argument[0] != '-' || !argument[1]) {
            VECTOR_PUSH(invocation->operands, argument);
            flags_ended |= invocation->command->makes_job && !invocation->command->actions;
        } else if (strcmp(argument, "--") == 0) {
            flags_ended = true;
        } else {
            arguments += take_flag(invocation, arguments);
        }
    }
}

static size_t find_action(invocation_t *invocation)
{
    const command_t *command = invocation->command;
    text_guess_t guess = {.typed = invocation->operands.at[0]};

    for (size_t i = 0; command->actions[i]; i++) {
        if (strcmp(command->actions[i], guess.typed) == 0)
            return i;
        text_guess_offer(&guess, command->actions[i]);
    }
    if (guess.best)
        invocation_refuse(invocation, "'jm %s' has no '%s': did you mean '%s'?", command->name,
                          guess.typed, guess.best);
    invocation_refuse(invocation, "'jm %s' has no '%s': it takes %s", command->name, guess.typed,
                      command->operands);
}

static void check_operands(invocation_t *invocation)
{
    const command_t *command = invocation->command;

    if (command->actions && invocation->operands.count > 0)
        invocation->action = find_action(invocation);
    if (invocation->operands.count < command->least)
        invocation_refuse(invocation, "too few arguments: write 'jm %s %s'", command->name,
                          command->operands);
    if (invocation->operands.count > command->most)
        invocation_refuse(invocation, "unexpected argument '%s'",
                          invocation->operands.at[command->most]);
}

int command_run(const command_t *command, char **arguments)
{
    invocation_t invocation = {.command = command};
    int status = JM_OK;

    take_arguments(&invocation, arguments);
    if (invocation_flag(&invocation, "help")) {
        help_print(command);
    } else {
        check_operands(&invocation);
        status = command->run(&invocation);
    }
    status = console_finish(status);
    if (invocation.jm)
        jm_disconnect(invocation.jm);
    arena_clear(&invocation.arena);
    free(invocation.flags.at);
    free(invocation.operands.at);
    return status;
}

const char *invocation_flag(const invocation_t *invocation, const char *name)
{
    for (size_t i = invocation->flags.count; i-- > 0;)
        if (strcmp(invocation->flags.at[i].flag->name, name) == 0)
            return invocation->flags.at[i].value;
    return NULL;
}

double invocation_duration(const invocation_t *invocation, const char *name, double otherwise)
{
    const char *text = invocation_flag(invocation, name);
    int64_t duration = 0;
    fault_t fault;

    if (text && !units_parse_duration(text, &duration, &fault))
        console_fail(JM_INVALID, "%s%s: %s", dashes(invocation), name, fault.text);
    return text ? (double)duration / SECOND : otherwise;
}

uint32_t invocation_count(const invocation_t *invocation, const char *name, uint32_t most,
                          uint32_t otherwise)
{
    const char *text = invocation_flag(invocation, name);
    uint64_t count = otherwise;
    fault_t fault;

    if (text && !units_parse_count(text, 1, most, &count, &fault))
        console_fail(JM_INVALID, "%s%s: %s", dashes(invocation), name, fault.text);
    return (uint32_t)count;
}

jm_t *invocation_connect(invocation_t *invocation, unsigned flags)
{
    if (!invocation->jm) {
        must(jm_connect(invocation_flag(invocation, "profile"), flags, &invocation->jm));
        console_set_hooks(invocation->jm, invocation_flag(invocation, "quiet"));
    }
    return invocation->jm;
}

bool invocation_is_task(const invocation_t *invocation)
{
    return !invocation_flag(invocation, "profile") && jm_is_task();
}

jm_job_t invocation_connect_as_task(invocation_t *invocation)
{
    jm_job_t own = 0;

    if (invocation_is_task(invocation)) {
        must(jm_connect_as_task(&invocation->jm, &own, NULL));
        console_set_hooks(invocation->jm, invocation_flag(invocation, "quiet"));
    }
    invocation_connect(invocation, 0);
    return own;
}

jm_job_t invocation_job(invocation_t *invocation, size_t operand)
{
    jm_job_t job = 0;

    must(jm_find(invocation_connect(invocation, 0), invocation->operands.at[operand], &job));
    return job;
}

static int job_id_compare(const void *one, const void *other)
{
    jm_job_t first = *(const jm_job_t *)one, second = *(const jm_job_t *)other;

    return (first > second) - (first < second);
}

static void key_keep(void *key)
{
    (void)key;
}

jm_job_t *invocation_jobs(invocation_t *invocation, size_t *count)
{
    jm_job_t *jobs = arena_alloc(&invocation->arena, invocation->operands.count * sizeof *jobs);
    void *seen = NULL;

    *count = 0;
    for (size_t i = 0; i < invocation->operands.count; i++) {
        jm_job_t *job = &jobs[*count];

        *job = invocation_job(invocation, i);
        *count += *(jm_job_t **)tsearch(job, &seen, job_id_compare) == job;
    }
    tdestroy(seen, key_keep);
    return jobs;
}

uint32_t invocation_task(const invocation_t *invocation, size_t operand)
{
    uint64_t task = 0;
    fault_t fault;

    if (operand < invocation->operands.count &&
        !units_parse_count(invocation->operands.at[operand], 1, JOB_TASKS_LIMIT, &task, &fault))
        console_fail(JM_INVALID, "'%s' is not a task's number: tasks count from 1",
                     invocation->operands.at[operand]);
    return (uint32_t)task;
}

static const char *read_token(arena_t *arena)
{
    fault_t fault = {0};
    lines_t *lines = lines_open("-", &fault);
    const char *line;

    if (isatty(STDIN_FILENO))
        console_say("paste the token, and press Enter");
    while ((line = lines_next(lines, &fault)) && !line[strspn(line, " \t")])
        continue;
    if (fault.kind)
        console_fail_with(&fault);
    if (!line)
        console_fail(JM_INVALID, "there is no token on standard input");
    line = arena_string(arena, line);
    lines_close(&lines);
    return line;
}

jm_range_t invocation_task_range(const invocation_t *invocation)
{
    const char *range = invocation_flag(invocation, "task");
    uint64_t first = 0, last = 0;
    fault_t fault;

    if (!range)
        return (jm_range_t){1, JM_ALL_TASKS};

    char *first_text = mem_string(range), *last_text = first_text;

    strsep(&last_text, "-");

    bool sound = units_parse_count(first_text, 1, JOB_TASKS_LIMIT, &first, &fault) &&
                 units_parse_count(last_text ?: first_text, first, JOB_TASKS_LIMIT, &last, &fault);

    free(first_text);
    if (!sound)
        invocation_refuse(invocation, "--task takes a task's number or a range like 5-9, not '%s'",
                          range);
    return (jm_range_t){(uint32_t)first, (uint32_t)last};
}

const char *invocation_token(invocation_t *invocation, size_t operand)
{
    const char *token = invocation->operands.at[operand];

    return strcmp(token, "-") == 0 ? read_token(&invocation->arena) : token;
}
