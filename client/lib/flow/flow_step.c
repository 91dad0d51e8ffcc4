#include "client/lib/flow/flow_step.h"

#include "client/lib/connection/cluster.h"
#include "client/lib/input/flags.h"
#include "client/lib/input/lists.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    flow_t *flow;
    step_t *step;
    const jm_hooks_t *hooks;
    VECTOR(jm_flag_t) flags;
    VECTOR(const char *) words;
} reading_t;

static const char *key_of(flow_t *flow, const config_setting_t *entry)
{
    char *key = arena_string(&flow->arena, config_setting_name(entry));

    flow_point_at(flow, config_setting_source_line(entry));
    for (char *next = key; *next; next++)
        *next = *next == '_' ? '-' : *next;
    return key;
}

static bool is_listed(const config_setting_t *entry)
{
    return config_setting_is_array(entry) || config_setting_is_list(entry);
}

static size_t values_count(const config_setting_t *entry)
{
    return is_listed(entry) ? (size_t)config_setting_length(entry) : 1;
}

/* A lone value is a list of one. NULL on an error. */
static char *value_at(flow_t *flow, const config_setting_t *entry, size_t index)
{
    const config_setting_t *value =
        is_listed(entry) ? config_setting_get_elem(entry, (unsigned)index) : entry;

    if (config_setting_type(value) == CONFIG_TYPE_BOOL)
        return config_setting_get_bool(value) ? "true" : "false";
    if (config_setting_type(value) == CONFIG_TYPE_STRING)
        return arena_string(&flow->arena, config_setting_get_string(value));
    fault_record(error_fault(), FAULT_INPUT,
                 "%s takes a value in double quotes, or a list like [\"a\", \"b\"]",
                 config_setting_name(entry) ?: "a list");
    return NULL;
}

char *flow_value_only(flow_t *flow, const config_setting_t *entry)
{
    if (values_count(entry) == 1)
        return value_at(flow, entry, 0);
    fault_record(error_fault(), FAULT_INPUT, "%s takes one value", config_setting_name(entry));
    return NULL;
}

/* The keys that become flags, from 0; NULL past the last. */
static const jm_option_t *key_option(size_t index)
{
    static const jm_option_t SOURCES[] = {{.name = "each-line"}, {.name = "table"}};

    return index < COUNT_OF(SOURCES) ? &SOURCES[index] : jm_option(index - COUNT_OF(SOURCES));
}

static bool refuse_key(const char *key)
{
    text_guess_t guess = {.typed = key};

    if (text_is_among(key, WORDS("decompose", "compute", "reduce", "template")))
        return error_set(
            FAULT_INPUT,
            "a step cannot be a 'jm dcr' or a template: join those with their --group and --after");
    for (size_t i = 0; key_option(i); i++)
        text_guess_offer(&guess, key_option(i)->name);
    for (const char *const *own = WORDS("steps", "command", "items"); *own; own++)
        text_guess_offer(&guess, *own);
    if (guess.best)
        return error_set(FAULT_INPUT, "unknown key '%s': did you mean '%s'?", key, guess.best);
    return error_set(FAULT_INPUT, "unknown key '%s': 'jm flow --help' lists the keys", key);
}

static jm_flags_t flags_of(const reading_t *self)
{
    return (jm_flags_t){self->flags.at, self->flags.count};
}

static void option_add(reading_t *self, const char *key, const char *value)
{
    VECTOR_PUSH(self->flags, (jm_flag_t){key, value});
}

static bool options_add(reading_t *self, const char *key, const config_setting_t *entry)
{
    const jm_option_t *option;

    for (size_t i = 0; (option = key_option(i)) && strcmp(option->name, key) != 0;)
        i++;
    if (!option)
        return refuse_key(key);
    if (!option->repeatable && !flow_value_only(self->flow, entry))
        return false;
    for (size_t i = 0; i < values_count(entry); i++) {
        const char *value = value_at(self->flow, entry, i);

        if (!value)
            return false;
        option_add(self, key, value);
    }
    return true;
}

/* Cuts STEP[TASK] to STEP, and puts the task in the wait. */
static bool task_cut(char *name, wait_t *wait)
{
    char *open = strchr(name, '['), *close = strchr(name, ']');
    uint64_t task = 0;

    if (!open)
        return true;
    if (wait->kind != WAIT_SUCCESS || !close || close < open || close[1])
        return error_set(FAULT_INPUT, "'%s': wait for one task as after = \"STEP[3]\";", name);
    *open = *close = '\0';
    if (!units_parse_count(open + 1, 1, JOB_TASKS_LIMIT, &task, error_fault()))
        return error_prefix("the task of '%s'", name);
    wait->task = (uint32_t)task;
    return true;
}

static bool waits_add(reading_t *self, wait_kind_t kind, const config_setting_t *entry)
{
    for (size_t i = 0; i < values_count(entry); i++) {
        char *name = value_at(self->flow, entry, i);
        wait_t wait = {kind, name, .line = config_setting_source_line(entry)};

        if (!name || !task_cut(name, &wait))
            return false;
        VECTOR_PUSH(self->step->waits, wait);
    }
    return true;
}

