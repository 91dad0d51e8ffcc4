#include "client/lib/revise/code.h"

#include "client/lib/submit/submit.h"
#include "common/base/fs.h"

#include <stdlib.h>
#include <string.h>

#define CODE_FILE_LIMIT (256 * MIB)

static bool holds(const Pb__CodeFile *file, const digest_t *digest)
{
    return file->digest.len == DIGEST_SIZE &&
           memcmp(file->digest.data, digest->bytes, DIGEST_SIZE) == 0;
}

bool code_differs(const Pb__CodeFile *file)
{
    bytes_t text = {0};
    fault_t fault;
    bool read = fs_read_file(file->path, CODE_FILE_LIMIT, &text, &fault);
    digest_t digest = digest_of(text.at, text.count);

    free(text.at);
    return read && !holds(file, &digest);
}

static bool file_append(draft_t *draft, Pb__CodeFile *file, bytes_t *renewed)
{
    bytes_t text = {0};
    fault_t fault;
    bool read = fs_read_file(file->path, CODE_FILE_LIMIT, &text, &fault) ||
                error_set(FAULT_INPUT, "%s", fault.text);

    if (read) {
        digest_t digest = digest_of(text.at, text.count);
        const char *head = arena_format(&draft->arena, "%zu %s", text.count, file->path);

        bytes_append(renewed, head, strlen(head) + 1);
        bytes_append(renewed, text.at, text.count);
        file->digest =
            (ProtobufCBinaryData){DIGEST_SIZE, arena_copy(&draft->arena, &digest, DIGEST_SIZE)};
        file->renewed = true;
    }
    free(text.at);
    return read;
}

/* The variable also keeps a runner that has loaded the older code from serving the job. */
static bool data_replace(revision_t *self, jm_bytes_t renewed)
{
    draft_t *draft = &self->draft;
    jm_inputs_t *inputs = inputs_open(self->job.jm, self->job.info->id);
    jm_bytes_t parts[] = {{0}, renewed};
    bool replaced = inputs && jm_inputs_job_data(inputs, &parts[0]) == JM_OK &&
                    submit_place_job_data(self->job.jm, draft, parts, COUNT_OF(parts));

    draft_set_env(draft,
                  arena_format(&draft->arena, "JM_RENEWED=%zu-%.32s", parts[0].size,
                               digest_name(digest_of(renewed.data, renewed.size).bytes).text));
    jm_inputs_close(inputs);
    return replaced;
}

bool code_renew(revision_t *self)
{
    draft_t *draft = &self->draft;
    Pb__Code *code = self->spec->origin->code;
    bytes_t renewed = {0};
    bool done = true;

    if (!code)
        return true;
    code = draft->spec.origin->code = wire_copy(&draft->arena, code);
    for (size_t i = 0; done && i < code->n_files; i++)
        if (code->files[i]->renewed || code_differs(code->files[i]))
            done = file_append(draft, code->files[i], &renewed);
    done = done && (!renewed.count || data_replace(self, (jm_bytes_t){renewed.at, renewed.count}));
    free(renewed.at);
    return done;
}
