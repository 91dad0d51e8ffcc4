#include "client/web/assets.h"

#include <string.h>

#define SCRIPT "text/javascript; charset=utf-8"

// clang-format off
#define EACH_ASSET(X) \
    X(index, html, "text/html; charset=utf-8") \
    X(style, css, "text/css; charset=utf-8") \
    X(icon, svg, "image/svg+xml") \
    X(app, js, SCRIPT) \
    X(dom, js, SCRIPT) \
    X(words, js, SCRIPT) \
    X(parts, js, SCRIPT) \
    X(queue, js, SCRIPT) \
    X(machines, js, SCRIPT) \
    X(job, js, SCRIPT) \
    X(task, js, SCRIPT) \
    X(tasks, js, SCRIPT) \
    X(terminal, js, SCRIPT) \
    X(buttons, js, SCRIPT) \
    X(charts, js, SCRIPT) \
    X(flows, js, SCRIPT) \
    X(usage, js, SCRIPT)
// clang-format on

#define ASSET_EMBED(name, suffix, type)                                                            \
    __asm__(".pushsection .rodata\nasset_" #name ":\n"                                             \
            ".incbin \"client/web/assets/" #name "." #suffix "\"\n.byte 0\n.popsection");          \
    extern const char asset_##name[] __attribute__((visibility("hidden")));

#define ASSET_ENTRY(name, suffix, type) {#name "." #suffix, {MHD_HTTP_OK, type, asset_##name}},

EACH_ASSET(ASSET_EMBED)

static const struct {
    const char *name;
    http_answer_t answer;
} ASSETS[] = {EACH_ASSET(ASSET_ENTRY)};

http_answer_t assets_answer(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(ASSETS); i++)
        if (strcmp(ASSETS[i].name, *name ? name : "index.html") == 0)
            return ASSETS[i].answer;
    return (http_answer_t){MHD_HTTP_NOT_FOUND, HTTP_TEXT, "There is no such page.\n"};
}
