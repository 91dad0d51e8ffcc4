#include "client/lib/submit/named.h"

#include "common/task/placeholders.h"

#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* Up to this many, looking at each task is quicker than reading folders. */
#define FEW_TASKS 2000

/* Stands for any number while a word is turned into a pattern. */
#define NUMBER_MARK "\x01"

typedef struct {
    gather_t *gather;
    task_name_t task;
    struct dirent **names; /* of this directory, once the tasks have proved many */
    int name_count;        /* -1 until then, or if it cannot be read */
} search_t;

/* In any letter case, as some filesystems have it. */
static int entry_compare(const struct dirent **one, const struct dirent **other)
{
    return strcasecmp((*one)->d_name, (*other)->d_name);
}

static int entry_match(const void *word, const void *entry)
{
    const char *name = (*(const struct dirent *const *)entry)->d_name;
    size_t length = strcspn(word, "/");

    return strncasecmp(word, name, length) ?: -(name[length] != '\0');
}

static bool word_gather(void *context, const char *word)
{
    search_t *self = context;

    if (self->name_count > 0 && !bsearch(word, (void *)self->names, (size_t)self->name_count,
                                         sizeof(struct dirent *), entry_match))
        return true;
    return gather_word(self->gather, word, self->task.task > 0);
}

static bool task_search(search_t *self)
{
    arena_t arena = {0};

    if (self->task.task == FEW_TASKS)
        self->name_count = scandir(".", &self->names, NULL, entry_compare);

    bool searched = manifest_each_word(&arena, &self->task, word_gather, self);

    arena_clear(&arena);
    return searched && (++self->task.task % 1024 != 0 || cluster_go_on(self->gather->jm));
}

static bool row_search(void *context, jm_bytes_t item)
{
    search_t *self = context;

    self->task.item = item.data;
    self->task.item_size = item.size;
    return task_search(self);
}

static char *pattern_make(const char *word, size_t length, const char *number)
{
    bytes_t pattern = {0};

    for (size_t i = 0; i < length; i++) {
        if (strchr("\\*?[+@!(", word[i]))
            bytes_append(&pattern, "\\", 1);
        if (word[i] == *NUMBER_MARK)
            bytes_append(&pattern, number, strlen(number));
        else
            bytes_append(&pattern, &word[i], 1);
    }
    bytes_append(&pattern, "", 1);
    return (char *)pattern.at;
}

static bool numbered_file_exists(const char *word, size_t length)
{
    char *loose = pattern_make(word, length, "[-0-9]*");
    char *exact = pattern_make(word, length, "+([-0-9])");
    bool exists = false;
    glob_t found = {0};

    if (glob(loose, GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; !exists && i < found.gl_pathc; i++)
            exists = fnmatch(exact, found.gl_pathv[i], FNM_EXTMATCH | FNM_PATHNAME) == 0;
    globfree(&found);
    free(loose);
    free(exact);
    return exists;
}

/* Fails if the word, or its folder, could be something local for some number. */
static bool word_rule_out(void *context, const char *word)
{
    const char *mark = strstr(word, NUMBER_MARK), *slash = strrchr(word, '/');

    (void)context;
    if (slash && numbered_file_exists(word, (size_t)(slash - word)))
        return false;
    return mark ? !numbered_file_exists(word, strlen(word)) : access(word, F_OK) != 0;
}

/* The others have been gathered for every task. */
static bool marked_word_rule_out(void *context, const char *word)
{
    return !strstr(word, NUMBER_MARK) || word_rule_out(context, word);
}

/* Looks once for each combination of the axes' words, with every number as a wild card, so that an
 * array of millions that names no file costs nothing. */
static bool tasks_name_nothing(const gather_t *gather, const Pb__JobSpec *spec)
{
    arena_t arena = {0};
    Pb__JobSpec marked = *(Pb__JobSpec *)wire_copy(&arena, spec);
    bool nothing = true;
    uint32_t count = 0;
    fault_t ignored;

    for (size_t a = 0; a < marked.n_axes; a++) {
        Pb__Axis *axis = marked.axes[a];
        char **words = arena_alloc(&arena, (axis->n_words + 1) * sizeof *words);

        for (size_t i = 0; i < axis->n_words; i++)
            words[i] = axis->words[i];
        words[axis->n_words] = NUMBER_MARK;
        axis->words = words;
        axis->n_words += axis->n_numbers > 0;
        axis->n_numbers = 0;
    }
    for (size_t i = 0; i < marked.n_argv; i++)
        marked.argv[i] =
            placeholders_fill(&arena, &(placeholders_t){.task = NUMBER_MARK}, marked.argv[i]);
    task_values_count(&marked, &count, &ignored);
    for (uint32_t task = 0; nothing && task <= count; task++) {
        arena_t words = {0};

        nothing = cluster_go_on(gather->jm) &&
                  manifest_each_word(&words, &(task_name_t){.spec = &marked, .task = task},
                                     task ? word_rule_out : marked_word_rule_out, NULL);
        arena_clear(&words);
    }
    arena_clear(&arena);
    return nothing;
}

static bool tasks_search(search_t *self, const spool_t *rows)
{
    const Pb__JobSpec *spec = self->task.spec;
    uint32_t count = 1;

    if (!task_search(self))
        return false;
    if (spec->function)
        return true;
    if (spec->n_columns)
        return spool_each(rows, row_search, self);
    if (!task_values_count(spec, &count, error_fault()))
        return false;
    if (count > FEW_TASKS && tasks_name_nothing(self->gather, spec))
        return true;
    while (self->task.task <= count)
        if (!task_search(self))
            return false;
    return true;
}

bool named_gather(gather_t *gather, const Pb__JobSpec *spec, const spool_t *rows)
{
    search_t search = {.gather = gather, .task.spec = spec, .name_count = -1};
    bool searched = tasks_search(&search, rows);

    for (int i = 0; i < search.name_count; i++)
        free(search.names[i]);
    free((void *)search.names);
    return searched;
}
