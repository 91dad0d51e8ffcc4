/* The OCI image layout, and the older one of `docker save`. */
#include "client/lib/image/image.h"
#include "common/files/file_path.h"

#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define INDEX_DEPTH_LIMIT 4
#define LAYERS_LIMIT 1000

static bool has_file(const char *folder, const char *name)
{
    char *path = mem_format("%s/%s", folder, name);
    bool has = access(path, F_OK) == 0;

    free(path);
    return has;
}

bool oci_is_layout(const char *folder)
{
    return has_file(folder, "oci-layout") || (has_file(folder, "manifest.json") &&
                                              !has_file(folder, "bin") && !has_file(folder, "usr"));
}

/* Neither its name nor a link may lead out of the folder. */
static const char *part_find(const image_t *self, const char *folder, const char *name)
{
    char top[PATH_MAX], real[PATH_MAX];
    struct stat status;

    if (name && realpath(folder, top) &&
        realpath(arena_format(self->arena, "%s/%s", top, name), real) &&
        file_path_within(top, real) && stat(real, &status) == 0 && S_ISREG(status.st_mode))
        return arena_string(self->arena, real);
    image_refuse(self, "it lacks one of the files that its manifest names");
    return NULL;
}

static json_t *part_parse(const image_t *self, const char *folder, const char *name)
{
    const char *path = part_find(self, folder, name);
    json_error_t error;
    json_t *json = path ? json_load_file(path, 0, &error) : NULL;

    if (path && !json)
        image_refuse(self, "its manifest or configuration is not JSON (line %d)", error.line);
    return json;
}

/* Docker gives a part's path, and OCI a descriptor. */
static const char *part_name(const image_t *self, const json_t *reference)
{
    const char *digest = json_string_value(json_object_get(reference, "digest"));
    const char *colon = digest ? strchr(digest, ':') : NULL;

    return colon ? arena_format(self->arena, "blobs/%.*s/%s", (int)(colon - digest), digest,
                                colon + 1)
                 : json_string_value(reference);
}

static bool variables_read(image_t *self, const char *folder, const json_t *reference)
{
    json_t *config = part_parse(self, folder, part_name(self, reference));
    const json_t *list = json_object_get(json_object_get(config, "config"), "Env");

    if (!config)
        return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *entry = json_string_value(json_array_get(list, i));

        if (entry && *entry != '=' && strchr(entry, '='))
            VECTOR_PUSH(self->variables, arena_string(self->arena, entry));
    }
    json_decref(config);
    return true;
}

static bool manifest_read(image_t *self, const char *folder, const json_t *config,
                          const json_t *layers)
{
    if (json_array_size(layers) == 0 || json_array_size(layers) > LAYERS_LIMIT)
        return image_refuse(self, "an image has 1 to %d layers", LAYERS_LIMIT);
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const char *archive = part_find(self, folder, part_name(self, json_array_get(layers, i)));
        const char *layer =
            archive ? image_untar(self, archive, arena_format(self->arena, "%zu", i)) : NULL;

        if (!layer)
            return false;
        VECTOR_PUSH(self->layers, layer);
    }
    return variables_read(self, folder, config);
}

static bool is_for_this_machine(const json_t *descriptor)
{
    const char *name =
        json_string_value(json_object_get(json_object_get(descriptor, "platform"), "architecture"));
    struct utsname here;

    uname(&here);
    return !name || strcmp(strcmp(name, "amd64") == 0   ? "x86_64"
                           : strcmp(name, "arm64") == 0 ? "aarch64"
                                                        : name,
                           here.machine) == 0;
}

/* The only one, or else the only one for this kind of machine. */
static const json_t *image_choose(const image_t *self, const json_t *list)
{
    const json_t *chosen = NULL;
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_array_size(list) == 1 || is_for_this_machine(json_array_get(list, i))) {
            chosen = json_array_get(list, i);
            count++;
        }
    if (count != 1)
        image_refuse(self, "it holds %zu images for this kind of machine: save only one", count);
    return count == 1 ? chosen : NULL;
}

static bool index_follow(image_t *self, const char *folder)
{
    json_t *json = part_parse(self, folder, "index.json");

    for (int depth = 0; depth < INDEX_DEPTH_LIMIT && json_object_get(json, "manifests"); depth++) {
        const json_t *chosen = image_choose(self, json_object_get(json, "manifests"));
        json_t *next = chosen ? part_parse(self, folder, part_name(self, chosen)) : NULL;

        json_decref(json);
        json = next;
    }

    bool read = json && manifest_read(self, folder, json_object_get(json, "config"),
                                      json_object_get(json, "layers"));

    json_decref(json);
    return read;
}

bool oci_read(image_t *self, const char *folder)
{
    if (!has_file(folder, "manifest.json"))
        return index_follow(self, folder);

    json_t *list = part_parse(self, folder, "manifest.json");
    const json_t *chosen = list ? image_choose(self, list) : NULL;
    bool read = chosen && manifest_read(self, folder, json_object_get(chosen, "Config"),
                                        json_object_get(chosen, "Layers"));

    json_decref(list);
    return read;
}
