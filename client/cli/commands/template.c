/* jm template. */
#include "client/cli/command_table.h"
#include "client/cli/commands/dcr.h"
#include "client/cli/commands/job_input.h"
#include "client/cli/output/listing.h"
#include "client/cli/output/report.h"

enum {
    LIST,
    SAVE,
    SHOW,
    RUN,
    SUBMIT,
    REMOVE
};

static void template_row(void *listing, jm_jobs_t *jobs, const jm_listed_t *job)
{
    (void)jobs;
    listing_add_text(listing, job->name);
    listing_add_text(listing, report_moment(job->submitted_at).text);
}

static int template_list(invocation_t *invocation)
{
    if (invocation_flag(invocation, "json")) {
        report_print_jobs(invocation->jm, JM_JOBS_TEMPLATES, NULL);
        return JM_OK;
    }

    listing_t listing = listing_begin("NAME SAVED");

    report_each_job(invocation->jm, JM_JOBS_TEMPLATES, NULL, template_row, &listing);
    listing_end(&listing);
    return JM_OK;
}

static int template_save(invocation_t *invocation)
{
    const char *name = invocation->operands.at[1];
    bool replaced;

    job_input_must(invocation->command, jm_template_save(invocation->jm, name,
                                                         dcr_scripts(invocation).flags, &replaced));
    console_say("template '%s' is %s", name, replaced ? "replaced" : "saved");
    return JM_OK;
}

static int template_show(invocation_t *invocation)
{
    json_t *words = json_array();
    jm_template_t *saved;

    must(jm_template_get(invocation->jm, invocation->operands.at[1], &saved));
    for (size_t i = 0; i < saved->words.count; i++)
        json_array_append_new(words, json_string(saved->words.at[i]));
    if (!report_print_if_asked(invocation, words))
        console_print("%s", report_words(&invocation->arena, saved->words));
    json_decref(words);
    jm_template_free(saved);
    return JM_OK;
}

static int template_start(invocation_t *invocation)
{
    jm_scripts_t given = dcr_scripts(invocation);
    jm_dcr_jobs_t jobs;

    console_catch_interrupts();
    must(jm_template_submit(invocation->jm, invocation->operands.at[1],
                            (const char *const *)invocation->operands.at + 2,
                            invocation->operands.count - 2, &given, &jobs));
    if (invocation->action == RUN)
        return dcr_follow(invocation, &jobs);
    console_print("%" PRIu64, jobs.reduce);
    return JM_OK;
}

static int run_template(invocation_t *invocation)
{
    bool starts = invocation->action == RUN || invocation->action == SUBMIT;
    size_t wanted = invocation->action == LIST ? 1 : 2;

    if (invocation->action != LIST && invocation->operands.count < wanted)
        invocation_refuse(invocation, "name the template");
    if (!starts && invocation->operands.count > wanted)
        invocation_refuse(invocation, "unexpected argument '%s'", invocation->operands.at[wanted]);
    if (invocation_flag(invocation, "in-place"))
        invocation_refuse(invocation,
                          "a template brings its own files, so it cannot run --in-place");
    if (invocation_flag(invocation, "dry-run"))
        invocation_refuse(invocation,
                          "a template has no --dry-run, since its tasks are found as it runs");
    if (invocation_flag(invocation, "param") && invocation->action != SAVE)
        invocation_refuse(invocation, "--param is for 'save': give a value as NAME=VALUE");
    invocation_connect(invocation, 0);
    if (invocation->action == REMOVE)
        must(jm_template_remove(invocation->jm, invocation->operands.at[1]));
    return starts                       ? template_start(invocation)
           : invocation->action == LIST ? template_list(invocation)
           : invocation->action == SAVE ? template_save(invocation)
           : invocation->action == SHOW ? template_show(invocation)
                                        : JM_OK;
}

const command_t TEMPLATE_COMMAND = {
    .name = "template",
    .operands = "[list], save|show|remove NAME, or run|submit NAME [PARAMETER=VALUE...]",
    .summary = "Keep a 'jm dcr' with its files on the manager, and start it by name",
    .details =
        "save takes the options of 'jm dcr'. The scripts get each parameter as a variable. "
        "run and submit work from any machine; options given then beat the saved ones, and a "
        "value that names a local file by a relative path attaches it. submit prints the id "
        "of the job that reduces.",
    .examples = WORDS("jm template save primes --attach sieve --param to=100 --decompose 'seq $to' "
                      "--compute './sieve {}' --reduce 'wc -l'",
                      "jm template run primes to=5000",
                      "jm template submit primes to=9000 --group night --weight 3"),
    .actions = WORDS("list", "save", "show", "run", "submit", "remove"),
    .flags = FLAGS(DCR_FLAGS,
                   {.name = "param",
                    .value_name = "NAME[=DEFAULT]",
                    .help = "a parameter of the template",
                    .repeatable = true},
                   JSON_FLAG),
    .most = ANY_NUMBER,
    .makes_job = true,
    .run = run_template,
};
