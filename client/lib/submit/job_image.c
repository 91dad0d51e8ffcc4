#include "client/lib/submit/job_image.h"

#include "client/lib/attach/architecture.h"
#include "client/lib/image/image.h"
#include "client/lib/software/changes.h"
#include "client/lib/software/identity.h"
#include "client/lib/submit/environment.h"
#include "client/lib/submit/job_software.h"
#include "client/lib/submit/needs.h"
#include "client/lib/submit/origin.h"
#include "client/lib/submit/reuse_facts.h"
#include "common/base/units.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define APPTAINER_SCRIPTS ".singularity.d/env"

/* Apptainer keeps an image's variables as shell scripts. */
static char *const APPTAINER_LAUNCHER[] = {
    "/bin/sh", "-c",
    "for jm_file in /" APPTAINER_SCRIPTS "/*.sh; do . \"$jm_file\"; done; exec \"$@\"", "sh"};

static bool is_inherited(char *const *inherited, const char *entry)
{
    while (*inherited && strcmp(*inherited, entry) != 0)
        inherited++;
    return *inherited;
}

static void variable_offer(draft_t *draft, const char *entry)
{
    if (!draft_find_env(draft, entry))
        draft_set_env(draft, (char *)entry);
}

/* The job's own come first, and then the image's. Of those that every job takes from its submitter,
 * all but the locale and the time zone name folders on the submitter's machine. */
static void variables_arrange(draft_t *draft, const image_t *image)
{
    char **inherited = environment_for_job(&draft->arena);
    size_t kept = 0;

    for (size_t i = 0; i < draft->env.count; i++)
        if (!is_inherited(inherited, draft->env.at[i]) ||
            origin_sets_variable(draft->origins.at, draft->origins.count, draft->env.at[i]))
            draft->env.at[kept++] = draft->env.at[i];
    draft->env.count = kept;
    for (size_t i = image->variables.count; i-- > 0;)
        variable_offer(draft, image->variables.at[i]);
    variable_offer(draft, DEFAULT_PATH);
    for (; *inherited; inherited++)
        if (fnmatch("@(LANG*|LC_*|TZ)=*", *inherited, FNM_EXTMATCH) == 0)
            variable_offer(draft, *inherited);
}

static void contents_note(draft_t *draft, const software_pieces_t *pieces)
{
    const char *architecture = NULL;

    for (const software_piece_t *piece = pieces->at; piece < pieces->at + pieces->count; piece++) {
        if (fnmatch(APPTAINER_SCRIPTS "/*.sh", piece->entry.path, FNM_PATHNAME) == 0) {
            draft->spec.image->launcher = (char **)APPTAINER_LAUNCHER;
            draft->spec.image->n_launcher = COUNT_OF(APPTAINER_LAUNCHER);
        }
        if (!architecture && piece->source &&
            fnmatch("?(usr/)bin/*", piece->entry.path, FNM_EXTMATCH) == 0)
            architecture = architecture_of_program(piece->source);
    }
    if (architecture)
        needs_of(draft)->architecture = (char *)architecture;
}

static bool pieces_send(jm_t *jm, draft_t *draft, const char *path, const software_pieces_t *pieces)
{
    Pb__SoftwareFolder *root = draft->spec.image->root = WIRE_NEW(&draft->arena, software_folder);

    if (draft->dry_run) {
        cluster_notice(jm, "would send the image '%s' to workers that lack it", draft->image);
        return true;
    }

    software_sender_t sender = {jm, draft->key, memos_open(&draft->arena),
                                .meter = meter_begin(jm, 0), .spare = draft->options.ephemeral};
    bool sent = changes_send(&sender, &draft->arena, arena_format(&draft->arena, "image %s", path),
                             pieces, root);

    meter_end(&sender.meter);
    memos_close(&sender.memos);
    if (sent && (sender.sent || !draft->spec.function))
        cluster_notice(jm, "workers that lack it get the image '%s' (%s; %s sent now)",
                       draft->image, units_size(root->size).text,
                       sender.sent ? units_size(sender.sent).text : "nothing");
    return sent;
}

bool job_image_prepare(jm_t *jm, draft_t *draft)
{
    char real[PATH_MAX];

    if (draft->environment && strcmp(draft->environment, ENVIRONMENT_NONE) != 0)
        return error_set(FAULT_INPUT, "an --image has its own software: leave out --environment");
    if (!realpath(draft->image, real))
        return error_set(FAULT_INPUT,
                         "cannot use the image '%s': %m; --image takes a file or a folder, "
                         "such as 'docker save' or 'apptainer pull' makes",
                         draft->image);

    image_t image = {&draft->arena, real, .lock = -1};
    software_pieces_t pieces = {0};

    draft->spec.image = WIRE_NEW(&draft->arena, image);

    bool prepared =
        image_open(&image) && layers_walk(&image, &pieces) && pieces_send(jm, draft, real, &pieces);

    if (prepared) {
        contents_note(draft, &pieces);
        variables_arrange(draft, &image);
    }
    if (prepared && draft->spec.reuse) {
        digester_t *identity = digester_new();

        identity_add_pieces(identity, &pieces);
        reuse_facts_set_software(draft, &identity);
    }
    image_close(&image);
    free(pieces.at);
    return prepared;
}
