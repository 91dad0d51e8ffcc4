/* Lists of files from a peer: none may lead out of the scratch folder, or through a link. */
#include "common/files/file_path.h"
#include "common/files/results_stream.h"
#include "common/task/inherited.h"
#include "tests/unit/unit.h"

#include <string.h>

#define PATHS(...) ((const char *const[]){__VA_ARGS__, NULL})

static arena_t arena;

/* "a/" is a folder, "a@" a link, and anything else an empty file. */
static Pb__FileEntry *entry_make(const char *text)
{
    static uint8_t digest[DIGEST_SIZE];
    Pb__FileEntry *entry = WIRE_NEW(&arena, file_entry);
    size_t length = strlen(text);

    entry->kind = text[length - 1] == '/'   ? PB__FILE_ENTRY__KIND__FOLDER
                  : text[length - 1] == '@' ? PB__FILE_ENTRY__KIND__LINK
                                            : PB__FILE_ENTRY__KIND__FILE;
    entry->path = arena_format(&arena, "%.*s", (int)length - (entry->kind != 0), text);
    entry->digest = (ProtobufCBinaryData){DIGEST_SIZE, digest};
    return entry;
}

static bool decodes(manifest_t *manifest, const char *work, const char *const *paths)
{
    Pb__Manifest list = PB__MANIFEST__INIT;
    Pb__FileEntry *entries[16];
    bytes_t encoded = {0};
    fault_t fault;

    for (; paths[list.n_entries]; list.n_entries++)
        entries[list.n_entries] = entry_make(paths[list.n_entries]);
    list.entries = entries;
    list.work = (char *)work;
    wire_encode(&list, &encoded);
    manifest_free(manifest);

    bool decoded = manifest_decode(manifest, encoded.at, encoded.count, &fault);

    free(encoded.at);
    return decoded;
}

START_TEST(paths_resolve_below_the_top)
{
    ck_assert_str_eq(file_path_resolve(&arena, "a/b", ".././/c/./d/"), "a/c/d");
    ck_assert_str_eq(file_path_resolve(&arena, "a", ".."), "");
    ck_assert_ptr_null(file_path_resolve(&arena, "a", "x/../../.."));
    ck_assert_ptr_null(file_path_within("a", "ab/c"));
    ck_assert_int_lt(file_path_compare("a/z", "a b"), 0);
}

START_TEST(only_a_tree_in_order_is_a_manifest)
{
    manifest_t manifest = {0};

    ck_assert(decodes(&manifest, "w", PATHS("w/", "w/a/", "w/a/x", "w/a b", "w/link@")));
    ck_assert(!decodes(&manifest, "w", PATHS("w/", "w/link@", "w/link/x")));
    ck_assert(!decodes(&manifest, "w", PATHS("w/", "w/../", "w/../x")));
    ck_assert(!decodes(&manifest, "", PATHS("/x")));
    ck_assert(!decodes(&manifest, "w", PATHS("w/", "w/x", "w/x@")));
    ck_assert(!decodes(&manifest, "w", PATHS("w/", "w/b", "w/a")));
    ck_assert(!decodes(&manifest, "w", PATHS("w@")));
    ck_assert(!decodes(&manifest, "..", PATHS("w/")));
    manifest_free(&manifest);
}

static bool result_decodes(const char *path, uint64_t size, uint64_t left)
{
    Pb__FileEntry *entry = entry_make(path);
    bytes_t encoded = {0};

    entry->size = size;
    wire_encode(entry, &encoded);

    bool decoded = result_entry_decode(&arena, encoded.at, encoded.count, left);

    free(encoded.at);
    return decoded;
}

START_TEST(a_result_has_a_plain_path_and_its_bytes)
{
    ck_assert(result_decodes("a/..b", 5, 5 + DIGEST_SIZE));
    ck_assert(!result_decodes("a", 5, 4 + DIGEST_SIZE));
    ck_assert(!result_decodes("a", UINT64_MAX - 1, 100));
    ck_assert(!result_decodes("a/", 5, 100));
    for (const char *const *path = PATHS("../a", "/a", "a/../../b", "a//b", "./a"); *path; path++)
        ck_assert_msg(!result_decodes(*path, 0, 100), "%s", *path);
}

START_TEST(nothing_is_laid_through_an_inherited_link)
{
    const char *const *results = PATHS("data@", "door@", "door/x", "file/y");
    const char *const *expected = PATHS("w", "w/data", "w/door", "w/door/x", "w/file", "w/file/y",
                                        "w/jm-7", "w/jm-7/2", "w/jm-7/2/door");
    cache_entry_t cache_entry = {.job = 7};
    inherited_t inherited = {0};
    manifest_t manifest = {0};
    size_t count = 0;

    ck_assert(decodes(&manifest, "w", PATHS("w/", "w/data/", "w/data/x", "w/file")));
    for (uint32_t i = 0; results[i]; i++)
        VECTOR_PUSH(inherited.files,
                    (inherited_file_t){{entry_make(results[i]), &cache_entry}, i + 1});

    layout_t above = inherited_layout(&inherited, &(inherited_t){0}, "w");
    layout_t layout = layout_make(&manifest, &(task_name_t){0}, &above);

    for (; expected[count] && count < layout.count; count++)
        ck_assert_str_eq(layout.at[count].entry->path, expected[count]);
    ck_assert(!expected[count] && count == layout.count);
    free(above.at);
    free(layout.at);
    inherited_free(&inherited);
    manifest_free(&manifest);
}

UNIT_MAIN("manifest", paths_resolve_below_the_top, only_a_tree_in_order_is_a_manifest,
          a_result_has_a_plain_path_and_its_bytes, nothing_is_laid_through_an_inherited_link)
