#include "worker/guardian/files/result_choice.h"

#include "common/base/text.h"
#include "common/files/file_path.h"

#include <stdlib.h>

bool result_choice_open(result_choice_t *self, const Pb__JobSpec *spec, const char *work,
                        char *const *logs, fault_t *fault)
{
    self->work = work;
    self->logs = logs;
    return patterns_parse(&self->arena, (const char *const *)spec->results, spec->n_results,
                          &self->patterns, fault);
}

/* With NULL, none stays. */
static void folders_keep_above(result_choice_t *self, const char *path)
{
    while (self->folders.count &&
           !(path && file_path_within(self->folders.at[self->folders.count - 1].path, path)))
        free(self->folders.at[--self->folders.count].path);
}

void result_choice_close(result_choice_t *self)
{
    folders_keep_above(self, NULL);
    free(self->folders.at);
    arena_clear(&self->arena);
}

bool result_choice_takes(const result_choice_t *self, const char *path, bool is_folder)
{
    if (self->patterns.count == 0 ||
        (self->logs && text_is_among(path, (const char *const *)self->logs)))
        return true;

    arena_t arena = {0};
    bool taken =
        patterns_choose(self->patterns, file_path_between(&arena, self->work, path), is_folder);

    arena_clear(&arena);
    return taken;
}

void result_choice_pass(result_choice_t *self, const char *path, const struct stat *status,
                        const Pb__FileEntry *given)
{
    folders_keep_above(self, path);
    if (S_ISDIR(status->st_mode))
        VECTOR_PUSH(self->folders, (waiting_folder_t){mem_string(path), *status, given});
}

bool result_choice_write_way(result_choice_t *self, results_writer_t *writer, int top,
                             const char *path, fault_t *fault)
{
    bool written = true;

    folders_keep_above(self, path);
    for (size_t i = 0; written && i < self->folders.count; i++) {
        const waiting_folder_t *folder = &self->folders.at[i];

        written = results_write(writer, top, folder->path, &folder->status, folder->given, fault);
    }
    folders_keep_above(self, NULL);
    return written;
}
