#include "common/files/elf_file.h"

#include "common/base/fs.h"

#include <ctype.h>
#include <elf.h>
#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define SEGMENTS_LIMIT 64
#define LIST_LIMIT 512 /* of dynamic entries, and of each list of versions */
#define OWN_BYTE_ORDER (BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB)

typedef struct {
    arena_t *arena;
    int fd;
    Elf64_Ehdr header;
    Elf64_Phdr segments[SEGMENTS_LIMIT];
    Elf64_Dyn entries[LIST_LIMIT];
    size_t entry_count;
    uint64_t strings;
} reader_t;

/* Where the table that a dynamic entry points at is in the file, or 0. */
static uint64_t table_offset(const reader_t *self, int64_t tag)
{
    for (const Elf64_Dyn *entry = self->entries; entry < self->entries + self->entry_count; entry++)
        for (size_t i = 0; entry->d_tag == tag && i < self->header.e_phnum; i++) {
            const Elf64_Phdr *segment = &self->segments[i];
            uint64_t inside = entry->d_un.d_ptr - segment->p_vaddr;

            if (segment->p_type == PT_LOAD && inside < segment->p_filesz)
                return segment->p_offset + inside;
        }
    return 0;
}

static char *string_read(const reader_t *self, uint64_t index)
{
    char text[PATH_MAX];
    ssize_t size = pread(self->fd, text, sizeof text - 1, (off_t)(self->strings + index));

    text[MAX(size, 0)] = '\0';
    return arena_string(self->arena, text);
}

static void name_add(const reader_t *self, elf_name_t **list, uint64_t index, char *library)
{
    elf_name_t name = {*list, string_read(self, index), library};

    *list = arena_copy(self->arena, &name, sizeof name);
}

static void needed_versions_read(const reader_t *self, elf_file_t *file)
{
    uint64_t at = table_offset(self, DT_VERNEED);
    size_t left = LIST_LIMIT;
    Elf64_Verneed need;
    Elf64_Vernaux version;

    for (; at && left > 0 && fs_read_at(self->fd, &need, sizeof need, at);
         at = need.vn_next ? at + need.vn_next : 0) {
        char *library = string_read(self, need.vn_file);
        uint64_t next = at + need.vn_aux;

        while (--left > 0 && need.vn_cnt-- > 0 &&
               fs_read_at(self->fd, &version, sizeof version, next)) {
            if (!(version.vna_flags & VER_FLG_WEAK))
                name_add(self, &file->needed_versions, version.vna_name, library);
            next += version.vna_next;
        }
    }
}

static void defined_versions_read(const reader_t *self, elf_file_t *file)
{
    uint64_t at = table_offset(self, DT_VERDEF);
    Elf64_Verdef version;
    Elf64_Verdaux name;

    for (size_t i = 0; at && i < LIST_LIMIT && fs_read_at(self->fd, &version, sizeof version, at) &&
                       fs_read_at(self->fd, &name, sizeof name, at + version.vd_aux);
         i++) {
        name_add(self, &file->defined_versions, name.vda_name, NULL);
        at = version.vd_next ? at + version.vd_next : 0;
    }
}

static bool headers_read(reader_t *self)
{
    const Elf64_Ehdr *header = &self->header;

    if (!fs_read_at(self->fd, &self->header, sizeof *header, 0) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != OWN_BYTE_ORDER || header->e_phnum > SEGMENTS_LIMIT ||
        !fs_read_at(self->fd, self->segments, header->e_phnum * sizeof(Elf64_Phdr),
                    header->e_phoff))
        return false;
    for (const Elf64_Phdr *segment = self->segments; segment < self->segments + header->e_phnum;
         segment++) {
        size_t size = MIN(segment->p_filesz, sizeof self->entries);

        if (segment->p_type == PT_DYNAMIC &&
            fs_read_at(self->fd, self->entries, size, segment->p_offset))
            self->entry_count = size / sizeof(Elf64_Dyn);
    }
    for (size_t i = 0; i < self->entry_count; i++)
        if (self->entries[i].d_tag == DT_NULL)
            self->entry_count = i;
    self->strings = table_offset(self, DT_STRTAB);
    return true;
}

bool elf_file_read(arena_t *arena, const char *path, elf_file_t *self)
{
    reader_t reader = {arena, .fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    bool is_elf = reader.fd >= 0 && headers_read(&reader);

    *self = (elf_file_t){.machine = reader.header.e_machine};
    for (size_t i = reader.entry_count; i-- > 0;) {
        const Elf64_Dyn *entry = &reader.entries[i];

        if (entry->d_tag == DT_NEEDED)
            name_add(&reader, &self->libraries, entry->d_un.d_val, NULL);
        else if (entry->d_tag == DT_RPATH)
            self->rpath = string_read(&reader, entry->d_un.d_val);
        else if (entry->d_tag == DT_RUNPATH)
            self->runpath = string_read(&reader, entry->d_un.d_val);
    }
    needed_versions_read(&reader, self);
    defined_versions_read(&reader, self);
    fs_close_quietly(reader.fd);
    return is_elf;
}

char *elf_file_glibc(const elf_file_t *self)
{
    static const char PREFIX[] = "GLIBC_";
    const size_t length = sizeof PREFIX - 1;
    char *newest = "";

    for (const elf_name_t *version = self->needed_versions; version; version = version->next)
        if (strncmp(version->text, PREFIX, length) == 0 &&
            isdigit((unsigned char)version->text[length]) &&
            strverscmp(version->text + length, newest) > 0)
            newest = version->text + length;
    return newest;
}
