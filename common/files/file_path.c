#include "common/files/file_path.h"

#include <string.h>

static bool part_is(const char *part, size_t length, const char *name)
{
    return length == strlen(name) && memcmp(part, name, length) == 0;
}

bool file_path_is_plain(const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 0 || part_is(path, length, ".") || part_is(path, length, "..") ||
            strcmp(path + length, "/") == 0)
            return false;
    }
    return true;
}

static int byte_rank(char byte)
{
    return byte == '\0' ? 0 : byte == '/' ? 1 : (unsigned char)byte + 1;
}

int file_path_compare(const char *one, const char *other)
{
    for (; *one && *one == *other; one++)
        other++;
    return byte_rank(*one) - byte_rank(*other);
}

char *file_path_resolve(arena_t *arena, const char *base, const char *word)
{
    char *path = arena_alloc(arena, strlen(base) + strlen(word) + 2);
    char *end = stpcpy(path, base);

    for (size_t length; *word; word += length + (word[length] == '/')) {
        length = strcspn(word, "/");
        if (part_is(word, length, "..")) {
            if (end == path)
                return NULL;
            end = path + file_path_folder_length(path);
        } else if (length > 0 && !part_is(word, length, ".")) {
            if (end > path)
                *end++ = '/';
            end = mempcpy(end, word, length);
        }
        *end = '\0';
    }
    return path;
}

const char *file_path_within(const char *folder, const char *path)
{
    size_t length = strlen(folder);

    if (length == 0)
        return path;
    if (strncmp(folder, path, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

char *file_path_between(arena_t *arena, const char *folder, const char *path)
{
    char *shared = arena_string(arena, folder);
    const char *up = "";

    for (; *shared && !file_path_within(shared, path);
         shared[file_path_folder_length(shared)] = '\0')
        up = *up ? arena_format(arena, "../%s", up) : "..";

    const char *rest = path + strlen(shared);

    rest += strspn(rest, "/");
    return arena_format(arena, "%s%s%s", *up || *rest ? up : ".", *up && *rest ? "/" : "", rest);
}

size_t file_path_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? (size_t)(slash - path) : 0;
}

char *file_path_folder(arena_t *arena, const char *path)
{
    return arena_format(arena, "%.*s", (int)file_path_folder_length(path), path);
}
