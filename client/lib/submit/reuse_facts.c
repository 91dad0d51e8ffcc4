#include "client/lib/submit/reuse_facts.h"

#include "common/base/fs.h"

#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define NUMBER_VARIABLE "JM_TASK"
#define SCRIPT_LIMIT (256 * KIB) /* a longer file is taken for data, unless it is executable */
#define PROGRAM_LIMIT (64 * MIB)

static bool texts_name_number(char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(texts[i], "{#") || strstr(texts[i], NUMBER_VARIABLE))
            return true;
    return false;
}

static const char *obstacle_find(const draft_t *draft)
{
    if (!draft->spec.shipped)
        return "run in place, where what they read is not known";
    if (draft->spec.live)
        return "read a terminal or standard input";
    if (draft->options.together_min)
        return "run together";
    if (draft->options.feeds || (draft->options.needs && draft->options.needs->slotless))
        return "add tasks to another job, or gather its results";
    return NULL;
}

static void absolute_paths_tell(const jm_t *jm, const draft_t *draft)
{
    struct stat status;

    for (size_t i = 1; i < draft->spec.n_argv; i++) {
        const char *word = draft->spec.argv[i];

        if (*word == '/' && stat(word, &status) == 0 && S_ISREG(status.st_mode) &&
            !(status.st_mode & S_IXUSR))
            cluster_notice(jm,
                           "'%s' is the worker's own file, so --reuse sees no change in it: "
                           "name an input by a relative path, or through a link",
                           word);
    }
}

static ProtobufCBinaryData bytes_keep(draft_t *draft, const void *bytes, size_t size)
{
    return (ProtobufCBinaryData){size, arena_copy(&draft->arena, bytes, size)};
}

void reuse_facts_begin(const jm_t *jm, const jm_spec_t *spec, draft_t *draft)
{
    const char *obstacle = draft->options.reuse ? obstacle_find(draft) : NULL;

    if (obstacle) {
        cluster_notice(jm, "--reuse does nothing for tasks that %s", obstacle);
        draft->options.reuse = false;
    }
    if (!draft->options.reuse)
        return;

    /* A runner is told each task's number, and only its client can know that it goes unused. */
    Pb__ReuseFacts *facts = draft->spec.reuse = spec->runner_facts
                                                    ? wire_copy(&draft->arena, spec->runner_facts)
                                                    : WIRE_NEW(&draft->arena, reuse_facts);

    facts->seeded = draft->seeded;
    facts->reads_number |= (draft->spec.function && !spec->runner_facts) ||
                           texts_name_number(draft->spec.argv, draft->spec.n_argv) ||
                           texts_name_number(draft->env.at, draft->env.count) ||
                           texts_name_number(draft->checkpoint.at, draft->checkpoint.count);
    if (!draft->spec.function)
        absolute_paths_tell(jm, draft);
}

void jm_spec_runner_inputs(jm_spec_t *spec, const jm_runner_inputs_t *inputs)
{
    Pb__ReuseFacts *facts = spec->runner_facts = WIRE_NEW(&spec->trial.arena, reuse_facts);
    digest_t job_data = digest_of(inputs->job_data.data, inputs->job_data.size);

    facts->job_data = bytes_keep(&spec->trial, &job_data, sizeof job_data);
    facts->reads_number = inputs->reads_number;
    facts->noise = arena_alloc(&spec->trial.arena, inputs->noise_count * sizeof *facts->noise);
    for (size_t i = 0; i < inputs->noise_count; i++)
        facts->noise[facts->n_noise++] =
            bytes_keep(&spec->trial, inputs->noise[i].data, inputs->noise[i].size);
}

void reuse_facts_set_software(draft_t *draft, digester_t **identity)
{
    digest_t digest = digester_finish(identity);

    draft->spec.reuse->software = bytes_keep(draft, &digest, sizeof digest);
}

static bool file_names_number(const gathered_t *item)
{
    size_t limit = item->entry.mode & S_IXUSR ? PROGRAM_LIMIT : SCRIPT_LIMIT;
    bytes_t text = {0};
    fault_t ignored;
    bool names = item->entry.size >= strlen(NUMBER_VARIABLE) && item->entry.size <= limit &&
                 fs_read_file(item->source, limit, &text, &ignored) &&
                 memmem(text.at, text.count, NUMBER_VARIABLE, strlen(NUMBER_VARIABLE));

    free(text.at);
    return names;
}

static int name_order(const FTSENT **one, const FTSENT **other)
{
    return strcmp((*one)->fts_name, (*other)->fts_name);
}

/* What is on a network filesystem does not travel and is not read, so its status stands for it. */
static digest_t tree_stamp(const char *path)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, name_order);
    digester_t *digester = digester_new();

    for (const FTSENT *found; walk && (found = fts_read(walk));) {
        const struct stat *status = found->fts_statp;
        int64_t stamp[] = {found->fts_info, found->fts_level, 0, 0, 0};

        if (found->fts_info == FTS_F) {
            stamp[2] = status->st_size;
            stamp[3] = fs_nanoseconds(status->st_mtim);
            stamp[4] = fs_nanoseconds(status->st_ctim);
        }
        digester_add(digester, stamp, sizeof stamp);
        digester_add(digester, found->fts_name, found->fts_namelen + 1U);
    }
    if (walk)
        fts_close(walk);
    return digester_finish(&digester);
}

void reuse_facts_add_files(draft_t *draft, gather_t *gather)
{
    Pb__ReuseFacts *facts = draft->spec.reuse;

    for (gathered_t *item = NULL; (item = gather_next(gather, item));) {
        if (item->entry.networked) {
            digest_t stamp = tree_stamp(item->source);

            item->entry.digest = bytes_keep(draft, &stamp, sizeof stamp);
        } else if (item->entry.kind == PB__FILE_ENTRY__KIND__FILE && !facts->reads_number) {
            facts->reads_number = file_names_number(item);
        }
    }
}
