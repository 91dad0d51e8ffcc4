#include "client/lib/attach/exclusions.h"

#include "client/lib/attach/ignore_file.h"
#include "client/lib/attach/typed_pattern.h"
#include "client/lib/connection/error.h"
#include "common/files/file_path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool exclusions_init(exclusions_t *self, const char *here, char *const *typed, size_t count)
{
    self->here = here;
    return patterns_parse(&self->arena, (const char *const *)typed, count, &self->typed,
                          error_fault());
}

void exclusions_free(exclusions_t *self)
{
    free(self->files.at);
    arena_clear(&self->arena);
}

static bool is_above(const char *folder, const char *place)
{
    const char *rest = file_path_within(folder, place);

    return rest && *rest;
}

static void files_keep_above(exclusions_t *self, const char *place)
{
    while (self->files.count && !is_above(self->files.at[self->files.count - 1].place, place))
        self->files.count--;
}

/* With no `source`, the folder has no say. */
static bool file_add(exclusions_t *self, const char *source, const char *place)
{
    ignore_file_t file = {.place = arena_string(&self->arena, place)};

    if (source) {
        bool has_slash = source[strlen(source) - 1] == '/';

        file.path = arena_format(&self->arena, "%s%s" IGNORE_FILE, source, has_slash ? "" : "/");
        if (!ignore_file_read(&self->arena, file.path, &file.patterns))
            return false;
    }
    VECTOR_PUSH(self->files, file);
    return true;
}

/* Anyone could put a file in a folder like /tmp, and so change everyone's jobs. */
static bool has_say(const exclusions_t *self, const char *absolute)
{
    struct stat status;

    return file_path_within(self->here, absolute + 1) ||
           (stat(absolute, &status) == 0 && !(status.st_mode & S_IWOTH));
}

static bool files_add_above(exclusions_t *self, const char *place)
{
    bool read = true;
    size_t depth = 0;

    files_keep_above(self, place);
    for (const char *end = place; read && end && *place; end = strchr(end + 1, '/')) {
        if (depth++ < self->files.count)
            continue;

        char *absolute = mem_format("/%.*s", (int)(end - place), place);

        read = file_add(self, has_say(self, absolute) ? absolute : NULL, absolute + 1);
        free(absolute);
    }
    return read;
}

/* A folder that is attached by an absolute path may have its parts named that way too. */
static bool typed_adapt(exclusions_t *self, const char *source)
{
    self->typed_for_top = self->typed;
    if (*source != '/' || self->typed.count == 0)
        return true;

    arena_t *arena = &self->arena;
    const char *folder = arena_format(arena, "/%s", file_path_resolve(arena, "", source));
    const char **texts = arena_alloc(arena, self->typed.count * sizeof *texts);

    for (size_t i = 0; i < self->typed.count; i++) {
        const char *text = self->typed.at[i].text;

        texts[i] = typed_pattern_within(arena, folder, text) ?: text;
    }
    return patterns_parse(arena, texts, self->typed.count, &self->typed_for_top, error_fault());
}

bool exclusions_begin(exclusions_t *self, const char *source, const char *place)
{
    self->top = arena_string(&self->arena, place);
    return typed_adapt(self, source) && files_add_above(self, place) &&
           exclusions_enter(self, source, place);
}

bool exclusions_enter(exclusions_t *self, const char *source, const char *place)
{
    files_keep_above(self, place);
    return file_add(self, source, place);
}

static exclusion_t exclusion_of(const pattern_t *pattern, const char *file)
{
    return (exclusion_t){pattern->negated ? NULL : pattern->text, file};
}

/* As in git, the command line comes first, then the nearest file, and in each the last line. */
exclusion_t exclusions_judge(const exclusions_t *self, arena_t *scratch, const char *place,
                             bool is_folder)
{
    const char *from_top = file_path_within(self->top, place);
    const char *from_here = self->typed.count ? file_path_between(scratch, self->here, place) : "";

    for (size_t i = self->typed.count; i-- > 0;)
        if (pattern_matches(&self->typed_for_top.at[i], from_top, is_folder) ||
            pattern_matches(&self->typed.at[i], from_here, is_folder))
            return exclusion_of(&self->typed.at[i], NULL);
    for (size_t f = self->files.count; f-- > 0;) {
        const ignore_file_t *file = &self->files.at[f];
        const char *path = file_path_within(file->place, place);

        for (size_t i = path && *path ? file->patterns.count : 0; i-- > 0;)
            if (pattern_matches(&file->patterns.at[i], path, is_folder))
                return exclusion_of(&file->patterns.at[i], file->path);
    }
    return (exclusion_t){0};
}
