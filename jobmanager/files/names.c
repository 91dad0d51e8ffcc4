#include "jobmanager/files/names.h"

#include <errno.h>
#include <glob.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define KEY_DIGITS (2 * (size_t)JOB_KEY_SIZE)

stored_name_t stored_name_of(const job_folder_t *folder, const Pb__FileRef *file)
{
    if (!file->digest.len)
        return (stored_name_t){*folder, file->task, file->attempt, .stream = file->stream};
    return (stored_name_t){*folder, .digest = *(const digest_t *)file->digest.data};
}

static char *folder_name(arena_t *arena, const job_folder_t *folder)
{
    char key[KEY_DIGITS + 1];

    sodium_bin2hex(key, sizeof key, folder->key.bytes, JOB_KEY_SIZE);
    return arena_format(arena, "%u-%s", folder->owner, key);
}

static char *file_name(arena_t *arena, const stored_name_t *name)
{
    return name->task ? arena_format(arena, "%u.%u.%d", name->task, name->attempt, name->stream)
                      : arena_string(arena, digest_name(name->digest.bytes).text);
}

char *file_store_folder_path(arena_t *arena, const job_folder_t *folder)
{
    return arena_format(arena, FILES_FOLDER "/%s", folder_name(arena, folder));
}

char *stored_path(arena_t *arena, const stored_name_t *name)
{
    return arena_format(arena, "%s/%s", file_store_folder_path(arena, &name->folder),
                        file_name(arena, name));
}

char *stored_part_path(arena_t *arena, const stored_name_t *name)
{
    char *file = file_name(arena, name);

    return name->task
               ? arena_format(arena, PARTS_FOLDER "/%s.%s", folder_name(arena, &name->folder), file)
               : arena_format(arena, PARTS_FOLDER "/%u-%s", name->folder.owner, file);
}

char *stored_pool_path(arena_t *arena, uint32_t owner, const digest_t *digest)
{
    return arena_format(arena, BLOBS_FOLDER "/%u/%s", owner, digest_name(digest->bytes).text);
}

char *file_store_uses_path(arena_t *arena, const job_folder_t *folder)
{
    return arena_format(arena, USES_FOLDER "/%s", folder_name(arena, folder));
}

char *stored_use_path(arena_t *arena, const stored_name_t *blob)
{
    return arena_format(arena, "%s/%s", file_store_uses_path(arena, &blob->folder),
                        file_name(arena, blob));
}

char *stored_damage_path(arena_t *arena, const stored_name_t *stream)
{
    return arena_format(arena, DAMAGED_FOLDER "/%s", basename(stored_part_path(arena, stream)));
}

char *stored_holders_pattern(arena_t *arena, const stored_name_t *blob)
{
    return arena_format(arena, FILES_FOLDER "/%u-*/%s", blob->folder.owner, file_name(arena, blob));
}

/* Gives the number and moves past the character after it, if that is one of `ends`. */
static bool number_take(const char **text, const char *ends, uint32_t *number)
{
    char *end;

    *number = (uint32_t)strtoul(*text, &end, 10);

    bool taken = end > *text && (*ends ? *end && strchr(ends, *end) : !*end);

    *text = end + 1;
    return taken;
}

/* What follows the owner's number, or NULL. */
static const char *owner_take(const char *path, uint32_t *owner)
{
    const char *slash = strchr(path, '/');
    const char *rest = slash ? slash + 1 : path;

    return number_take(&rest, "-/", owner) ? rest : NULL;
}

static bool key_take(const char *text, job_key_t *key)
{
    return strlen(text) >= KEY_DIGITS &&
           sodium_hex2bin(key->bytes, JOB_KEY_SIZE, text, KEY_DIGITS, NULL, NULL, NULL) == 0;
}

bool file_store_folder_parse(const char *path, job_folder_t *folder)
{
    const char *key = owner_take(path, &folder->owner);

    return key && key_take(key, &folder->key) && !key[KEY_DIGITS];
}

bool stored_path_parse(const char *path, stored_name_t *name)
{
    uint32_t stream = 0;

    *name = (stored_name_t){0};

    const char *rest = owner_take(path, &name->folder.owner);

    if (!rest || digest_parse(rest, &name->digest))
        return rest;
    if (!key_take(rest, &name->folder.key) || !rest[KEY_DIGITS])
        return false;
    rest += KEY_DIGITS + 1;
    if (digest_parse(rest, &name->digest))
        return true;

    bool parsed = number_take(&rest, ".", &name->task) && number_take(&rest, ".", &name->attempt) &&
                  number_take(&rest, "", &stream);

    name->stream = (Pb__Stream)stream;
    return parsed && name->task && (stream < PB__STREAM__NOTE || stream_is_save(name->stream));
}

stored_names_t stored_names_matching(const char *pattern)
{
    stored_names_t names = {0};
    stored_name_t name;
    glob_t found = {0};

    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (stored_path_parse(found.gl_pathv[i], &name))
            VECTOR_PUSH(names, name);
    globfree(&found);
    return names;
}

bool stored_is_lost(int error)
{
    return error == EBADMSG || error == ENODATA || error == EIO || error == EUCLEAN;
}
