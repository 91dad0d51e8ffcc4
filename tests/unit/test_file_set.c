#include "common/base/fs.h"
#include "tests/unit/unit.h"
#include "worker/guardian/checkpoint/file_set.h"

#include <fcntl.h>
#include <unistd.h>

static void assert_names_only(int work, char *pattern, const char *expected)
{
    file_set_t set = {0};
    fault_t fault;
    size_t files = 0;

    ck_assert(file_set_list(&set, work, (char *[]){pattern, NULL}, &fault));
    for (size_t i = 0; i < set.files.count; i++) {
        if (S_ISREG(set.files.at[i].status.st_mode)) {
            ck_assert_str_eq(set.files.at[i].path, expected);
            files++;
        }
    }
    ck_assert_uint_eq(files, 1);
    file_set_free(&set);
}

START_TEST(only_a_written_dot_leads_to_another_folder)
{
    static const char *const FILES[] = {"above.pt", "work/.state", "work/other", "work/run/.step",
                                        "work/run/other"};
    char top[] = "/tmp/jm-file-set-XXXXXX";
    fault_t fault;

    ck_assert(mkdtemp(top) && chdir(top) == 0 && fs_make_folders("work/run", 0700, &fault));
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        ck_assert(close(creat(FILES[i], 0600)) == 0);

    int work = open("work", O_PATH);

    assert_names_only(work, ".*", ".state");
    assert_names_only(work, "run/.*", "run/.step");
    assert_names_only(work, "../*.pt", "../above.pt");
    close(work);
    ck_assert(fs_remove_tree(top));
}
END_TEST

UNIT_MAIN("file_set", only_a_written_dot_leads_to_another_folder)
