/* __jm__(COMMAND, ...), the one MEX function under the package's Octave code.
 * An Octave error unwinds through C, so what must be released has a cleanup attribute. */
#pragma once

#include "client/lib/jm.h"
#include "common/base/mem.h"

#include <mex.h>

#define RELEASED_BY(function) __attribute__((cleanup(function)))
#define WAIT_SLICE 0.25 /* seconds of a long wait, between calls of signals_handle */

typedef struct {
    const mxArray **in; /* those after the command */
    int in_count, out_count;
    mxArray **out;
} mex_call_t;

typedef struct {
    const char *name;
    void (*run)(const mex_call_t *call);
    int in_count;
} command_t;

/* Each ends with an empty entry. */
extern const command_t cluster_commands[], dcr_commands[], draft_commands[], lab_commands[],
    lab_client_commands[], message_commands[], pool_commands[], queue_commands[], result_commands[],
    runner_commands[], value_commands[];

/* Raises the error "jobmanager:ID". */
_Noreturn void fail(const char *id, const char *format, ...) PRINTF_LIKE(2, 3);

/* Raises libjm's error unless the status is JM_OK. */
void check(jm_status_t status);

/* False for JM_TIMEOUT; otherwise like check. */
bool in_time(jm_status_t status);

/* Octave acts on a signal, such as SIGTERM, only once it runs a statement. */
void signals_handle(void);

/* Octave frees the text when the command returns. */
const char *text_of(const mxArray *array);
const char *in_text(const mex_call_t *call, int index);
double in_number(const mex_call_t *call, int index);
double in_timeout(const mex_call_t *call, int index);
jm_bytes_t in_bytes(const mex_call_t *call, int index);

/* Dropped if the caller did not ask for it. */
void out_array(const mex_call_t *call, int index, mxArray *array);
void out_number(const mex_call_t *call, int index, double number);

mxArray *array_from_bytes(jm_bytes_t bytes, mxClassID class);
void field_set_number(mxArray *structs, size_t index, const char *name, double number);

/* Octave code holds C objects by number. */
typedef enum {
    HELD_CLUSTER = 1,
    HELD_DRAFT,
    HELD_READER,
    HELD_MAILBOX,
} held_kind_t;

double held_add(held_kind_t kind, void *object);
void *in_held(const mex_call_t *call, int index, held_kind_t kind);
void *in_held_remove(const mex_call_t *call, int index, held_kind_t kind);

void bytes_release(bytes_t *bytes);
