/* Any bytes as a daemon's settings. What is accepted is within its bounds. */
#include "common/config/settings.h"
#include "common/base/limits.h"
#include "tests/fuzz/support/fuzz.h"

#include <sanitizer/lsan_interface.h>
#include <string.h>

typedef struct {
    char *name;
    setting_texts_t resource;
    bool shared;
    uint64_t slots, cache;
    int64_t lease;
} values_t;

static const setting_t table[] = {
    {"name", SETTING_TEXT, .offset = offsetof(values_t, name)},
    {"resource", SETTING_TEXTS, .offset = offsetof(values_t, resource)},
    {"shared", SETTING_BOOL, .offset = offsetof(values_t, shared)},
    {"slots", SETTING_COUNT, offsetof(values_t, slots), .least = 1, .most = SLOTS_LIMIT},
    {"cache", SETTING_SIZE, .offset = offsetof(values_t, cache)},
    {"lease", SETTING_DURATION, offsetof(values_t, lease), .least = SECOND, .most = HOUR},
    {.key = NULL},
};

/* libconfig loses a string that it has scanned when a syntax error comes next. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:libconfig_yylex\nleak:strbuf_append\n";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = input_file(data, size);
    values_t values = {.slots = 1, .lease = SECOND};
    arena_t arena = {0};
    fault_t fault;
    size_t count;

    if (settings_read_file(table, &values, &arena, path, &fault)) {
        require(values.slots >= 1 && values.slots <= SLOTS_LIMIT);
        require(values.lease >= SECOND && values.lease <= HOUR);
        settings_describe(table, &values, &arena, &count);
    } else {
        require(strstr(fault.text, path));
    }
    arena_clear(&arena);
    return 0;
}
