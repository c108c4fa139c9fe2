#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/profiles/profiles.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

static const char *folded(const char *bytes, size_t size)
{
    struct profile profile;
    struct error error;
    struct buffer out = {0};
    profile_init(&profile);
    ASSERT_OK(profiles_read(&profile, bytes, size, &error));
    profile_write_folded(&profile, SIZE_MAX, &out);
    profile_clear(&profile);
    return scratch_keep(buffer_release(&out));
}

/* In each, `main` costs 1,000 by itself and 3,000 in `parse`. ' stands for " in JSON. */
static const char *const PROFILES[] = {
    "main 1000\nmain;parse 3000\n",
    "\xef\xbb\xbf# a title\r\n\r\nmain 1000 \r\nmain;parse_[j] 2000\r\nmain;parse_[i] 1000",
    "bench 7 1000 cpu-clock:u:\n\t4011 main+0x1 (/bench)\n\n"
    "bench 7 3000 cpu-clock:u:\n\t4022 parse.part.0+0x8 (/bench)\n\t4011 main+0x9 (/bench)\n",
    "# callgrind format\nevents: Ir\nfl=(1) ???\nfn=(1) main\n1 1000\ncfn=(2) parse\ncalls=1 5\n"
    "2 3000\nfn=(2)\n5 3000\n",
    "{'nodes': [{'id': 1, 'children': [2]}, {'id': 2, 'children': [3], 'callFrame': "
    "{'functionName': 'main'}}, {'id': 3, 'callFrame': {'functionName': 'parse'}}], "
    "'samples': [2, 3], 'timeDeltas': [0, 1, 3]}",
    "{'shared': {'frames': [{'name': 'main'}, {'name': 'parse'}]}, 'profiles': [{'type': "
    "'sampled', "
    "'unit': 'microseconds', 'samples': [[0], [0, 1]], 'weights': [1, 3]}]}",
    "{'shared': {'frames': [{'name': 'main'}, {'name': 'parse'}]}, 'profiles': [{'type': "
    "'evented', "
    "'unit': 'microseconds', 'events': [{'type': 'O', 'frame': 0, 'at': 0}, {'type': 'O', 'frame': "
    "1, "
    "'at': 1}, {'type': 'C', 'frame': 1, 'at': 4}, {'type': 'C', 'frame': 0, 'at': 4}]}]}",
};

TEST_ROUNDS(every_format_gives_the_same_calls, COUNT_OF(PROFILES))
{
    const char *text = *PROFILES[_i] == '{' ? json_text(json_of("%s", PROFILES[_i])) : PROFILES[_i];
    ck_assert_str_eq(folded(text, strlen(text)), "main 1000\nmain;parse 3000\n");
}

TEST(a_name_cannot_steer_a_terminal)
{
    const char *text = "main;\x1b[2Jpar\xffse 5\n";
    ck_assert_ptr_null(strpbrk(folded(text, strlen(text)), "\x1b\xff"));
}

TEST_ROUNDS(what_is_no_profile_is_refused, 5)
{
    static const char *const TEXTS[] = {"", "hello\n", "{\"nodes\": [", "main -5\nmain nan\n",
                                        "\x1f\x8b"};
    struct profile profile;
    struct error error = {0};
    profile_init(&profile);
    ck_assert(!profiles_read(&profile, TEXTS[_i], strlen(TEXTS[_i]), &error));
    ck_assert_int_eq(error.kind, ERROR_INPUT);
    profile_clear(&profile);
}
