#include "client/lib/submit/sbatch.h"

#include "client/lib/connection/error.h"
#include "client/lib/submit/axes.h"
#include "common/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define INDEX_LIMIT 4000000 /* Slurm's, at its highest MaxArraySize */

typedef struct {
    arena_t *arena;
    sbatch_t *asked;
    void *field;
    const char *remark; /* set for a value that is not wholly followed */
} setting_t;

typedef struct {
    const char *name;
    char letter;
    bool (*set)(setting_t *self, char *value);
    size_t offset;
    bool is_switch;
} row_t;

static bool set_text(setting_t *self, char *value)
{
    *(char **)self->field = value;
    return true;
}

static bool set_switch(setting_t *self, char *value) // NOLINT(readability-non-const-parameter)
{
    (void)value;
    *(bool *)self->field = true;
    return true;
}

static bool set_count(setting_t *self, char *value)
{
    return units_parse_count(value, 1, SLOTS_LIMIT, self->field, error_fault());
}

static bool set_nodes(setting_t *self, char *value)
{
    if (strtoul(value, NULL, 10) != 1)
        self->remark = "has no meaning here: a task runs on one machine";
    return true;
}

static bool set_directory(setting_t *self, char *value)
{
    if (strcmp(value, ".") != 0 && strcmp(value, "./") != 0)
        self->remark = "has no meaning here: tasks start in the directory that jm is run from";
    return true;
}

static bool set_open_mode(setting_t *self, char *value)
{
    self->asked->append = tolower((unsigned char)*value) == 'a';
    return self->asked->append || tolower((unsigned char)*value) == 't' ||
           error_set(FAULT_INPUT, "'%s' is neither append nor truncate", value);
}

/* The three kinds of request exclude each other. */
static bool set_memory(setting_t *self, char *value)
{
    bool is_bare = !value[strspn(value, "0123456789")];
    uint64_t size;

    if (!units_parse_size(arena_format(self->arena, "%s%s", value, is_bare ? "M" : ""), &size,
                          error_fault()))
        return false;
    self->asked->memory = self->asked->memory_per_cpu = self->asked->memory_per_gpu = 0;
    *(uint64_t *)self->field = size / MIB + (size % MIB > 0);
    if (size == 0)
        self->remark = "reserves no memory here, and not all of a machine's";
    return true;
}

/* M, M:S or H:M:S; after days and a dash, H, H:M or H:M:S. */
static bool set_time(setting_t *self, char *value)
{
    static const uint64_t SECONDS[] = {3600, 60, 1};
    char *rest = arena_string(self->arena, value);
    const char *days = strchr(rest, '-') ? strsep(&rest, "-") : NULL;
    size_t unit = days || strchr(rest, ':') != strrchr(rest, ':') ? 0 : 1;
    uint64_t count = 0;
    fault_t fault;

    self->asked->seconds = 0;
    if (strcasecmp(value, "unlimited") == 0 || strcasecmp(value, "infinite") == 0 ||
        strcmp(value, "-1") == 0)
        return true;

    bool valid = !days || units_parse_count(days, 0, UINT32_MAX, &count, &fault);

    for (self->asked->seconds = count * (DAY / SECOND); valid && rest; unit++) {
        valid = unit < COUNT_OF(SECONDS) &&
                units_parse_count(strsep(&rest, ":"), 0, UINT32_MAX, &count, &fault);
        self->asked->seconds += valid ? count * SECONDS[unit] : 0;
    }
    return valid || error_set(FAULT_INPUT,
                              "'%s' is not a time: write MINUTES, MINUTES:SECONDS, "
                              "HOURS:MINUTES:SECONDS or DAYS-HOURS[:MINUTES[:SECONDS]]",
                              value);
}

/* Adds [TYPE:]COUNT or TYPE to the field. */
static bool gpus_add(setting_t *self, const char *text)
{
    const char *colon = strrchr(text, ':'), *last = colon ? colon + 1 : text;
    bool is_counted = colon || !last[strspn(last, "0123456789")];
    uint64_t count = 1;

    if (is_counted && !units_parse_count(last, 0, GPUS_LIMIT, &count, error_fault()))
        return false;
    if (colon || !is_counted)
        self->remark = "takes any kind of card here: --on chooses workers";
    *(uint64_t *)self->field += count;
    return true;
}

static bool set_gpus(setting_t *self, char *value)
{
    *(uint64_t *)self->field = 0;
    while (value)
        if (!gpus_add(self, strsep(&value, ",")))
            return false;
    return true;
}

static bool set_generic(setting_t *self, char *value)
{
    *(uint64_t *)self->field = 0;
    while (value) {
        char *amount = strsep(&value, ",");

        if (strcmp(strsep(&amount, ":"), "gpu") != 0)
            self->remark = "has a meaning here only for gpu: see --resource";
        else if (!gpus_add(self, amount ?: "1"))
            return false;
    }
    return true;
}

