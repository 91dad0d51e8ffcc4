/* jm octave. */
#include "client/cli/command_table.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* From libjm's folder: when installed, in the build folder, and in Octave's own package. */
static const char *package_folder(arena_t *arena)
{
    static const char *const places[] = {"jobmanager/octave", "../octave", ".."};
    Dl_info library;

    if (!dladdr(dlsym(RTLD_NEXT, "jm_connect"), &library))
        console_fail(JM_FAILED, "cannot tell which folder libjm is in");

    const char *beside = dirname(arena_format(arena, "%s", library.dli_fname));

    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (access(arena_format(arena, "%s/%s/parpool.m", beside, places[i]), R_OK) == 0)
            return arena_format(arena, "%s/%s", beside, places[i]);
    console_fail(JM_FAILED, "this jm came without its Octave package: build it again with "
                            "octave-dev installed");
}

static int run_octave(invocation_t *invocation)
{
    const char *start[] = {"octave-cli", "--quiet", "--path", package_folder(&invocation->arena)};
    const char *profile = invocation_flag(invocation, "profile");
    char **argv = arena_alloc(&invocation->arena,
                              (COUNT_OF(start) + invocation->operands.count + 2) * sizeof *argv);
    size_t count = COUNT_OF(start);

    if (invocation->operands.count && access(invocation->operands.at[0], R_OK) != 0)
        console_fail(JM_INVALID, "cannot read '%s': %m", invocation->operands.at[0]);
    memcpy(argv, start, sizeof start);
    if (invocation->operands.count)
        argv[count++] = "--no-history";
    for (size_t i = 0; i < invocation->operands.count; i++)
        argv[count++] = invocation->operands.at[i];
    argv[count] = NULL;
    if (profile)
        setenv("JM_PROFILE", profile, 1);
    setenv("JM_OCTAVE_POOL", "1", 1);
    execvp(argv[0], argv);
    console_fail(JM_FAILED, "cannot run %s: %m", argv[0]);
}

const command_t OCTAVE_COMMAND = {
    .name = "octave",
    .operands = "[FILE [ARGUMENT...]]",
    .summary = "Run an Octave script, with its parfor loops on the cluster",
    .details = "The script runs on this machine. Its first parfor opens a pool, unless the script "
               "has opened one. With no file, it gives Octave's prompt.\n"
               "The script's argv() has the arguments: put -- before any that start with a dash. "
               "The exit status is Octave's.",
    .examples = WORDS("jm octave analysis.m", "jm octave --profile lab fit.m -- --subject 7"),
    .most = ANY_NUMBER,
    .run = run_octave,
};
