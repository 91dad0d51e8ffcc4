/* What only the submitter can tell of the inputs of a job with --reuse. docs/reuse.md has the
 * rules.
 */
#pragma once

#include "client/lib/attach/gather.h"
#include "client/lib/submit/spec.h"

/* Once it is known where the job runs. Gives its spec the facts, or else turns reuse off. */
void reuse_facts_begin(const jm_t *jm, const jm_spec_t *spec, draft_t *draft);

/* Takes over the digester. */
void reuse_facts_set_software(draft_t *draft, digester_t **identity);

void reuse_facts_add_files(draft_t *draft, gather_t *gather);
