/* What is behind a jm_spec_t, and how it becomes the job that is sent. */
#pragma once

#include "client/lib/submit/draft.h"
#include "client/lib/submit/spool.h"
#include "common/files/digest.h"

typedef struct {
    const jm_option_t *option;
    const char *value;
} choice_t;

struct jm_spec {
    draft_t trial; /* the options alone, to check each as it is set; its arena holds all text */
    VECTOR(choice_t) choices;
    texts_t argv, columns;
    VECTOR(Pb__Axis *) lists; /* those of the trial's axes that no option made */
    bool function, has_job_data, slotless, in_order, is_template, has_kind;
    Pb__JobSpec__Live live;
    jm_job_t replaces, feeds;
    digest_t kind;
    bytes_t job_data;
    VECTOR(Pb__CodeFile *) code;
    spool_t rows;
    Pb__ReuseFacts *runner_facts;
    jm_spec_t *const *steps; /* of its flow, itself among them */
    size_t step_count;
};

/* Whether one task can have these values. */
bool spec_row_check(const char *const *values, size_t count);

/* Fills a fresh draft: the environment, the profile's defaults, a script's #SBATCH lines, the spec,
 * a key and a seed. It points into the spec. Nothing is sent. */
bool spec_draft(const jm_spec_t *spec, const jm_t *jm, draft_t *draft);
