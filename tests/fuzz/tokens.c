/* Any text as a token and as a task's credential, by itself and written over a true one. */
#include "common/net/token.h"
#include "common/task/credential.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void text_read(const char *text)
{
    profile_t profile;
    credential_t credential;
    fault_t fault;

    if (strcmp(text, "-") != 0 && token_parse(text, &profile, &fault))
        require(strlen(profile.manager) < sizeof profile.manager &&
                strlen(profile.address) < sizeof profile.address);
    if (credential_parse(text, &credential))
        require(strlen(credential.address) < sizeof credential.address);
}

static void splice_read(const char *real, size_t at, const char *text)
{
    size_t kept = MIN(at, strlen(real));
    char *spliced = mem_format("%.*s%s%s", (int)kept, real, text,
                               real + MIN(kept + strlen(text), strlen(real)));

    text_read(spliced);
    free(spliced);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *token, *credential;
    static arena_t arena;
    curve_key_t key;

    if (!token) {
        token = token_make(&(profile_t){.manager = "lab", .address = "head:27350"}, &key);
        credential = credential_format(&(credential_t){.job = 1, .address = "head:27350"}, &arena);
    }
    if (size == 0)
        return 0;

    char *text = input_text(data + 1, size - 1);

    text_read(text);
    splice_read(token, *data, text);
    splice_read(credential, *data, text);
    free(text);
    return 0;
}
