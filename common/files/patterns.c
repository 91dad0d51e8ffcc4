#include "common/files/patterns.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

static bool ends_in_escape(const char *part)
{
    while (*part && !(*part == '\\' && !part[1]))
        part += *part == '\\' ? 2 : 1;
    return *part;
}

static bool is_any_names(const char *part)
{
    return strlen(part) >= 2 && !part[strspn(part, "*")];
}

bool pattern_parse(arena_t *arena, const char *text, pattern_t *pattern, fault_t *fault)
{
    const char *body = text + (*text == '!');
    size_t length = strlen(body);

    if (length >= PATH_MAX)
        return fault_set(fault, FAULT_INPUT, "a pattern can have at most %d bytes", PATH_MAX - 1);
    if (!body[strspn(body, "/")])
        return fault_set(fault, FAULT_INPUT, "the pattern '%s' names nothing", text);
    *pattern = (pattern_t){arena_string(arena, text),
                           arena_alloc(arena, (length / 2 + 2) * sizeof *pattern->parts),
                           .negated = body > text, .folders_only = body[length - 1] == '/',
                           .anchored = strcspn(body, "/") < length - 1};
    for (char *rest = arena_string(arena, body), *part; (part = strsep(&rest, "/"));) {
        if (ends_in_escape(part))
            return fault_set(fault, FAULT_INPUT,
                             "in the pattern '%s' a name ends with a backslash: part folders "
                             "with /, and write \\\\ for a backslash",
                             text);
        if (*part && strcmp(part, ".") != 0)
            pattern->parts[pattern->count++] =
                pattern->anchored && is_any_names(part) ? NULL : part;
    }
    /* "." and a last "**" stand for what is in a folder, and not for the folder itself. */
    pattern->anchored |= pattern->count == 0;
    pattern->folders_only &= pattern->count > 0;
    if (pattern->count == 0 || !pattern->parts[pattern->count - 1])
        pattern->parts[pattern->count++] = "*";
    return true;
}

bool patterns_parse(arena_t *arena, const char *const *texts, size_t count, patterns_t *patterns,
                    fault_t *fault)
{
    pattern_t *all = count ? arena_alloc(arena, count * sizeof *all) : NULL;

    for (size_t i = 0; i < count; i++)
        if (!pattern_parse(arena, texts[i], &all[i], fault))
            return false;
    *patterns = (patterns_t){all, count};
    return true;
}

/* Takes the first name of `path`. No wild card stands for "..". */
static bool name_matches(const char *part, const char *path)
{
    char name[PATH_MAX];
    size_t length = MIN(strcspn(path, "/"), sizeof name - 1);

    *(char *)mempcpy(name, path, length) = '\0';
    return strcmp(name, "..") == 0 ? strcmp(part, name) == 0 : fnmatch(part, name, 0) == 0;
}

static const char *name_after(const char *path)
{
    return path + strcspn(path, "/") + 1;
}

/* Only the latest "**" is ever tried again, so the time is at most parts times names. */
static bool parts_match(const pattern_t *self, const char *name, const char *end)
{
    const char *retry_name = NULL;
    size_t part = 0, retry_part = 0;

    while (name < end) {
        if (part < self->count && !self->parts[part]) {
            retry_part = ++part;
            retry_name = name;
        } else if (part < self->count && name_matches(self->parts[part], name)) {
            part++;
            name = name_after(name);
        } else if (retry_name) {
            part = retry_part;
            name = retry_name = name_after(retry_name);
        } else {
            return false;
        }
    }
    return part == self->count;
}

static bool start_matches(const pattern_t *self, const char *path, size_t length, bool is_folder)
{
    if (self->folders_only && !is_folder)
        return false;
    if (self->anchored)
        return parts_match(self, path, path + length);

    const char *slash = memrchr(path, '/', length);

    return name_matches(self->parts[0], slash ? slash + 1 : path);
}

bool pattern_matches(const pattern_t *self, const char *path, bool is_folder)
{
    return start_matches(self, path, strlen(path), is_folder);
}

bool pattern_covers(const pattern_t *self, const char *path, bool is_folder)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        if (start_matches(self, path, (size_t)(slash - path), true))
            return true;
    return pattern_matches(self, path, is_folder);
}

bool patterns_choose(patterns_t self, const char *path, bool is_folder)
{
    for (size_t i = self.count; i-- > 0;)
        if (pattern_covers(&self.at[i], path, is_folder))
            return !self.at[i].negated;
    return self.count == 0 || self.at[0].negated;
}
