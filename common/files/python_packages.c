#include "common/files/python_packages.h"

#include "common/base/fs.h"
#include "common/base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

const char *python_packages_find(const python_packages_t *self, const char *package)
{
    size_t length = strcspn(package, " ") + 1;

    for (size_t i = 0; i < self->count; i++)
        if (strncmp(self->at[i], package, length) == 0)
            return self->at[i];
    return NULL;
}

/* Debian leaves the version out of some names. */
static char *version_read(arena_t *arena, const char *site, const char *name)
{
    static const char KEY[] = "\nVersion: ";
    char *path = arena_format(arena, "%s/%s/PKG-INFO", site, name), *version = "";
    bytes_t text = {0};
    fault_t ignored;
    char *line = fs_read_file(path, MIB, &text, &ignored) ? strstr((char *)text.at, KEY) : NULL;

    if (line) {
        line += strlen(KEY);
        version = arena_format(arena, "%.*s", (int)strcspn(line, "\r\n"), line);
    }
    free(text.at);
    return version;
}

/* From NAME[-VERSION[-pyX.Y]].SUFFIX. The installers are left out: jobs do not compute with them.
 */
static char *package_named(arena_t *arena, const char *site, const char *entry)
{
    const char *suffix = strrchr(entry, '.');

    if (!suffix || !text_is_among(suffix, WORDS(".dist-info", ".egg-info")))
        return NULL;

    char *rest = arena_format(arena, "%.*s", (int)(suffix - entry), entry);
    char *name = strsep(&rest, "-"), *version = strsep(&rest, "-");

    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '.' ? '_' : tolower((unsigned char)*letter));
    if (text_is_among(name, WORDS("pip", "setuptools", "wheel")))
        return NULL;
    return arena_format(arena, "%s %s", name, version ?: version_read(arena, site, entry));
}

/* In order of name, so that a folder with leftovers of two versions reads the same everywhere. */
void python_packages_add(python_packages_t *self, arena_t *arena, const char *site)
{
    struct dirent **entries = NULL;

    for (int i = scandir(site, &entries, NULL, versionsort); i-- > 0; free(entries[i])) {
        char *package = package_named(arena, site, entries[i]->d_name);

        if (package && !python_packages_find(self, package))
            VECTOR_PUSH(*self, package);
    }
    free(entries);
}
