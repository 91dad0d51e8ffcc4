#include "worker/host/signature.h"

#include "common/base/fs.h"
#include "common/base/kernel_file.h"

#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#define FILE_LIMIT (64 * KIB)
#define PERMANENT_ADDRESS "0" /* NET_ADDR_PERM */

static char *first_line(arena_t *arena, const char *folder, const char *name)
{
    char *text = kernel_file_read(arena, folder, name);

    return arena_format(arena, "%.*s", (int)strcspn(text, "\n"), text);
}

/* Bridges and tunnels have no device, and a wireless card may take a new address at each boot. */
static const char *cards_list(arena_t *arena)
{
    const char *list = "";
    glob_t found = {0};

    glob("/sys/class/net/*/device", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *card = dirname(found.gl_pathv[i]);

        if (strcmp(first_line(arena, card, "addr_assign_type"), PERMANENT_ADDRESS) == 0)
            list = arena_format(arena, "%s%s%s", list, *list ? " " : "",
                                first_line(arena, card, "address"));
    }
    globfree(&found);
    return list;
}

signature_t signature_of_host(arena_t *arena, const char *name)
{
    return (signature_t){.name = name,
                         .called = name,
                         .uuid = first_line(arena, "/sys/class/dmi/id", "product_uuid"),
                         .machine_id = first_line(arena, "/etc", "machine-id"),
                         .cards = cards_list(arena)};
}

static char *file_path(arena_t *arena, const char *state)
{
    return arena_format(arena, "%s/machine", state);
}

static char *file_read(arena_t *arena, const char *state)
{
    bytes_t bytes = {0};
    fault_t ignored;
    bool read = fs_read_file(file_path(arena, state), FILE_LIMIT, &bytes, &ignored);
    char *text = arena_string(arena, read ? (char *)bytes.at : "");

    free(bytes.at);
    return text;
}

/* One line for each. No name has a control character. */
bool signature_load(arena_t *arena, const char *state, signature_t *signature)
{
    const char **fields[] = {&signature->name, &signature->called, &signature->uuid,
                             &signature->machine_id, &signature->cards};
    char *text = file_read(arena, state);

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = strsep(&text, "\n");
    return text && *signature->called && strlen(signature->called) <= NAME_LIMIT;
}

bool signature_save(const char *state, const signature_t *signature, fault_t *fault)
{
    arena_t arena = {0};
    const char *text =
        arena_format(&arena, "%s\n%s\n%s\n%s\n%s\n", signature->name, signature->called,
                     signature->uuid, signature->machine_id, signature->cards);
    bool saved = strcmp(file_read(&arena, state), text) == 0 ||
                 fs_replace_file(file_path(&arena, state), text, strlen(text), 0600, fault);

    arena_clear(&arena);
    return saved;
}

static bool differ(const char *one, const char *other)
{
    return *one && *other && strcmp(one, other) != 0;
}

/* Cards come and go with docks and drivers, so one in common is enough. */
static bool cards_differ(const char *one, const char *other)
{
    for (const char *at = one; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");

        if (memmem(other, strlen(other), at, length))
            return false;
        at += length;
    }
    return *one && *other;
}

/* Some makers give all their boards one UUID, so the cards count too. The machine id counts only
 * without a UUID, since a system that boots from a read-only image has a new one each time. */
bool signature_same_hardware(const signature_t *one, const signature_t *other)
{
    bool by_firmware = *one->uuid && *other->uuid;

    return !cards_differ(one->cards, other->cards) &&
           !(by_firmware ? differ(one->uuid, other->uuid)
                         : differ(one->machine_id, other->machine_id));
}