/* To sbatch the indexes are a set of plain numbers, whatever their order and leading zeros. */
static bool array_normalise(arena_t *arena, Pb__Axis **axis)
{
    Pb__NumberRun **runs = (*axis)->numbers;
    size_t count = (*axis)->n_numbers;
    int64_t end = 0;

    for (size_t i = 0; i < count; i++) {
        end = MAX(end, runs[i]->first + runs[i]->step * (runs[i]->count - 1) + 1);
        if (runs[i]->first < 0 || end > INDEX_LIMIT + 1)
            return error_set(FAULT_INPUT, "an index is from 0 to %d", INDEX_LIMIT);
        runs[i]->width = 0;
    }
    if (count == 1)
        return true;

    bool *chosen = mem_zeroed((size_t)end + 1);
    bytes_t ranges = {0};

    for (size_t i = 0; i < count; i++)
        for (uint32_t k = 0; k < runs[i]->count; k++)
            chosen[runs[i]->first + runs[i]->step * k] = true;
    for (int64_t index = 0; index < end; index++) {
        if (chosen[index] && (index == 0 || !chosen[index - 1]))
            bytes_format(&ranges, "%s%" PRId64, ranges.count ? "," : "", index);
        if (chosen[index] && !chosen[index + 1])
            bytes_format(&ranges, "-%" PRId64, index);
    }
    *axis = axis_from_array(arena, (char *)ranges.at);
    free(ranges.at);
    free(chosen);
    return *axis;
}

static bool set_array(setting_t *self, char *value)
{
    sbatch_t *asked = self->asked;
    char *ranges = strsep(&value, "%");

    ranges += *ranges == '[';
    ranges[strcspn(ranges, "]")] = '\0';
    asked->array_limit = 0;
    return (!value ||
            units_parse_count(value, 0, JOB_TASKS_LIMIT, &asked->array_limit, error_fault())) &&
           (asked->array = axis_from_array(self->arena, ranges)) &&
           array_normalise(self->arena, &asked->array);
}

#define AT(field) .offset = offsetof(sbatch_t, field)

static const row_t ROWS[] = {
    {"array", 'a', set_array, AT(array)},
    {"chdir", 'D', .set = set_directory},
    {"cpus-per-gpu", 0, set_count, AT(cpus_per_gpu)},
    {"cpus-per-task", 'c', set_count, AT(cpus_per_task)},
    {"error", 'e', set_text, AT(error)},
    {"gpus", 'G', set_gpus, AT(gpus)},
    {"gpus-per-node", 0, set_gpus, AT(gpus)},
    {"gpus-per-task", 0, set_gpus, AT(gpus_per_task)},
    {"gres", 0, set_generic, AT(gpus)},
    {"hold", 'H', set_switch, AT(hold), .is_switch = true},
    {"job-name", 'J', set_text, AT(name)},
    {"mem", 0, set_memory, AT(memory)},
    {"mem-per-cpu", 0, set_memory, AT(memory_per_cpu)},
    {"mem-per-gpu", 0, set_memory, AT(memory_per_gpu)},
    {"nodes", 'N', .set = set_nodes},
    {"ntasks", 'n', set_count, AT(ntasks)},
    {"ntasks-per-node", 0, set_count, AT(ntasks_per_node)},
    {"open-mode", 0, set_open_mode, AT(append)},
    {"output", 'o', set_text, AT(output)},
    {"time", 't', set_time, AT(seconds)},
};

/* A long option may be cut short, while only one begins so. */
static const row_t *row_find_long(const char *name, size_t length)
{
    const row_t *found = NULL;
    size_t matches = 0;

    for (const row_t *row = ROWS; row < ROWS + COUNT_OF(ROWS); row++) {
        if (strncmp(row->name, name, length) != 0)
            continue;
        if (!row->name[length])
            return row;
        found = row;
        matches++;
    }
    return matches == 1 && length > 2 ? found : NULL;
}

/* Also gives the value, if the same word holds it. */
static const row_t *row_find(char *word, char **value)
{
    *value = NULL;
    if (word[0] != '-' || !word[1])
        return NULL;
    if (word[1] == '-') {
        size_t length = strcspn(word, "=");

        *value = word[length] ? word + length + 1 : NULL;
        return row_find_long(word + 2, length - 2);
    }
    *value = word[2] ? word + 2 : NULL;
    for (const row_t *row = ROWS; row < ROWS + COUNT_OF(ROWS); row++)
        if (row->letter == word[1])
            return row;
    return NULL;
}

/* Takes one option off `words`. */
static bool option_take(draft_t *draft, const char *place, char ***words, sbatch_t *asked)
{
    char *typed = *(*words)++, *value;
    const row_t *row = row_find(typed, &value);
    bool wants_value = !value && !(row && row->is_switch);

    if (wants_value && **words && (row || ***words != '-')) {
        value = *(*words)++;
        typed = arena_format(&draft->arena, "%s %s", typed, value);
    }

    setting_t setting = {&draft->arena, asked, row ? (char *)asked + row->offset : NULL,
                         row ? NULL : "has no meaning here"};

    if (row && !row->is_switch && !(value && *value))
        return error_set(FAULT_INPUT, "%s: '%s' needs a value", place, typed);
    if (row && !row->set(&setting, arena_string(&draft->arena, value ?: "")))
        return error_prefix("%s: --%s", place, row->name);
    if (setting.remark)
        draft_notice(draft, "%s: '%.200s' %s", place, typed, setting.remark);
    return true;
}

bool sbatch_parse(draft_t *draft, const directives_t *directives, sbatch_t *asked)
{
    *asked = (sbatch_t){0};
    for (size_t i = 0; i < directives->lines.count; i++) {
        const directive_t *line = &directives->lines.at[i];
        const char *place = arena_format(&draft->arena, "%s line %u", directives->path, line->line);

        for (char **words = line->words; *words;)
            if (!option_take(draft, place, &words, asked))
                return false;
    }
    return true;
}
