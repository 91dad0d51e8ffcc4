/* The files of client/web/assets, built into the program. */
#pragma once

#include "client/watch/http.h"

/* "" is the page itself. */
http_answer_t assets_answer(const char *name);
