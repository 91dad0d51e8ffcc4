/* Any bytes as a profile. */
#include "common/config/profile.h"
#include "tests/fuzz/support/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = input_file(data, size);
    profile_default_t *defaults;
    arena_t arena = {0};
    fault_t fault = {0};
    profile_t profile;
    size_t count;

    if (profile_read(path, &profile, &fault))
        require(strlen(profile.manager) + strlen(profile.address) + strlen(profile.user) < size);
    else
        require(strstr(fault.text, path));
    if (profile_defaults(path, &arena, &defaults, &count, &fault))
        for (size_t i = 0; i < count; i++)
            require(strlen(defaults[i].option) < size && defaults[i].value);
    arena_clear(&arena);
    return 0;
}
