#include "common/base/lines.h"

#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct lines {
    FILE *file;
    char *name;
    VECTOR(char) line;
    size_t number;
    bool after_return;
};

lines_t *lines_open(const char *path, fault_t *fault)
{
    bool is_input = strcmp(path, "-") == 0;
    FILE *file = is_input ? stdin : fopen(path, "re");

    if (!file) {
        fault_record(fault, FAULT_INPUT, "cannot read '%s': %m", path);
        return NULL;
    }
    lines_t *self = mem_zeroed(sizeof *self);

    self->file = file;
    self->name = is_input ? mem_string("standard input") : mem_format("'%s'", path);
    return self;
}

void lines_close(lines_t **self)
{
    if (!*self)
        return;
    if ((*self)->file != stdin)
        fclose((*self)->file);
    free((*self)->name);
    free((*self)->line.at);
    free(*self);
    *self = NULL;
}

static bool begins_with(const lines_t *self, const char *mark)
{
    return self->line.count >= strlen(mark) && memcmp(self->line.at, mark, strlen(mark)) == 0;
}

static bool check_is_text(const lines_t *self, bool has_nul, fault_t *fault)
{
    bool first = self->number == 1;

    if (first && (begins_with(self, "\xFF\xFE") || begins_with(self, "\xFE\xFF")))
        return fault_set(fault, FAULT_INPUT,
                         "%s is UTF-16 text: save it as UTF-8, or convert it with "
                         "'iconv -f UTF-16 -t UTF-8'",
                         self->name);
    if (first && (begins_with(self, "PK\3\4") || begins_with(self, "\xD0\xCF\x11\xE0")))
        return fault_set(fault, FAULT_INPUT,
                         "%s is a spreadsheet or an archive, not text: save it as CSV", self->name);
    if (has_nul)
        return fault_set(fault, FAULT_INPUT,
                         "%s line %zu has a NUL byte, which no argument can hold: if the file is "
                         "UTF-16, save it as UTF-8; if it comes from 'find -print0', use -print",
                         self->name, self->number);
    if (self->line.count > ITEM_LIMIT)
        return fault_set(fault, FAULT_INPUT, "%s line %zu is longer than the limit of %s",
                         self->name, self->number, units_size(ITEM_LIMIT).text);
    return true;
}

const char *lines_next(lines_t *self, fault_t *fault)
{
    int byte = getc_unlocked(self->file);

    if (self->after_return && byte == '\n')
        byte = getc_unlocked(self->file);
    self->line.count = 0;
    while (byte > 0 && byte != '\n' && byte != '\r' && self->line.count <= ITEM_LIMIT) {
        VECTOR_PUSH(self->line, (char)byte);
        byte = getc_unlocked(self->file);
    }
    self->after_return = byte == '\r';
    if (byte == EOF && ferror(self->file)) {
        fault_record(fault, FAULT_INPUT, "cannot read %s: %m", self->name);
        return NULL;
    }
    if (byte == EOF && self->line.count == 0)
        return NULL;
    self->number++;
    if (!check_is_text(self, byte == '\0', fault))
        return NULL;
    VECTOR_PUSH(self->line, '\0');
    /* On any line, since files joined with cat keep theirs. */
    return text_after_bom(self->line.at);
}

size_t lines_number(const lines_t *self)
{
    return self->number;
}

const char *lines_name(const lines_t *self)
{
    return self->name;
}

bool lines_is_fence(const char *line)
{
    size_t ticks = strspn(line, "`");

    return ticks >= 3 && !strpbrk(line + ticks, "`,;|\t");
}
