#include "common/toolchain.h"

#include "common/text.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *fingerprint(const char *folder, const char *variables)
{
    struct doc *tools =
        toolchain_tools(json_of("{'PATH': '%s'%s}", scratch_path("%s", folder), variables));
    char *hex = text_copy(toolchain_fingerprint(tools).hex);
    doc_free(tools);
    return scratch_keep(hex);
}

TEST(a_toolchain_is_known_by_its_programs_and_flags_and_not_by_its_place)
{
    scratch_write("here/gcc", "version 12");
    scratch_write("there/gcc", "version 12");
    scratch_write("there/editor", "");
    scratch_write("newer/gcc", "version 13");
    const char *usual = fingerprint("here", "");
    ck_assert_str_eq(fingerprint("there", ", 'TERM': 'xterm'"), usual);
    ck_assert_str_ne(fingerprint("newer", ""), usual);
    ck_assert_str_ne(fingerprint("here", ", 'CFLAGS': '-O3'"), usual);
}

TEST(a_compiler_that_a_variable_names_counts_too)
{
    scratch_write("bin/gcc-14", "one");
    const char *before = fingerprint("bin", ", 'CC': 'ccache gcc-14 -m32'");
    scratch_write("bin/gcc-14", "another");
    ck_assert_str_ne(fingerprint("bin", ", 'CC': 'ccache gcc-14 -m32'"), before);
}
