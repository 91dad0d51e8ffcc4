#include "client/lib/input/lists.h"

#include "client/lib/connection/cluster.h"
#include "client/lib/input/flags.h"
#include "common/base/limits.h"
#include "common/base/lines.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

/* Lists up to this size go to the manager as they are, and it counts through their combinations. */
#define COUNTED_LIMIT (SPEC_LIMIT / 2)
#define ITEM_OVERHEAD 4

typedef struct {
    const char *const *typed; /* its items, or NULL if they are in a file */
    size_t typed_count;
    const char *path;
    bool keeps_empty;
    bool is_linked; /* its items pair up with those of the list before */
    VECTOR(const char *) items;
} list_t;

typedef struct {
    jm_spec_t *spec;
    const jm_hooks_t *hooks;
    arena_t arena;
    VECTOR(list_t) lists;
    size_t size;
} lists_t;

typedef jm_status_t item_taker_t(lists_t *self, list_t *list, const char *item);

bool lists_is_mark(const char *word)
{
    return text_is_among(word, WORDS(":::", ":::+", "::::", "::::+"));
}

const char **lists_names(arena_t *arena, size_t count)
{
    const char **names = arena_alloc(arena, count * sizeof *names);

    for (size_t i = 0; i < count; i++)
        names[i] = count == 1 ? "" : arena_format(arena, "%zu", i + 1);
    return names;
}

static bool file_read(lists_t *self, list_t *list, lines_t *lines, item_taker_t *take)
{
    fault_t fault = {0};
    size_t items = 0, fence_line = 0, empty_line = 0;

    for (const char *line; (line = lines_next(lines, &fault));) {
        if (!*line && !list->keeps_empty)
            continue;
        if (take(self, list, line) != JM_OK)
            return error_prefix("%s line %zu", lines_name(lines), lines_number(lines));
        items++;
        if (!fence_line && lines_is_fence(line))
            fence_line = lines_number(lines);
        if (!empty_line && !*line)
            empty_line = lines_number(lines);
    }
    if (fault.kind)
        return error_set(fault.kind, "%s", fault.text);
    if (items == 0)
        return error_set(FAULT_INPUT, "%s is empty, so there are no tasks", lines_name(lines));
    if (fence_line)
        hooks_notice(self->hooks,
                     "%s line %zu looks like a Markdown fence, and is a task like the others",
                     lines_name(lines), fence_line);
    if (empty_line)
        hooks_notice(self->hooks,
                     "%s line %zu is empty, and is an item like the others: --each-line leaves "
                     "such lines out",
                     lines_name(lines), empty_line);
    return true;
}

static bool list_read(lists_t *self, list_t *list, item_taker_t *take)
{
    for (size_t i = 0; i < list->typed_count; i++)
        if (take(self, list, list->typed[i]) != JM_OK)
            return error_prefix("item %zu", i + 1);
    if (!list->path)
        return true;

    lines_t *lines = lines_open(list->path, error_fault());
    bool read = lines && file_read(self, list, lines, take);

    lines_close(&lines);
    return read;
}

static jm_status_t item_add_task(lists_t *self, list_t *list, const char *item)
{
    (void)list;
    return jm_spec_add_row(self->spec, &item);
}

static jm_status_t item_keep(lists_t *self, list_t *list, const char *item)
{
    VECTOR_PUSH(list->items, list->path ? arena_string(&self->arena, item) : item);
    self->size += strlen(item) + ITEM_OVERHEAD;
    return JM_OK;
}

static bool lone_list_add(lists_t *self, list_t *list)
{
    return jm_spec_columns(self->spec, WORDS(""), 1) == JM_OK &&
           list_read(self, list, item_add_task);
}

bool lists_add_lines(jm_spec_t *spec, const char *path, const jm_hooks_t *hooks)
{
    return lone_list_add(&(lists_t){.spec = spec, .hooks = hooks}, &(list_t){.path = path});
}

