/* A backup from version 0.1.0 lacks the first and last members. Its files are checked when they
 * are upgraded. */
#include "common/base/fs.h"
#include "common/base/log.h"
#include "jobmanager/files/archive.h"
#include "jobmanager/files/file_store.h"
#include "jobmanager/files/trailer.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    struct archive *tar;
    const char *problem;
    bool has_digests, ended;
    digest_t database;
    size_t *damaged;
    stored_names_t blobs; /* the damaged ones */
} unpacker_t;

static bool entry_belongs(struct archive_entry *entry, const char *path)
{
    return (archive_entry_filetype(entry) == AE_IFREG || archive_entry_hardlink(entry)) &&
           (strcmp(path, DATABASE_COPY) == 0 ||
            strncmp(path, FILES_FOLDER "/", strlen(FILES_FOLDER "/")) == 0 ||
            strncmp(path, BLOBS_FOLDER "/", strlen(BLOBS_FOLDER "/")) == 0);
}

static void digest_take(unpacker_t *self)
{
    digest_name_t name = {0};

    self->has_digests = true;
    if (archive_read_data(self->tar, name.text, sizeof name.text - 1) < 0 ||
        !digest_parse(name.text, &self->database))
        self->problem = "it is damaged";
}

/* A damaged file stays, since its readers can tell, and some of it may be sound. */
static void file_check(unpacker_t *self, const char *path)
{
    stored_name_t name = {.digest = self->database};
    bool is_database = strcmp(path, DATABASE_COPY) == 0;
    bool named = is_database || stored_path_parse(path, &name);
    int fd = named ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (fd >= 0 && fs_close(fd, stored_verify(fd, path, &name)))
        return;
    if (is_database) {
        self->problem = "its database is damaged: use another backup";
        return;
    }
    log_fault("the backup's copy of '%s' is damaged", path);
    ++*self->damaged;
    if (named && !name.task)
        VECTOR_PUSH(self->blobs, name);
}

static int entry_unpack(unpacker_t *self, struct archive_entry *entry)
{
    const int flags = ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_SECURE_NODOTDOT |
                      ARCHIVE_EXTRACT_SECURE_NOABSOLUTEPATHS;
    const char *path = archive_entry_pathname(entry) ?: "";
    int status = ARCHIVE_OK;

    if (strcmp(path, ARCHIVE_FIRST) == 0)
        digest_take(self);
    else if (strcmp(path, ARCHIVE_LAST) == 0)
        self->ended = true;
    else if (!entry_belongs(entry, path))
        self->problem = "'jm backup' did not make it";
    else if ((status = archive_read_extract(self->tar, entry, flags)) == ARCHIVE_OK &&
             self->has_digests && !archive_entry_hardlink(entry) &&
             !strchr(path, TRAILER_PERMIT_SIGN))
        file_check(self, path);
    return status;
}

static void all_unpack(unpacker_t *self, int fd)
{
    int status = archive_read_open_fd(self->tar, fd, 64 * KIB);
    struct archive_entry *entry;

    while (status == ARCHIVE_OK && !self->problem &&
           (status = archive_read_next_header(self->tar, &entry)) == ARCHIVE_OK)
        status = entry_unpack(self, entry);
    if (self->problem)
        return;
    if (status != ARCHIVE_EOF)
        self->problem = archive_error_string(self->tar) ?: "it is damaged";
    else if (access(DATABASE_COPY, F_OK) != 0)
        self->problem = "it holds no database";
    else if (self->has_digests != self->ended)
        self->problem = "it is cut short or damaged";
}

bool archive_unpack(int fd, const char *name, size_t *damaged, fault_t *fault)
{
    unpacker_t self = {archive_read_new(), .damaged = damaged};
    arena_t arena = {0};

    *damaged = 0;
    archive_read_support_format_tar(self.tar);
    archive_read_support_filter_all(self.tar);
    all_unpack(&self, fd);
    for (size_t i = 0; i < self.blobs.count; i++)
        file_store_distrust(&arena, &self.blobs.at[i]);
    if (self.problem)
        fault_record(fault, FAULT_INPUT, "cannot restore '%s': %s", name, self.problem);
    archive_read_free(self.tar);
    arena_clear(&arena);
    free(self.blobs.at);
    return !self.problem;
}
