/* Gathers what the words of a command name. */
#include "client/lib/attach/gather_walk.h"
#include "common/files/directory_id.h"
#include "common/files/file_path.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* So that `-o out/result`, or `-o out/new/result`, works as it does here. */
static void word_take_folder(gather_t *self, arena_t *arena, const char *word, bool on_demand)
{
    char *folder = file_path_folder(arena, word);
    struct stat status;

    while (*folder && stat(folder, &status) != 0)
        folder[file_path_folder_length(folder)] = '\0';

    const char *place = file_path_resolve(arena, self->here, folder);

    if (*folder && place && !file_path_within(place, self->here) && S_ISDIR(status.st_mode) &&
        !gather_reaches(self, place))
        gather_folders(self, place, on_demand);
}

/* "bin/../data" leads nowhere without "bin". */
static void word_take_detours(gather_t *self, arena_t *arena, const char *word)
{
    for (const char *turn = word; (turn = strstr(turn, "/..")); turn++)
        word_take_folder(self, arena, arena_format(arena, "%.*s/", (int)(turn - word), word),
                         false);
}

/* So that the link stays one, for a command like `ln -sfn` or `mv` that means the link itself. */
static bool word_take_target(gather_t *self, arena_t *arena, const char *word)
{
    char real[PATH_MAX];
    struct stat status;

    if (lstat(word, &status) != 0 || !S_ISLNK(status.st_mode) || !realpath(word, real))
        return true;

    const char *inside = file_path_within(self->here, real + 1);

    return !inside || !*inside || directory_is_networked(real) || gather_reaches(self, real + 1) ||
           gather_named(self, arena_string(arena, inside), real + 1, false);
}

static bool word_take(gather_t *self, arena_t *arena, const char *word, bool on_demand)
{
    char *place = file_path_resolve(arena, self->here, word);
    const gathered_t *item;
    struct stat status;

    /* A task may name a part of another's folder, without what the links in that part lead to. */
    while (place && (item = gather_nearest(self, place)) && item->source && item->entry.on_demand &&
           !item->is_root && (gathered_is_link(item) || strcmp(item->entry.path, place) == 0))
        if (!gather_named(self, item->source, item->entry.path, true))
            return false;
    word_take_detours(self, arena, word);
    if (stat(word, &status) != 0) {
        word_take_folder(self, arena, word, on_demand);
        return true;
    }

    self->names_here |= place && strcmp(place, self->here) == 0;

    /* "." is too often meant as "here", and may hold anything. */
    if (!place || file_path_within(place, self->here) ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return true;
    if (!gather_reaches(self, place)) {
        gather_mention(self, &self->named, word);
        if (!(on_demand || word_take_target(self, arena, word)) ||
            !gather_named(self, word, place, on_demand))
            return false;
    }
    return gather_link_target(self, arena, word, place);
}

bool gather_word(gather_t *self, const char *word, bool on_demand)
{
    arena_t arena = {0};
    bool taken = word_take(self, &arena, word, on_demand);

    arena_clear(&arena);
    return taken;
}