static bool lists_find(lists_t *self, const char *const *words, size_t count)
{
    for (size_t start = 0, end; start < count; start = end) {
        const char *mark = words[start++];
        bool names_files = mark[3] == ':', links = strchr(mark, '+');

        for (end = start; end < count && !lists_is_mark(words[end]);)
            end++;
        if (end == start)
            return usage_refuse("there are no %s after '%s'", names_files ? "files" : "items",
                                mark);
        for (size_t i = start; i < (names_files ? end : start + 1); i++) {
            list_t list = names_files ? (list_t){.path = words[i], .keeps_empty = true}
                                      : (list_t){.typed = words + i, .typed_count = end - i};

            list.is_linked = links && self->lists.count > 0;
            VECTOR_PUSH(self->lists, list);
        }
    }
    return true;
}

/* Linked lists end with the shortest of them. */
static void links_trim(lists_t *self)
{
    list_t *lists = self->lists.at;

    for (size_t i = 1; i < self->lists.count; i++) {
        size_t before = lists[i - 1].items.count, own = lists[i].items.count;

        if (!lists[i].is_linked || before == own)
            continue;
        hooks_notice(self->hooks,
                     "list %zu has %zu item%s to pair with %zu, so the last %zu of the longer "
                     "make%s no task",
                     i + 1, own, plural(own), before, MAX(own, before) - MIN(own, before),
                     MAX(own, before) - MIN(own, before) == 1 ? "s" : "");
        for (size_t k = i + 1; k-- > 0;) {
            lists[k].items.count = MIN(own, before);
            if (!lists[k].is_linked)
                break;
        }
    }
}

static bool combinations_add(lists_t *self, const char *const *names)
{
    const list_t *lists = self->lists.at;
    size_t count = self->lists.count;
    const char **row = arena_alloc(&self->arena, count * sizeof *row);
    uint64_t tasks = 1;

    for (size_t i = 0; i < count; i++)
        if ((tasks *= lists[i].is_linked ? 1 : lists[i].items.count) > JOB_TASKS_LIMIT)
            return error_set(FAULT_INPUT, "a job can have at most %u tasks", JOB_TASKS_LIMIT);
    if (jm_spec_columns(self->spec, names, count) != JM_OK)
        return false;
    for (uint64_t task = 0; task < tasks; task++) {
        uint64_t rest = task;

        for (size_t i = count; i-- > 0;) {
            row[i] = lists[i].items.at[rest % lists[i].items.count];
            rest /= lists[i].is_linked ? 1 : lists[i].items.count;
        }
        if (jm_spec_add_row(self->spec, row) != JM_OK)
            return false;
    }
    return true;
}

static bool several_lists_add(lists_t *self)
{
    const char **names = lists_names(&self->arena, self->lists.count);
    list_t *lists = self->lists.at;
    bool has_links = false;

    for (size_t i = 0; i < self->lists.count; i++) {
        if (!list_read(self, &lists[i], item_keep))
            return false;
        has_links |= lists[i].is_linked;
    }
    links_trim(self);
    if (has_links || self->size > COUNTED_LIMIT)
        return combinations_add(self, names);
    for (size_t i = 0; i < self->lists.count; i++)
        if (jm_spec_list(self->spec, names[i], lists[i].items.at, lists[i].items.count) != JM_OK)
            return false;
    return true;
}

size_t lists_add(jm_spec_t *spec, const char *const *words, size_t count, const jm_hooks_t *hooks)
{
    lists_t self = {.spec = spec, .hooks = hooks};
    bool added =
        lists_find(&self, words, count) &&
        (self.lists.count == 1 ? lone_list_add(&self, self.lists.at) : several_lists_add(&self));

    for (size_t i = 0; i < self.lists.count; i++)
        free(self.lists.at[i].items.at);
    free(self.lists.at);
    arena_clear(&self.arena);
    return added ? self.lists.count : 0;
}
