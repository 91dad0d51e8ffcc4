/* --help. */
#pragma once

#include "client/cli/invocation.h"

void help_print(const command_t *command);

/* An indented term with its wrapped text beside it, from that column on. */
void help_print_entry(const char *term, const char *text, size_t column);
void help_print_paragraphs(const char *text);
