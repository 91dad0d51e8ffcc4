/* Every path starts with the token. A cookie would go to all other ports of this machine too. */
#include "client/web/dashboard.h"

#include "client/web/assets.h"
#include "client/web/probe.h"
#include "client/web/task_details.h"
#include "client/web/views.h"
#include "common/base/text.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define TOKEN_BYTES 16
#define TOKEN_LENGTH (2 * TOKEN_BYTES)

typedef struct {
    char token[TOKEN_LENGTH + 1];
    views_t views;
    probe_t probe;
} dashboard_t;

static http_answer_t json_answer(http_request_t *request, unsigned status, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15));
    http_answer_t answer = {status, "application/json", arena_string(&request->arena, text)};

    free(text);
    json_decref(json);
    return answer;
}

static http_answer_t words_answer(http_request_t *request, unsigned status, const char *words)
{
    return json_answer(
        request, status,
        json_pack("{ss}", "message", text_to_utf8(&request->arena, words, strlen(words))));
}

static http_answer_t fault_answer(dashboard_t *self, http_request_t *request)
{
    const source_t *source = &self->views.source;
    unsigned status = source->is_cut_off                  ? MHD_HTTP_SERVICE_UNAVAILABLE
                      : source->fault.kind == FAULT_INPUT ? MHD_HTTP_BAD_REQUEST
                                                          : MHD_HTTP_CONFLICT;

    if (source->is_cut_off && !self->probe.is_looking)
        probe_start(&self->probe);
    return words_answer(request, status, source->fault.text);
}

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const char *after_token(const dashboard_t *self, const char *path)
{
    if (strlen(path) < TOKEN_LENGTH + 2 || sodium_memcmp(path + 1, self->token, TOKEN_LENGTH) != 0)
        return NULL;
    return after_prefix(path + 1 + TOKEN_LENGTH, "/");
}

static http_answer_t action_answer(dashboard_t *self, http_request_t *request, const char *name)
{
    const char *done =
        source_act(&self->views.source, &request->arena, name, http_argument(request, "to"));

    return done ? words_answer(request, MHD_HTTP_OK, done) : fault_answer(self, request);
}

static http_answer_t view_answer(dashboard_t *self, http_request_t *request, const char *name)
{
    json_t *view = views_get(&self->views, name, request);

    return view ? json_answer(request, MHD_HTTP_OK, view) : fault_answer(self, request);
}

static http_answer_t file_answer(dashboard_t *self, http_request_t *request)
{
    request->response = task_details_download(&self->views.source, request);
    return request->response ? (http_answer_t){MHD_HTTP_OK, "application/octet-stream", NULL}
                             : fault_answer(self, request);
}

static http_answer_t dashboard_answer(void *context, http_request_t *request)
{
    dashboard_t *self = context;
    const char *path = after_token(self, request->path);

    if (!path)
        return (http_answer_t){MHD_HTTP_FORBIDDEN, HTTP_TEXT,
                               "Open the whole address that 'jm dashboard' printed, with its last "
                               "slash. It is new at each start.\n"};

    const char *action = request->is_post ? after_prefix(path, "do/") : NULL;
    const char *view = after_prefix(path, "view/");

    if (!action && !view && strcmp(path, "file") != 0)
        return assets_answer(path);
    if (!probe_is_over(&self->probe))
        return fault_answer(self, request);
    if (action)
        return action_answer(self, request, action);
    return view ? view_answer(self, request, view) : file_answer(self, request);
}

int dashboard_run(invocation_t *invocation)
{
    unsigned char secret[TOKEN_BYTES];
    dashboard_t self = {.probe.profile = invocation_flag(invocation, "profile")};

    if (sodium_init() < 0)
        console_fail(JM_FAILED, "cannot start libsodium");
    randombytes_buf(secret, sizeof secret);
    sodium_bin2hex(self.token, sizeof self.token, secret, sizeof secret);
    source_open(&self.views.source, invocation);
    http_serve(&(http_site_t){
        .host = HTTP_LOOPBACK,
        .port = invocation_flag(invocation, "port") ?: "0",
        .path = arena_format(&invocation->arena, "/%s/", self.token),
        .answer = dashboard_answer,
        .context = &self,
    });
    probe_stop(&self.probe);
    views_clear(&self.views);
    source_close(&self.views.source);
    return JM_OK;
}
