#include "client/lib/software/python.h"

#include "common/base/text.h"
#include "common/files/python_packages.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    software_t *software;
    const char *version; /* python3.12 */
    python_packages_t packages;
} finder_t;

bool python_is_named(const char *path)
{
    return fnmatch("python?([23]?(.+([0-9])?(t)))", basename(path), FNM_EXTMATCH) == 0;
}

/* A folder that the home folder is in cannot be read-only, so it is left out. */
static void sources_add(software_t *self, const char *path)
{
    const char *real = *path == '/' ? software_real(self, path) : NULL;
    const software_folder_t *outer = real ? software_folder_of(self, real) : NULL;

    if (real && !software_is_systems(real) && !software_holds_home(self, real) &&
        !(outer && outer->kind != SOFTWARE_SOURCES && outer->kind != SOFTWARE_VENV))
        software_add_folder(self, path, SOFTWARE_SOURCES);
}

/* An editable install's import hook has the path of each package or module in quotes. */
static void hook_follow(software_t *self, char *text)
{
    for (char *word; (word = strsep(&text, "'\""));) {
        if (*word != '/' || strchr(word, '\n'))
            continue;
        if (fnmatch("*.@(py|so)", word, FNM_EXTMATCH) == 0)
            word = software_parent(self, word);
        sources_add(self, word);
    }
}

static void path_file_follow(software_t *self, const char *site, char *text)
{
    for (char *line; (line = strsep(&text, "\r\n"));)
        if (*line && *line != '#' && strncmp(line, "import", strlen("import")) != 0)
            sources_add(self, *line == '/' ? line : arena_format(self->arena, "%s/%s", site, line));
}

static void site_follow(finder_t *finder, const char *site)
{
    software_t *self = finder->software;
    DIR *folder = opendir(site);

    python_packages_add(&finder->packages, self->arena, site);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        bool is_hook = fnmatch("_*editable*.py", name, 0) == 0;

        if (!is_hook && fnmatch("*.pth", name, 0) != 0)
            continue;

        char *text = software_text(self, arena_format(self->arena, "%s/%s", site, name));

        if (is_hook)
            hook_follow(self, text);
        else
            path_file_follow(self, site, text);
    }
    if (folder)
        closedir(folder);
}

static char *site_of(const finder_t *finder, const char *prefix)
{
    return arena_format(finder->software->arena, "%s/lib/%s/site-packages", prefix,
                        finder->version);
}

static void user_site_add(finder_t *finder)
{
    software_t *self = finder->software;
    const char *base = software_variable(self, "PYTHONUSERBASE");

    base = software_absolute(
        self, *base ? base : arena_format(self->arena, "%s/.local", getenv("HOME") ?: "/"));

    const char *site = site_of(finder, base);

    self->reads_user_site = true;
    if (*(getenv("PYTHONNOUSERSITE") ?: "") || !software_has(self, site, "."))
        return;
    self->user_base = base;
    software_add_folder(self, site, SOFTWARE_WHOLE);
    site_follow(finder, site);
}

/* In the order of Debian's and Fedora's paths. One that is missing here may exist on a worker. */
static void system_sites_note(finder_t *finder)
{
    static const char *const SITES[][2] = {
        {"local/lib", "dist"}, {"local/lib64", "site"}, {"local/lib", "site"},
        {"lib64", "site"},     {"lib", "site"},
    };
    software_t *self = finder->software;
    size_t shadowing = finder->packages.count;

    for (size_t i = 0; i < COUNT_OF(SITES); i++)
        VECTOR_PUSH(self->sites, arena_format(self->arena, "/usr/%s/%s/%s-packages", SITES[i][0],
                                              finder->version, SITES[i][1]));
    VECTOR_PUSH(self->sites, "/usr/lib/python3/dist-packages");
    for (size_t i = 0; i < self->sites.count; i++)
        python_packages_add(&finder->packages, self->arena, self->sites.at[i]);
    for (size_t i = shadowing; i < finder->packages.count; i++)
        VECTOR_PUSH(self->packages, finder->packages.at[i]);
}

/* From pyvenv.cfg, or "". */
static char *setting_of(const software_t *self, const char *venv, const char *key)
{
    char *text = software_text(self, arena_format(self->arena, "%s/pyvenv.cfg", venv));

    for (char *line; (line = strsep(&text, "\r\n"));)
        if (strcspn(line, " =") == strlen(key) && strncmp(line, key, strlen(key)) == 0)
            return line + strlen(key) + strspn(line + strlen(key), " =");
    return "";
}

/* An interpreter that was copied into its venv has no version in its name. */
static const char *version_find(const software_t *self, const char *prefix)
{
    const char *version = basename(self->python_real);
    DIR *folder =
        strchr(version, '.') ? NULL : opendir(arena_format(self->arena, "%s/lib", prefix));

    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (python_is_named(entry->d_name) && strverscmp(entry->d_name, version) > 0)
            version = arena_string(self->arena, entry->d_name);
    if (folder)
        closedir(folder);
    return version;
}

/* The prefix of the Python that a venv was made from, by the name that the venv has for it. */
static const char *base_of(const software_t *self, const char *venv)
{
    const char *real = software_parent(self, software_parent(self, self->python_real));
    const char *bin = setting_of(self, venv, "home");
    const char *named = *bin == '/' ? software_parent(self, bin) : real;

    if (strcmp(real, software_real(self, venv) ?: "") == 0)
        return named;
    return strcmp(software_real(self, named) ?: "", real) == 0 ? named : real;
}

/* A runner's client sends the user's own modules itself, but a runner starts from jmcluster. */
static void search_path_add(software_t *self, bool has_environment)
{
    char *rest = arena_string(self->arena, software_variable(self, "PYTHONPATH"));

    for (const char *entry; (entry = strsep(&rest, ":"));)
        if (has_environment || !self->is_runner || strstr(entry, "-packages") ||
            (*entry == '/' && software_has(self, entry, "jmcluster")))
            sources_add(self, entry);
}

static void standard_library_add(const finder_t *finder, const char *base)
{
    software_t *self = finder->software;

    for (const char *const *lib = WORDS("lib", "lib64"); *lib; lib++) {
        const char *path = arena_format(self->arena, "%s/%s/%s", base, *lib, finder->version);

        if (software_has(self, path, "os.py"))
            software_add_folder(self, path, SOFTWARE_STANDARD_LIBRARY);
    }
}

void python_add(software_t *self, const char *interpreter)
{
    const char *real = software_real(self, interpreter);

    if (self->python || !real)
        return;
    self->python = interpreter;
    self->python_real = real;

    const char *prefix = software_parent(self, software_parent(self, interpreter));
    bool is_venv = software_has(self, prefix, "pyvenv.cfg");
    const char *base = base_of(self, prefix);
    finder_t finder = {self, .version = version_find(self, prefix)};
    bool is_systems = software_is_systems(base);

    if (!is_venv && strcmp(software_real(self, prefix) ?: "", base) == 0)
        base = prefix;
    if (is_venv) {
        software_add_folder(self, prefix, SOFTWARE_VENV);
        site_follow(&finder, site_of(&finder, prefix));
    }
    if (!is_systems)
        software_add_folder(self, base, SOFTWARE_PREFIX);
    else if (is_venv)
        standard_library_add(&finder, base);
    search_path_add(self, is_venv || !is_systems);
    if (!is_venv ||
        strcasecmp(setting_of(self, prefix, "include-system-site-packages"), "true") == 0) {
        user_site_add(&finder);
        if (is_systems)
            system_sites_note(&finder);
        else
            site_follow(&finder, site_of(&finder, base));
    }
    free(finder.packages.at);
}
