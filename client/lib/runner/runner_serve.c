/* jm_serve: a runner made of C functions. */
#include "client/lib/connection/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    jm_answer_t answer;
    char *why; /* unless the answer is a value */
} verdict_t;

typedef struct {
    jm_call_t call; /* first, so that a function's call leads back to here */
    const jm_service_t *service;
    verdict_t verdict, job_verdict;
    bytes_t value;
} serving_t;

void jm_return(const jm_call_t *call, const void *data, size_t size)
{
    bytes_append(&((serving_t *)call)->value, data, size);
}

/* The first failure is the cause; a hook that fails after it is a consequence. */
static void call_fail(const jm_call_t *call, jm_answer_t answer, const char *why)
{
    verdict_t *verdict = &((serving_t *)call)->verdict;

    if (!verdict->why)
        *verdict = (verdict_t){answer, mem_string(why ? why : "")};
}

void jm_raise(const jm_call_t *call, const char *error)
{
    call_fail(call, JM_ANSWER_ERROR, error);
}

void jm_unfit(const jm_call_t *call, const char *why)
{
    call_fail(call, JM_ANSWER_UNFIT, why);
}

static void verdict_clear(verdict_t *verdict)
{
    free(verdict->why);
    *verdict = (verdict_t){JM_ANSWER_VALUE, NULL};
}

static void hook_run(serving_t *self, jm_function_t *hook)
{
    if (hook)
        hook(&self->call, self->service->context);
}

static jm_status_t task_run(serving_t *self, jm_runner_t *runner)
{
    const verdict_t *verdict = self->job_verdict.why ? &self->job_verdict : &self->verdict;

    self->value.count = 0;
    if (!self->job_verdict.why) {
        hook_run(self, self->service->task_start);
        if (!verdict->why)
            hook_run(self, self->service->function);
        hook_run(self, self->service->task_finish);
    }
    jm_bytes_t value = verdict->why ? (jm_bytes_t){verdict->why, strlen(verdict->why)}
                                    : (jm_bytes_t){self->value.at, self->value.count};
    return jm_runner_answer(runner, verdict->answer, &value, 1, verdict->why);
}

static jm_status_t event_serve(serving_t *self, jm_runner_t *runner, jm_runner_event_t event)
{
    jm_status_t status = JM_OK;

    if (event == JM_RUNNER_TASK) {
        status = task_run(self, runner);
    } else if (event == JM_RUNNER_JOB_START) {
        hook_run(self, self->service->job_start);
        self->job_verdict = self->verdict;
        self->verdict.why = NULL;
    } else {
        if (!self->job_verdict.why)
            hook_run(self, self->service->job_end);
        verdict_clear(&self->job_verdict);
    }
    verdict_clear(&self->verdict);
    return status;
}

jm_status_t jm_serve(const jm_service_t *service)
{
    serving_t self = {.service = service};
    jm_runner_event_t event;
    const jm_call_t *call;
    jm_runner_t *runner;
    jm_status_t status = jm_runner_open(&runner);

    /* So that a task's lines can be followed, and outlast its crash. */
    if (status == JM_OK)
        setvbuf(stdout, NULL, _IOLBF, 0);
    while (status == JM_OK && (status = jm_runner_next(runner, &event, &call)) == JM_OK &&
           event != JM_RUNNER_DONE) {
        self.call = *call;
        status = event_serve(&self, runner, event);
    }
    jm_runner_close(runner);
    verdict_clear(&self.job_verdict);
    free(self.value.at);
    return status;
}