static bool entry_read(reading_t *self, const config_setting_t *entry)
{
    const char *key = key_of(self->flow, entry);

    for (wait_kind_t kind = 0; kind < WAIT_KINDS; kind++)
        if (strcmp(key, WAIT_OPTIONS[kind]) == 0)
            return waits_add(self, kind, entry);
    if (text_is_among(key, WORDS("name", "group", "steps")))
        return error_set(FAULT_INPUT, "%s is for the whole flow: put it before the steps", key);
    return text_is_among(key, WORDS("command", "items")) || options_add(self, key, entry);
}

static bool default_read(reading_t *self, const config_setting_t *entry)
{
    const char *key = key_of(self->flow, entry);

    if (text_is_among(key, WORDS("command", "items", "after", "after-each", "after-end")))
        return error_set(FAULT_INPUT, "%s belongs in a step: steps = { NAME = { %s = ...; }; };",
                         key, config_setting_name(entry));
    return text_is_among(key, WORDS("name", "group", "steps")) || options_add(self, key, entry);
}

static bool members_read(reading_t *self, const config_setting_t *group,
                         bool (*read)(reading_t *, const config_setting_t *))
{
    for (int i = 0; i < config_setting_length(group); i++)
        if (!read(self, config_setting_get_elem(group, (unsigned)i)))
            return false;
    return true;
}

static bool words_add(reading_t *self, const config_setting_t *entry)
{
    flow_point_at(self->flow, config_setting_source_line(entry));
    for (size_t i = 0; i < values_count(entry); i++) {
        const char *word = value_at(self->flow, entry, i);

        if (!word)
            return false;
        VECTOR_PUSH(self->words, word);
    }
    return true;
}

static bool list_add(reading_t *self, const config_setting_t *list)
{
    const char *first = values_count(list) ? value_at(self->flow, list, 0) : "";

    if (first && !lists_is_mark(first))
        VECTOR_PUSH(self->words, ":::");
    return first && words_add(self, list);
}

/* A list of lists is a ::: for each. */
static bool items_add(reading_t *self, const config_setting_t *items)
{
    const config_setting_t *first = is_listed(items) ? config_setting_get_elem(items, 0) : NULL;

    return first && is_listed(first) ? members_read(self, items, list_add) : list_add(self, items);
}

static bool command_read(reading_t *self, const config_setting_t *entry)
{
    const config_setting_t *command = config_setting_get_member(entry, "command");
    const config_setting_t *items = config_setting_get_member(entry, "items");

    flow_point_at(self->flow, self->step->line);
    if (!command)
        return error_set(FAULT_INPUT, "step '%s' has no command", self->step->shown.name);
    if (!is_listed(command) && !flags_get(flags_of(self), "shell"))
        option_add(self, "shell", "true");
    return words_add(self, command) && (!items || items_add(self, items));
}

static void notice_with_place(void *context, const char *text)
{
    const reading_t *self = context;

    hooks_notice(self->hooks, "%s: %s", self->flow->place, text);
}

static bool spec_make(reading_t *self)
{
    flow_t *flow = self->flow;
    step_t *step = self->step;

    option_add(self, "name", arena_format(&flow->arena, "%s.%s", flow->name, step->shown.name));
    option_add(self, "group", flow->group);
    flow->place =
        arena_format(&flow->arena, "%s:%u: step '%s'", flow->path, step->line, step->shown.name);

    jm_command_line_t line = {flags_of(self), self->words.at, self->words.count};

    if (jm_spec_read(&line, &(jm_hooks_t){.notice = notice_with_place, .context = self},
                     &step->spec) != JM_OK)
        return false;
    step->shown.spec = step->spec;
    step->has_preference = flags_get(line.flags, "prefer") || flags_get(line.flags, "on");
    return jm_spec_outline(step->spec, &step->shown.outline) == JM_OK;
}

bool flow_step_read(flow_t *flow, const config_setting_t *root, const config_setting_t *entry,
                    const jm_hooks_t *hooks, bool *has_weight)
{
    const char *name = arena_string(&flow->arena, config_setting_name(entry));

    VECTOR_PUSH(flow->steps,
                (step_t){.shown.name = name, .line = config_setting_source_line(entry)});

    reading_t self = {flow, &flow->steps.at[flow->steps.count - 1], .hooks = hooks};

    flow_point_at(flow, self.step->line);
    if (!config_setting_is_group(entry))
        return error_set(FAULT_INPUT, "write a step as %s = { command = \"...\"; };", name);

    bool read = members_read(&self, root, default_read) && members_read(&self, entry, entry_read) &&
                command_read(&self, entry) && spec_make(&self);

    *has_weight |= flags_get(flags_of(&self), "weight") != NULL;
    free(self.flags.at);
    free(self.words.at);
    return read;
}
