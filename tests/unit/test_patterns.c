/* Patterns in the syntax of gitignore. */
#include "common/base/text.h"
#include "common/files/patterns.h"
#include "tests/unit/unit.h"

#include <string.h>

/* A path that ends with "/" is a folder. */
static bool chooses(const char *const *texts, const char *path)
{
    arena_t arena = {0};
    size_t count = 0, length = strlen(path);
    bool is_folder = path[length - 1] == '/';
    patterns_t patterns;
    fault_t fault;

    while (texts[count])
        count++;
    ck_assert(patterns_parse(&arena, texts, count, &patterns, &fault));

    bool chosen = patterns_choose(
        patterns, arena_format(&arena, "%.*s", (int)length - is_folder, path), is_folder);

    arena_clear(&arena);
    return chosen;
}

START_TEST(a_pattern_covers_what_git_would_ignore)
{
    static const struct {
        const char *pattern, *yes[4], *no[4];
    } cases[] = {
        {"*.csv", {"a.csv", "d/e/.csv", "x.csv/y", "../out/a.csv"}, {"a.csvx", "a.CSV"}},
        {"out/", {"out/", "out/a", "d/out/e/f"}, {"out", "d/out", "outer/a"}},
        {"/out", {"out", "out/a"}, {"d/out", "../out"}},
        {"./out", {"out"}, {"d/out"}},
        {"d/*.o", {"d/a.o"}, {"d/e/a.o", "e/d/a.o"}},
        {"**/d/a", {"d/a", "x/d/d/a"}, {"d/x/a"}},
        {"d/**", {"d/a", "d/e/f"}, {"d/", "x/d/a"}},
        {"a/**/b/**/c", {"a/b/c", "a/b/x/b/y/c"}, {"a/c", "a/b"}},
        {"a**b/c", {"axb/c"}, {"a/b/c"}},
        {"[a-c]?", {"b1"}, {"d1", "b"}},
        {"\\!a\\*", {"!a*"}, {"!ab"}},
        {".*", {".git/config"}, {"../a"}},
        {"../out", {"../out/a"}, {"out/a"}},
        {"./", {"a", "d/a"}, {"../a"}},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *texts = WORDS(cases[i].pattern);

        for (size_t k = 0; k < COUNT_OF(cases[i].yes); k++) {
            const char *yes = cases[i].yes[k], *no = cases[i].no[k];

            ck_assert_msg(!yes || chooses(texts, yes), "%s misses %s", *texts, yes);
            ck_assert_msg(!no || !chooses(texts, no), "%s takes %s", *texts, no);
        }
    }
}
END_TEST

START_TEST(the_last_pattern_decides)
{
    ck_assert(chooses(WORDS("out/", "!*.tmp"), "out/a"));
    ck_assert(!chooses(WORDS("out/", "!*.tmp"), "out/a.tmp"));
    ck_assert(!chooses(WORDS("out/", "!*.tmp"), "a"));
    ck_assert(chooses(WORDS("!tmp/"), "a"));
    ck_assert(!chooses(WORDS("!tmp/"), "tmp/a"));
    ck_assert(chooses(WORDS("!tmp/", "*.log"), "tmp/a.log"));
}
END_TEST

START_TEST(many_wild_cards_take_no_time)
{
    bytes_t pattern = {0}, path = {0};

    for (int i = 0; i < 60; i++) {
        bytes_format(&pattern, "**/*a*a*a*a*a*a*a*a/");
        bytes_format(&path, "%s/%s/", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab", "aaaaaaaa");
    }
    bytes_format(&pattern, "b");
    ck_assert(!chooses(WORDS((char *)pattern.at), (char *)path.at));
    free(pattern.at);
    free(path.at);
}
END_TEST

START_TEST(what_can_match_nothing_is_refused)
{
    arena_t arena = {0};
    pattern_t pattern;
    fault_t fault;

    for (const char *const *text = WORDS("", "!", "/", "a\\", "a\\/b"); *text; text++)
        ck_assert(!pattern_parse(&arena, *text, &pattern, &fault));
    arena_clear(&arena);
}
END_TEST

UNIT_MAIN("patterns", a_pattern_covers_what_git_would_ignore, the_last_pattern_decides,
          many_wild_cards_take_no_time, what_can_match_nothing_is_refused)
