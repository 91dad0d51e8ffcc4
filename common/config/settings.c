#include "common/config/settings_file.h"

#include "common/base/limits.h"
#include "common/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *name;
    const setting_t *setting;
    bool negated;
} flag_t;

typedef struct {
    const flag_t *flag;
    const char *text;
} use_t;

typedef struct {
    VECTOR(flag_t) known;
    VECTOR(use_t) used;
} flags_t;

static const setting_t BUILT_IN[] = {
    {"config", SETTING_TEXT, .value_name = "FILE", .help = "read settings from this file"},
    {"check_config", SETTING_BOOL, .help = "check the settings, print them and exit"},
    {"version", SETTING_BOOL, .help = "print the version and exit"},
    {"help", SETTING_BOOL, .help = "print this and exit"},
    {.key = NULL},
};

static bool is_built_in(const setting_t *setting)
{
    for (const setting_t *built_in = BUILT_IN; built_in->key; built_in++)
        if (built_in == setting)
            return true;
    return false;
}

static void flags_learn(flags_t *flags, const setting_t *setting, bool negated, arena_t *arena)
{
    char *name = arena_format(arena, "--%s%s", negated ? "no-" : "", setting->key);

    for (char *mark = name; (mark = strchr(mark, '_'));)
        *mark = '-';
    VECTOR_PUSH(flags->known, (flag_t){name, setting, negated});
}

static flags_t flags_make(const setting_t *table, arena_t *arena)
{
    flags_t flags = {0};

    for (const setting_t *setting = table; setting->key; setting++) {
        flags_learn(&flags, setting, false, arena);
        if (setting->type == SETTING_BOOL && !setting->flag_only)
            flags_learn(&flags, setting, true, arena);
    }
    for (const setting_t *setting = BUILT_IN; setting->key; setting++)
        flags_learn(&flags, setting, false, arena);
    return flags;
}

static void flags_free(flags_t *flags)
{
    free(flags->known.at);
    free(flags->used.at);
}

static const flag_t *flags_find(const flags_t *flags, const char *name, fault_t *fault)
{
    text_guess_t guess = {.typed = name};

    for (size_t i = 0; i < flags->known.count; i++) {
        if (strcmp(flags->known.at[i].name, name) == 0)
            return &flags->known.at[i];
        text_guess_offer(&guess, flags->known.at[i].name);
    }
    if (guess.best)
        fault_record(fault, FAULT_INPUT, "unknown flag '%s': did you mean '%s'?", name, guess.best);
    else
        fault_record(fault, FAULT_INPUT, "unknown flag '%s': --help lists the flags", name);
    return NULL;
}

static bool flags_parse(flags_t *flags, arena_t *arena, int argc, char **argv, fault_t *fault)
{
    for (int i = 1; i < argc; i++) {
        char *text = arena_string(arena, strcmp(argv[i], "-h") == 0 ? "--help" : argv[i]);
        const char *name = strsep(&text, "=");
        const flag_t *flag = flags_find(flags, name, fault);

        if (!flag)
            return false;
        if (flag->setting->type == SETTING_BOOL) {
            if (text)
                return fault_set(fault, FAULT_INPUT, "%s takes no value", name);
            text = flag->negated ? "false" : "true";
        } else if (!text && i + 1 < argc && strncmp(argv[i + 1], "--", 2) != 0) {
            text = argv[++i];
        }
        if (!text || !*text)
            return fault_set(fault, FAULT_INPUT, "%s needs a value", name);
        VECTOR_PUSH(flags->used, (use_t){flag, text});
    }
    return true;
}

/* The text last given for that key, or NULL. */
static const char *flags_text(const flags_t *flags, const char *key)
{
    for (size_t i = flags->used.count; i-- > 0;)
        if (strcmp(flags->used.at[i].flag->setting->key, key) == 0)
            return flags->used.at[i].text;
    return NULL;
}

static const char *file_choose(const settings_program_t *program, const flags_t *flags)
{
    const char *named = flags_text(flags, "config");

    if (named || flags_text(flags, "state") || !program->default_file)
        return named;
    return access(program->default_file, F_OK) == 0 || errno != ENOENT ? program->default_file
                                                                       : NULL;
}

static bool flags_apply(const flags_t *flags, const settings_program_t *program, void *values,
                        arena_t *arena, fault_t *fault)
{
    const char *file = file_choose(program, flags);

    /* The flags count even so: they may say where the daemon's state is. */
    bool read = !file || settings_read_file(program->table, values, arena, file, fault);

    for (size_t i = 0; i < flags->used.count; i++)
        setting_empty_list(flags->used.at[i].flag->setting, values);
    for (size_t i = 0; i < flags->used.count; i++) {
        const flag_t *flag = flags->used.at[i].flag;

        if (!is_built_in(flag->setting) &&
            !setting_assign(flag->setting, values, arena, flags->used.at[i].text, fault))
            return fault_set(fault, FAULT_INPUT, "%s: %s", flag->name, fault->text);
    }
    return read;
}

static void help_print(const settings_program_t *program, const flags_t *flags, arena_t *arena)
{
    printf("Usage: %s [FLAG]...\n%s\n\n", program->program, program->summary);
    for (size_t i = 0; i < flags->known.count; i++) {
        const flag_t *flag = &flags->known.at[i];
        const char *value = flag->setting->value_name;

        if (flag->setting->help && !flag->negated)
            printf("  %-26s %s\n", arena_format(arena, "%s %s", flag->name, value ? value : ""),
                   flag->setting->help);
    }
    printf("\nIn a file, --some-flag VALUE is some_flag = \"VALUE\"; and flags beat the file.\n"
           "--no-FLAG turns off a switch.\n");
    if (program->default_file)
        printf("Without --config or --state, the file is %s.\n", program->default_file);
}

static void settings_print(const setting_t *table, const void *values, arena_t *arena)
{
    size_t count;
    char **lines = settings_describe(table, values, arena, &count);

    for (size_t i = 0; i < count; i++)
        puts(lines[i]);
}

bool settings_load(const settings_program_t *program, void *values, arena_t *arena, int argc,
                   char **argv, fault_t *wrong)
{
    flags_t flags = flags_make(program->table, arena);
    fault_t fault = {0};
    bool parsed = flags_parse(&flags, arena, argc, argv, &fault);
    bool proceeds = false;

    if (parsed && flags_text(&flags, "help"))
        help_print(program, &flags, arena);
    else if (parsed && flags_text(&flags, "version"))
        printf("%s %s\n", program->program, SOFTWARE_VERSION);
    else if (!parsed || !flags_apply(&flags, program, values, arena, &fault))
        fprintf(stderr, "%s: %s\n", program->program, fault.text);
    else if (flags_text(&flags, "check_config"))
        settings_print(program->table, values, arena);
    else
        proceeds = true;

    bool was_to_start = fault.kind != FAULT_NONE && parsed && !flags_text(&flags, "check_config");

    flags_free(&flags);
    if (!proceeds && !(was_to_start && wrong))
        exit(fault.kind);
    if (!proceeds)
        *wrong = fault;
    return proceeds;
}

bool settings_reload(const settings_program_t *program, void *values, arena_t *arena, int argc,
                     char **argv, fault_t *fault)
{
    flags_t flags = flags_make(program->table, arena);
    bool loaded = flags_parse(&flags, arena, argc, argv, fault) &&
                  flags_apply(&flags, program, values, arena, fault);

    flags_free(&flags);
    return loaded;
}
