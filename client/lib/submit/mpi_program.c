#include "client/lib/submit/mpi_program.h"

#include "client/lib/connection/error.h"
#include "client/lib/software/find.h"
#include "common/files/elf_file.h"

#include <fnmatch.h>
#include <string.h>

#define LAUNCHERS "?(*/)@(mpirun|mpiexec|orterun|prterun)?(.*)"
#define LIBRARIES "libmpi@(|ch*|fort|cxx|_*).so*"
#define WORDS_READ 32

static bool links_to_mpi(const software_t *software, const char *word)
{
    const char *program = program_search(software, word);
    elf_file_t file;

    if (!program || !elf_file_read(software->arena, program, &file))
        return false;
    for (const elf_name_t *library = file.libraries; library; library = library->next)
        if (fnmatch(LIBRARIES, library->text, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static bool imports_mpi(const software_t *software, const char *word)
{
    const char *text = fnmatch("*.py", word, 0) == 0 ? software_text(software, word) : "";

    return strstr(text, "from mpi4py") || strstr(text, "import mpi4py");
}

/* The first word of the command, or of shell text in it, that is a launcher or an MPI program. */
static const char *word_find(draft_t *draft, bool *is_launcher)
{
    software_t software = {&draft->arena, .variables = draft_variables(draft)};
    size_t read = 0;

    for (size_t i = 0; i < draft->spec.n_argv && read < WORDS_READ; i++) {
        char *rest = arena_string(&draft->arena, draft->spec.argv[i]);

        for (const char *word; read < WORDS_READ && (word = strsep(&rest, " \t\n;|&()'\""));) {
            read += *word != '\0';
            *is_launcher = fnmatch(LAUNCHERS, word, FNM_EXTMATCH) == 0;
            if (*is_launcher || links_to_mpi(&software, word) || imports_mpi(&software, word))
                return word;
        }
    }
    return NULL;
}

bool mpi_program_check(draft_t *draft)
{
    const Pb__Needs *needs = draft->options.needs;
    bool is_parallel = draft->options.together_min || (needs && needs->cpus > 1);
    bool is_launcher = false;
    const char *word = is_parallel && !draft->spec.function ? word_find(draft, &is_launcher) : NULL;

    if (word && is_launcher && draft->spec.mpi)
        return error_set(FAULT_INPUT, "--mpi starts the ranks itself: leave out '%s'", word);
    if (word && !is_launcher && !draft->spec.mpi)
        draft_notice(draft,
                     "'%s' is an MPI program, and without %s each task is a lone rank 0 of 1", word,
                     draft->options.together_min ? "--mpi" : "--together N --mpi");
    return true;
}
