#include "client/lib/submit/ship.h"

#include "client/lib/attach/architecture.h"
#include "client/lib/attach/pack.h"
#include "client/lib/connection/cluster.h"
#include "client/lib/submit/job_image.h"
#include "client/lib/submit/job_software.h"
#include "client/lib/submit/named.h"
#include "client/lib/submit/needs.h"
#include "client/lib/submit/origin.h"
#include "client/lib/submit/own_results.h"
#include "client/lib/submit/reuse_facts.h"
#include "common/base/clock.h"
#include "common/base/units.h"
#include "common/files/directory_id.h"
#include "common/files/file_path.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

bool ship_take_directory(draft_t *draft)
{
    char here[PATH_MAX];

    if (!getcwd(here, sizeof here))
        return error_set(FAULT_INPUT, "cannot tell the current directory: %m");
    draft->spec.directory = arena_string(&draft->arena, here);
    draft->spec.directory_id = directory_id_read(&draft->arena, here, error_fault());
    return draft->spec.directory_id;
}

static bool mode_choose(const jm_t *jm, const jm_spec_t *spec, draft_t *draft)
{
    bool asked = draft->scratch || draft->attach.count;
    bool shared = !draft->options.reuse && /* which has to know what tasks read */
                  (jm_is_personal(jm) || draft->spec.directory_id->networked);

    draft->spec.shipped = asked || !(draft->in_place || shared);
    if (draft->spec.shipped && !asked && draft->spec.shell && draft->options.reuse)
        return error_set(FAULT_INPUT, "--reuse has to know which files a --shell script reads: add "
                                      "--attach PATH, or --scratch if it reads none from here");
    if (draft->spec.shipped && !asked && draft->spec.shell)
        return error_set(FAULT_INPUT,
                         "workers may not have this directory, and a --shell script does not show "
                         "which files it needs: add --attach PATH, --scratch or --in-place");
    if (!draft->spec.shipped && spec->trial.results.count)
        cluster_notice(jm, "tasks run in place, so all that they write stays here: --results "
                           "needs --scratch or --attach");
    reuse_facts_begin(jm, spec, draft);
    draft->options.preview &= draft->options.reuse;
    return true;
}

static bool checkpoint_check(const jm_t *jm, const jm_spec_t *spec, draft_t *draft)
{
    if (spec->trial.spec.checkpoint_every && !draft->checkpoint.count)
        cluster_notice(jm, "--checkpoint-every does nothing without --checkpoint PATH");
    for (size_t i = 0; draft->spec.shipped && i < draft->checkpoint.count; i++) {
        const char *path = draft->checkpoint.at[i];

        if (*path == '/' || !file_path_resolve(&draft->arena, "", path))
            return error_set(FAULT_INPUT,
                             "--checkpoint: '%s' is outside the task's own directory on the "
                             "worker: have it saved at a relative path, or run --in-place",
                             path);
    }
    return true;
}

static void architecture_require(draft_t *draft)
{
    const char *program = draft->spec.argv[0];
    bool is_attached = !draft->spec.shell && *program != '/' && strchr(program, '/');
    const char *name = is_attached ? architecture_of_program(program) : NULL;

    if (name)
        needs_of(draft)->architecture = (char *)name;
}

static void files_list(gather_t *gather)
{
    for (gathered_t *item = NULL; (item = gather_next(gather, item));)
        if (item->source && item->entry.kind != PB__FILE_ENTRY__KIND__FOLDER)
            cluster_notice(gather->jm, "would send '%s' (%s)%s", item->source,
                           units_size(item->entry.size).text,
                           item->entry.on_demand ? " to the tasks that name it" : "");
    cluster_notice(gather->jm, "would send %s in all", units_size(gather->bytes).text);
}

static bool files_attach(jm_t *jm, const jm_spec_t *spec, draft_t *draft)
{
    gather_t gather;

    if (draft->results.count)
        jm->chose_results = true;
    gather_init(&gather, jm, draft->spec.directory);
    gather.lists_left_out = draft->dry_run;

    bool attached =
        gather_attachments(&gather, draft) && named_gather(&gather, &draft->spec, &spec->rows);

    if (attached && draft->options.reuse) {
        own_results_leave_out(spec, draft, &gather);
        reuse_facts_add_files(draft, &gather);
    }
    if (attached && draft->dry_run) {
        gather.named.count = 0; /* nothing is attached, and the list has them */
        gather_report(&gather);
        files_list(&gather);
    } else if (attached) {
        gather_report(&gather);
    }
    if (attached && gather.count && (!draft->dry_run || draft->options.preview))
        attached = pack_send(&gather, draft);
    gather_free(&gather);
    draft->spec.attached_at = (uint64_t)clock_wall();
    return attached;
}

bool ship_environment(jm_t *jm, draft_t *draft)
{
    char *program = draft->spec.argv[0];

    origin_note(draft);
    if (!(draft->image ? job_image_prepare(jm, draft) : job_software_prepare(jm, draft)))
        return false;
    if (draft->spec.argv[0] != program)
        draft->spec.origin->program = program;
    if (draft->spec.shipped)
        architecture_require(draft);
    return true;
}

bool ship_prepare(jm_t *jm, const jm_spec_t *spec, draft_t *draft)
{
    return ship_take_directory(draft) && mode_choose(jm, spec, draft) &&
           checkpoint_check(jm, spec, draft) && ship_environment(jm, draft) &&
           (!draft->spec.shipped || files_attach(jm, spec, draft));
}
