/* The programs that unpack an image's archives. */
#include "client/lib/connection/error.h"
#include "client/lib/image/image.h"
#include "common/base/fs.h"
#include "common/base/text.h"
#include "common/base/tool.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define UNSQUASHFS_LEFT_OUT 2 /* its status when it could not make devices, say */

bool image_refuse(const image_t *self, const char *format, ...)
{
    char cause[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return error_set(FAULT_INPUT, "cannot use the image '%s': %s", self->path, cause);
}

static bool tool_succeeds(const image_t *self, const char *const *argv, int also_good)
{
    tool_t tool = {argv, .keeps_errors = true};
    fault_t fault;

    if (!tool_try(self->arena, &tool, &fault))
        return image_refuse(self, "it takes %s to unpack it here: %s", argv[0], fault.text);
    return tool.status == 0 || tool.status == also_good ||
           image_refuse(self, "%s",
                        text_for_terminal(self->arena, tool.errors, strcspn(tool.errors, "\n")));
}

/* An image has files that are closed to all but root. */
static bool folder_open_up(const image_t *self, const char *folder)
{
    return tool_succeeds(self, WORDS("chmod", "-R", "u+rwX", folder), 0);
}

/* tar writes nothing outside a folder that starts empty, so each layer gets its own. */
const char *image_untar(const image_t *self, const char *archive, const char *name)
{
    const char *folder = arena_format(self->arena, "%s/%s", self->store, name);

    return self->is_unpacked ||
                   (fs_make_folders(folder, 0700, error_fault()) &&
                    tool_succeeds(self,
                                  WORDS("env", "-u", "TAR_OPTIONS", "tar", "--extract", "--file",
                                        archive, "--directory", folder, "--no-same-owner",
                                        "--no-same-permissions", "--delay-directory-restore",
                                        "--warning=none", "--anchored", "--exclude=dev/*",
                                        "--exclude=./dev/*"),
                                  0) &&
                    folder_open_up(self, folder))
               ? folder
               : NULL;
}

bool image_unsquash(image_t *self, int64_t offset)
{
    const char *folder = arena_format(self->arena, "%s/root", self->store);

    VECTOR_PUSH(self->layers, folder);
    return self->is_unpacked ||
           (tool_succeeds(self,
                          WORDS("unsquashfs", "-no-xattrs", "-no-progress", "-offset",
                                arena_format(self->arena, "%" PRId64, offset), "-dest", folder,
                                self->path),
                          UNSQUASHFS_LEFT_OUT) &&
            folder_open_up(self, folder));
}
