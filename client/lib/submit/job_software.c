#include "client/lib/submit/job_software.h"

#include "client/lib/software/find.h"
#include "client/lib/software/identity.h"
#include "client/lib/software/send.h"
#include "client/lib/submit/needs.h"
#include "client/lib/submit/reuse_facts.h"

#include <string.h>
#include <sys/utsname.h>

static void variable_set(draft_t *draft, const char *name, const char *value)
{
    draft_set_env(draft, arena_format(&draft->arena, "%s=%s", name, value));
}

/* As its own `activate` script would. */
static void environment_activate(software_t *software, draft_t *draft)
{
    const char *prefix = software_absolute(software, draft->environment);
    const char *path = software_variable(software, "PATH");

    if (software_has(software, prefix, "bin"))
        variable_set(draft, "PATH",
                     arena_format(&draft->arena, "%s/bin:%s", prefix,
                                  *path ? path : "/usr/local/bin:/usr/bin:/bin"));
    if (software_has(software, prefix, "pyvenv.cfg"))
        variable_set(draft, "VIRTUAL_ENV", prefix);
    else if (software_has(software, prefix, "conda-meta"))
        variable_set(draft, "CONDA_PREFIX", prefix);
    software->variables = draft_variables(draft);
}

static bool software_choose(software_t *software, draft_t *draft)
{
    for (size_t i = 0; i < draft->software.count; i++)
        if (!software_add_named(software, draft->software.at[i]))
            return false;
    if (draft->environment) {
        if (!software_has(software, draft->environment, "."))
            return error_set(FAULT_INPUT,
                             "--environment takes an environment's folder or '" ENVIRONMENT_NONE
                             "', and there is no folder '%s'",
                             draft->environment);
        environment_activate(software, draft);
        if (!software_add_named(software, draft->environment))
            return false;
    }
    /* A runner's launcher is the client's own doing, and the client names its software. */
    software_add_command(software, &draft->spec, draft->environment || draft->spec.function);
    return true;
}

/* A task's home is not the submitter's, and may hold other packages. */
static void draft_adapt(const software_t *software, draft_t *draft)
{
    struct utsname machine;

    if (software->user_base)
        variable_set(draft, "PYTHONUSERBASE", software->user_base);
    else if (software->reads_user_site)
        variable_set(draft, "PYTHONNOUSERSITE", "1");
    if (software->folders.count && uname(&machine) == 0)
        needs_of(draft)->architecture = arena_string(&draft->arena, machine.machine);
}

static bool software_attach(jm_t *jm, software_t *software, draft_t *draft)
{
    software_order_t order = {jm,
                              draft->key,
                              .insists = draft->environment,
                              .in_place = !draft->spec.shipped,
                              .dry_run = draft->dry_run,
                              .spare = draft->options.ephemeral,
                              .quiet = draft->spec.function};

    if (!software->folders.count && !software->python && !software->compiled)
        return true;
    draft_adapt(software, draft);
    return (draft->spec.software = software_send(software, &order));
}

static bool software_identify(const software_t *software, draft_t *draft)
{
    if (!draft->spec.reuse)
        return true;

    digester_t *identity = digester_new();
    bool identified = identity_add_software(identity, software);

    if (!draft->spec.function)
        identity_add_programs(identity, software, &draft->spec);
    reuse_facts_set_software(draft, &identity);
    return identified;
}

bool job_software_prepare(jm_t *jm, draft_t *draft)
{
    Pb__JobSpec *spec = &draft->spec;
    bool is_personal = jm_is_personal(jm);

    if (draft->environment ? strcmp(draft->environment, ENVIRONMENT_NONE) == 0
                           : is_personal && !draft->spec.shipped)
        return true;

    software_t software = {&draft->arena, draft_variables(draft), .is_runner = spec->function};
    bool prepared = software_choose(&software, draft);

    if (software.program) {
        spec->argv = arena_copy(&draft->arena, spec->argv, spec->n_argv * sizeof *spec->argv);
        spec->argv[0] = (char *)software.program;
    }
    prepared = prepared && software_identify(&software, draft) &&
               (is_personal || software_attach(jm, &software, draft));
    software_free(&software);
    return prepared;
}
