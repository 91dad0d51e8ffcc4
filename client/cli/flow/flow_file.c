/* Each step becomes the command line of a `jm submit`, so both take the same options and files. */
#include "client/cli/flow/flow_file.h"

#include "client/cli/commands.h"
#include "client/cli/flow/flow_links.h"
#include "client/cli/input/job_input.h"
#include "client/cli/input/lists.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/config/settings_file.h"

#include <ctype.h>
#include <libconfig.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define STEPS_LIMIT 20000

const char *const WAIT_OPTIONS[WAIT_KINDS] = {"after", "after-each", "after-end"};

typedef struct {
    flow_t *flow;
    step_t *step;
    call_t call;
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

/* A lone value is a list of one. */
static char *value_at(flow_t *flow, const config_setting_t *entry, size_t index)
{
    const config_setting_t *value =
        is_listed(entry) ? config_setting_get_elem(entry, (unsigned)index) : entry;

    if (config_setting_type(value) == CONFIG_TYPE_BOOL)
        return config_setting_get_bool(value) ? "true" : "false";
    if (config_setting_type(value) != CONFIG_TYPE_STRING)
        console_fail(JM_INVALID, "%s takes a value in double quotes, or a list like [\"a\", \"b\"]",
                     config_setting_name(entry) ?: "a list");
    return arena_string(&flow->arena, config_setting_get_string(value));
}

static char *value_only(flow_t *flow, const config_setting_t *entry)
{
    if (values_count(entry) != 1)
        console_fail(JM_INVALID, "%s takes one value", config_setting_name(entry));
    return value_at(flow, entry, 0);
}

static given_flag_t flag_find(const char *key)
{
    text_guess_t guess = {.typed = key};
    given_flag_t given = {0};

    for (size_t i = 0; (given.flag = command_flag(&SUBMIT_COMMAND, i, &given.is_job_option)); i++) {
        if (!given.is_job_option && !text_is_among(given.flag->name, WORDS("each-line", "table")))
            continue;
        if (strcmp(given.flag->name, key) == 0)
            return given;
        text_guess_offer(&guess, given.flag->name);
    }
    if (text_is_among(key, WORDS("decompose", "compute", "reduce", "template")))
        console_fail(
            JM_INVALID,
            "a step cannot be a 'jm dcr' or a template: join those with their --group and --after");
    for (const char *const *own = WORDS("steps", "command", "items"); *own; own++)
        text_guess_offer(&guess, *own);
    if (guess.best)
        console_fail(JM_INVALID, "unknown key '%s': did you mean '%s'?", key, guess.best);
    console_fail(JM_INVALID, "unknown key '%s': 'jm flow --help' lists the keys", key);
}

static void option_add(reading_t *self, const char *key, const char *value)
{
    given_flag_t given = flag_find(key);

    given.value = value;
    VECTOR_PUSH(self->call.flags, given);
}

static void options_add(reading_t *self, const char *key, const config_setting_t *entry)
{
    if (!flag_find(key).flag->repeatable)
        value_only(self->flow, entry);
    for (size_t i = 0; i < values_count(entry); i++)
        option_add(self, key, value_at(self->flow, entry, i));
}

/* Cuts STEP[TASK] to STEP. Gives the task, or 0. */
static uint32_t task_cut(char *name, wait_kind_t kind)
{
    char *open = strchr(name, '['), *close = strchr(name, ']');
    uint64_t task = 0;
    fault_t fault;

    if (!open)
        return 0;
    if (kind != WAIT_SUCCESS || !close || close < open || close[1])
        console_fail(JM_INVALID, "'%s': wait for one task as after = \"STEP[3]\";", name);
    *open = *close = '\0';
    if (!units_parse_count(open + 1, 1, JOB_TASKS_LIMIT, &task, &fault))
        console_fail(JM_INVALID, "the task of '%s': %s", name, fault.text);
    return (uint32_t)task;
}

static void waits_add(reading_t *self, wait_kind_t kind, const config_setting_t *entry)
{
    for (size_t i = 0; i < values_count(entry); i++) {
        char *name = value_at(self->flow, entry, i);

        VECTOR_PUSH(self->step->waits, (wait_t){kind, name, .task = task_cut(name, kind),
                                                .line = config_setting_source_line(entry)});
    }
}

static void entry_read(reading_t *self, const config_setting_t *entry)
{
    const char *key = key_of(self->flow, entry);

    for (wait_kind_t kind = 0; kind < WAIT_KINDS; kind++) {
        if (strcmp(key, WAIT_OPTIONS[kind]) == 0) {
            waits_add(self, kind, entry);
            return;
        }
    }
    if (text_is_among(key, WORDS("name", "group", "steps")))
        console_fail(JM_INVALID, "%s is for the whole flow: put it before the steps", key);
    if (!text_is_among(key, WORDS("command", "items")))
        options_add(self, key, entry);
}

static void defaults_read(reading_t *self, const config_setting_t *root)
{
    for (int i = 0; i < config_setting_length(root); i++) {
        const config_setting_t *entry = config_setting_get_elem(root, (unsigned)i);
        const char *key = key_of(self->flow, entry);

        if (text_is_among(key, WORDS("command", "items", "after", "after-each", "after-end")))
            console_fail(JM_INVALID, "%s belongs in a step: steps = { NAME = { %s = ...; }; };",
                         key, config_setting_name(entry));
        if (!text_is_among(key, WORDS("name", "group", "steps")))
            options_add(self, key, entry);
    }
}

static void operands_add(reading_t *self, const config_setting_t *entry)
{
    flow_point_at(self->flow, config_setting_source_line(entry));
    for (size_t i = 0; i < values_count(entry); i++)
        VECTOR_PUSH(self->call.operands, value_at(self->flow, entry, i));
}

/* A list of lists is a ::: for each. */
static void items_add(reading_t *self, const config_setting_t *items)
{
    const config_setting_t *first = is_listed(items) ? config_setting_get_elem(items, 0) : NULL;
    bool is_nested = first && is_listed(first);

    for (unsigned i = 0; i < (is_nested ? values_count(items) : 1); i++) {
        const config_setting_t *list = is_nested ? config_setting_get_elem(items, i) : items;

        if (values_count(list) == 0 || !lists_is_mark(value_at(self->flow, list, 0)))
            VECTOR_PUSH(self->call.operands, ":::");
        operands_add(self, list);
    }
}

static void command_read(reading_t *self, const config_setting_t *entry)
{
    const config_setting_t *command = config_setting_get_member(entry, "command");
    const config_setting_t *items = config_setting_get_member(entry, "items");

    flow_point_at(self->flow, self->step->line);
    if (!command)
        console_fail(JM_INVALID, "step '%s' has no command", self->step->name);
    if (!is_listed(command) && !call_flag(&self->call, "shell"))
        option_add(self, "shell", "true");
    operands_add(self, command);
    if (items)
        items_add(self, items);
}

/* Gives whether the step has a weight. */
static bool step_read(flow_t *flow, const config_setting_t *root, const config_setting_t *entry)
{
    VECTOR_PUSH(flow->steps, (step_t){arena_string(&flow->arena, config_setting_name(entry)),
                                      .line = config_setting_source_line(entry)});

    step_t *step = &flow->steps.at[flow->steps.count - 1];
    reading_t self = {flow, step, {.command = &FLOW_COMMAND}};

    flow_point_at(flow, step->line);
    if (!config_setting_is_group(entry))
        console_fail(JM_INVALID, "write a step as %s = { command = \"...\"; };", step->name);
    defaults_read(&self, root);
    for (int i = 0; i < config_setting_length(entry); i++)
        entry_read(&self, config_setting_get_elem(entry, (unsigned)i));
    command_read(&self, entry);
    option_add(&self, "name", arena_format(&flow->arena, "%s.%s", flow->name, step->name));
    option_add(&self, "group", flow->group);
    console_set_context(
        arena_format(&flow->arena, "%s:%u: step '%s'", flow->path, step->line, step->name));
    step->spec = job_input_read(&self.call);
    must(jm_spec_outline(step->spec, &step->outline));
    step->has_preference = call_flag(&self.call, "prefer") || call_flag(&self.call, "on");

    bool has_weight = call_flag(&self.call, "weight");

    free(self.call.flags.at);
    free(self.call.operands.at);
    arena_clear(&self.call.arena);
    return has_weight;
}

static void names_read(flow_t *flow, const config_setting_t *root)
{
    const config_setting_t *name = config_setting_get_member(root, "name");
    const config_setting_t *group = config_setting_get_member(root, "group");
    const char *file = basename(flow->path);

    flow->name = name ? value_only(flow, name)
                      : arena_format(&flow->arena, "%.*s", (int)strcspn(file, "."), file);
    if (!*flow->name || *flow->name == '-')
        flow->name = "flow";
    flow->group = group ? value_only(flow, group)
                        : arena_format(&flow->arena, "%s-%08x", flow->name, randombytes_random());
}

static void steps_read(flow_t *flow, const config_setting_t *root)
{
    const config_setting_t *parts = config_setting_get_member(root, "steps");
    int count = parts ? config_setting_length(parts) : 0;
    bool has_weights = false;

    if (count > STEPS_LIMIT)
        console_fail(JM_INVALID,
                     "there are over %u steps: make those that are alike one step, with an "
                     "array, items or a table",
                     STEPS_LIMIT);
    for (int i = 0; i < count; i++) {
        const config_setting_t *part = config_setting_get_elem(parts, (unsigned)i);

        for (int k = 0; config_setting_is_group(part) && k < config_setting_length(part); k++)
            has_weights |= step_read(flow, root, config_setting_get_elem(part, (unsigned)k));
    }
    if (flow->steps.count == 0)
        console_fail(JM_INVALID,
                     "there are no steps: write steps = { NAME = { command = \"...\"; }; };");
    for (size_t i = 0; !has_weights && i < flow->steps.count; i++)
        jm_spec_in_order(flow->steps.at[i].spec);
}

static bool is_steps_key(const char *start, const char *word)
{
    const char *rest = word + strlen("steps");

    return (word == start || !isalnum((unsigned char)word[-1])) &&
           strspn(rest + strspn(rest, " \t\r\n"), "=:") > 0;
}

bool flow_file_recognise(const bytes_t *text)
{
    const char *start = text_after_bom((const char *)text->at);

    for (start += strspn(start, " \t\r\n"); *start == '#'; start += strspn(start, " \t\r\n"))
        start += strcspn(start, "\r\n");
    if (strchr("{[0123456789", *start))
        return false;
    for (const char *word = start; (word = strstr(word, "steps")); word++)
        if (is_steps_key(start, word))
            return true;
    return false;
}

flow_t flow_file_read(const char *path, const bytes_t *text)
{
    flow_t flow = {.path = path};
    fault_t fault = {0};
    config_t config;

    config_init(&config);
    if (!settings_parse(text, path, &config, &fault))
        console_fail_with(&fault);
    console_set_context(path);
    names_read(&flow, config_root_setting(&config));
    steps_read(&flow, config_root_setting(&config));
    config_destroy(&config);
    flow_link(&flow);
    console_set_context(NULL);
    return flow;
}

void flow_free(flow_t *flow)
{
    for (size_t i = 0; i < flow->steps.count; i++) {
        jm_spec_free(flow->steps.at[i].spec);
        free(flow->steps.at[i].waits.at);
    }
    free(flow->steps.at);
    arena_clear(&flow->arena);
}
