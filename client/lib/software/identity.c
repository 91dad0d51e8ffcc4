#include "client/lib/software/identity.h"

#include "client/lib/attach/known_digests.h"
#include "client/lib/software/libraries.h"
#include "client/lib/software/packing.h"
#include "client/lib/software/walk.h"

#include <stdlib.h>
#include <string.h>

#define WORDS_LIMIT 4096
#define BETWEEN_WORDS " \t\n;|&<>()'\"`="

/* Reads it only if its version is new. */
static digest_t contents_of(known_digests_t *known, const software_piece_t *piece, bytes_t *buffer)
{
    digest_t digest;
    piece_reading_t reading;

    buffer->count = 0;
    bytes_append(buffer, &piece->version, sizeof piece->version);
    bytes_add_text(buffer, piece->source);
    wire_encode(&piece->entry, buffer);

    digest_key_t key = digest_key_of(buffer->at, buffer->count);

    if (known_digests_find(known, key, &digest))
        return digest;
    if (!packing_read(piece, &reading))
        return digest_of(&key, sizeof key);
    digest = digest_of(&reading.checksum, sizeof reading.checksum);
    if (reading.lasts)
        known_digests_add(known, key, &digest);
    return digest;
}

/* Python writes its bytecode as it runs. */
void identity_add_pieces(digester_t *identity, const software_pieces_t *pieces)
{
    arena_t arena = {0};
    memos_t memos = memos_open(&arena);
    known_digests_t *known = known_digests_open(&memos);
    bytes_t buffer = {0};

    for (size_t i = 0; i < pieces->count; i++) {
        const software_piece_t *piece = &pieces->at[i];
        Pb__FileEntry entry = piece->entry;

        if (strstr(entry.path, "__pycache__"))
            continue;

        digest_t contents = entry.kind == PB__FILE_ENTRY__KIND__FILE && entry.size
                                ? contents_of(known, piece, &buffer)
                                : (digest_t){0};

        entry.modified = 0;
        buffer.count = 0;
        wire_encode(&entry, &buffer);
        digester_add(identity, buffer.at, buffer.count);
        digester_add(identity, &contents, sizeof contents);
    }
    free(buffer.at);
    known_digests_close(&known);
    memos_close(&memos);
    arena_clear(&arena);
}

static void text_add(digester_t *identity, const char *text)
{
    digester_add(identity, text, strlen(text) + 1);
}

static bool program_add(software_pieces_t *pieces, const char *name, const char *path)
{
    struct stat status;
    bool found = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & S_IXUSR;

    if (found)
        software_pieces_add_file(pieces, (char *)name, path, &status);
    return found;
}

bool identity_add_software(digester_t *identity, const software_t *software)
{
    size_t count = software->folders.count;
    software_pieces_t *walked = mem_zeroed((count + 1) * sizeof *walked), all = {0};
    bool listed = true;

    for (size_t i = 0; listed && i < count; i++) {
        text_add(identity, software->folders.at[i].path);
        listed = software_walk(software, &software->folders.at[i], &walked[i]);
    }
    if (listed)
        libraries_find(software, walked, WIRE_NEW(software->arena, software), &walked[count]);
    for (size_t i = 0; i <= count; i++) {
        for (size_t piece = 0; piece < walked[i].count; piece++)
            VECTOR_PUSH(all, walked[i].at[piece]);
        free(walked[i].at);
    }
    if (software->python)
        program_add(&all, software->python, software->python_real);
    for (size_t i = 0; i < software->packages.count; i++)
        text_add(identity, software->packages.at[i]);
    identity_add_pieces(identity, &all);
    free(all.at);
    free(walked);
    return listed;
}

static void word_look_up(software_pieces_t *pieces, const software_t *software, const char *word)
{
    char *folders = arena_string(software->arena, software_variable(software, "PATH"));

    if (*word == '/')
        program_add(pieces, word, word);
    for (const char *folder; !strchr(word, '/') && (folder = strsep(&folders, ":"));)
        if (*folder == '/' &&
            program_add(pieces, word, arena_format(software->arena, "%s/%s", folder, word)))
            return;
}

void identity_add_programs(digester_t *identity, const software_t *software,
                           const Pb__JobSpec *spec)
{
    software_pieces_t pieces = {0};
    size_t words = 0;

    for (size_t i = 0; i < spec->n_argv; i++) {
        char *rest = arena_string(software->arena, spec->argv[i]);

        for (const char *word; words < WORDS_LIMIT && (word = strsep(&rest, BETWEEN_WORDS));) {
            words += *word != '\0';
            if (*word)
                word_look_up(&pieces, software, word);
        }
    }
    identity_add_pieces(identity, &pieces);
    free(pieces.at);
}
