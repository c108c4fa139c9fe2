#include <stdlib.h>

#include "common/key.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/store/secrets/secrets.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *mask_output(const struct secrets *secrets, const char *text)
{
    return scratch_keep(secrets_mask(secrets, text, SECRETS_OUTPUT));
}

static const char *mask_variable(const char *name, const char *value)
{
    struct secrets secrets = {0};
    struct doc *recipe = json_of("{'pools': {'x': {'bench_env': {}}}}");
    doc_set_text(doc_get(doc_get(doc_get(recipe, "pools"), "x"), "bench_env"), name, value);
    secrets_collect(&secrets, recipe);
    const char *masked = mask_output(&secrets, scratch_keep(text_format("<%s>", value)));
    secrets_clear(&secrets);
    return masked;
}

TEST(a_variable_is_secret_by_its_name_or_for_not_looking_plain)
{
    static const char *const VARIABLES[][2] = {
        {"NPM_TOKEN", "abcd"},
        {"db_password", "correct horse"},
        {"AWS_SECRET_ACCESS_KEY", "/abc/def"},
        {"MYSQL_PWD", "hunter"},
        {"SIGNING_KEY", "a\nb\nc\nd"},
        {"DOTNET_FEED_PAT", "opensesame"},
        {"LICENSE", "A1B2-C3D4-E5F6"},
        {"FOO", "hunter2hunter2"},
        {"BAR", "PLANTEDVALUE"},
        {"NOTIFY", "https://chat.invalid/T1/B2/aB3dE5fG7hJ9kL1m"},
        {"SIGNING", "-aB3dE5fG7hJ9kL1m"},
        {"SEED", "$aB3dE5fG7hJ9kL1m"},
        {"SERVICE_JWT", "abc.def"},
        {"SLACK_WEBHOOK", "https://chat.invalid/T1/B2/xyz"},
    };
    for (size_t at = 0; at < COUNT_OF(VARIABLES); at++) {
        ck_assert_str_eq(mask_variable(VARIABLES[at][0], VARIABLES[at][1]), "<***>");
    }
}

TEST(plain_settings_stay_readable)
{
    static const char *const VARIABLES[][2] = {
        {"CC", "gcc"},
        {"CXX", "aarch64-linux-gnu-g++-12"},
        {"CFLAGS", "-O2 -march=native"},
        {"OPT", "-O3 -flto=thin"},
        {"BUILD_TYPE", "RelWithDebInfo"},
        {"STAGE", "production"},
        {"CASE", "parse_json/1024"},
        {"SIZE", "1000000000"},
        {"DATA", "/srv/data/Corpus2024"},
        {"GIT_AUTHOR_NAME", "Ada Lovelace"},
        {"EXTRA", "-DLLVM_TARGETS_TO_BUILD=AArch64 -mavx512f"},
        {"CORPUS", "$HOME/a1b2c3d4e5f6a7b8c9/in"},
        {"MAX_TOKENS", "4096000"},
        {"USE_TOKEN", "false"},
        {"TOKEN_FILE", "/run/token"},
        {"PROXY", "http://proxy.invalid:3128/"},
    };
    for (size_t at = 0; at < COUNT_OF(VARIABLES); at++) {
        ck_assert_ptr_null(strchr(mask_variable(VARIABLES[at][0], VARIABLES[at][1]), '*'));
    }
}

TEST(the_usual_shapes_are_masked_without_being_known)
{
    static const char *const TEXTS[][2] = {
        {"fetch https://ann:p%40ss@host/r.git", "fetch https://ann:***@host/r.git"},
        {"'ssh://ann:p@ss/x@host/r'", "'ssh://ann:***@host/r'"},
        {"https://0123456789abcdef@host/r", "https://***@host/r"},
        {"https://ann.lovelace%40example.invalid:hunter2@host/r", "https://***:***@host/r"},
        {"https://abc123:@host/r", "https://***:@host/r"},
        {"https://abc123:x-oauth-basic@host/r", "https://***:***@host/r"},
        {"https://host/f?a=1&access_token=abc123&b=2", "https://host/f?a=1&access_token=***&b=2"},
        {"+ export DEPLOY_KEY='abcdef'\n", "+ export DEPLOY_KEY='***'\n"},
        {"tool --password hunter22 -v", "tool --password *** -v"},
        {"> Authorization: Bearer abcdef.ghi\r\n", "> Authorization: Bearer ***\r\n"},
        {"curl -sS -u ann:hunter22 host", "curl -sS -u ann:*** host"},
        {"got ghp_0123456789abcdefABCDEF.", "got ***."},
        {"-----BEGIN EC PRIVATE KEY-----\nAAAA\nBB==\n-----END",
         "-----BEGIN EC PRIVATE KEY-----\n***-----END"},
        {"http://host:8080/a@b git@host:r.git", NULL},
        {"tool --token $TOKEN --password-file f", NULL},
        {"error: token = next(); lookup/key=string lex/token=keyword", NULL},
    };
    for (size_t at = 0; at < COUNT_OF(TEXTS); at++) {
        const char *wanted = TEXTS[at][TEXTS[at][1] != NULL];
        ck_assert_str_eq(mask_output(NULL, TEXTS[at][0]), wanted);
        ck_assert_str_eq(mask_output(NULL, wanted), wanted);
    }
}

TEST(each_line_of_a_secret_is_masked_by_itself)
{
    struct secrets secrets = {0};
    secrets_add(&secrets, "user\r\nZQ7XK2JW9\r\nend");
    ck_assert_str_eq(mask_output(&secrets, "> user\n> ZQ7XK2JW9\n> end."), "> user\n> ***\n> end.");
    secrets_clear(&secrets);
}

TEST(wherever_output_is_cut_no_more_than_three_bytes_of_a_secret_show)
{
    static const char SECRET[] = "ZQ7XK2JW9VY4ZX8QK3WJ6YV5Q";
    struct secrets secrets = {0};
    secrets_add(&secrets, SECRET);
    const char *whole = scratch_keep(text_format("before %s after", SECRET));
    for (size_t cut = 0; cut <= strlen(whole); cut++) {
        const char *halves[] = {scratch_keep(text_copy_part(whole, cut)), whole + cut};
        for (size_t half = 0; half < COUNT_OF(halves); half++) {
            size_t shown = 0;
            for (const char *at = mask_output(&secrets, halves[half]); *at; at++) {
                shown += strchr(SECRET, *at) != NULL;
            }
            ck_assert_uint_le(shown, 3);
        }
    }
    ck_assert_str_eq(mask_output(&secrets, "a ZQ7XK2JW9VY4\nZX8QK3WJ6YV5Q b"), "a ***\n*** b");
    secrets_clear(&secrets);
}

TEST(a_secret_key_is_told_from_a_hash_by_its_public_key)
{
    struct key secret = key_new_secret();
    struct table public_keys = {0};
    table_put(&public_keys, key_public(&secret).hex, &secret);
    struct secrets secrets = {.public_keys = &public_keys};
    ck_assert_str_eq(mask_output(&secrets, secret.hex), "***");
    struct key other = key_new_secret();
    ck_assert_str_eq(mask_output(&secrets, other.hex), other.hex);
    table_clear(&public_keys, NULL);
}

TEST(a_command_keeps_all_but_its_secrets)
{
    struct doc *request = json_of(
        "{'overrides': {'env': {'CASE': 'BM_ParseLarge'}}, 'command': ['culprit', '--env',"
        " 'A_TOKEN=x1', '--bench-env=B=Zx81Kq0pL', '--env', 'CC=gcc', '--repo=http://u:pw@h/r',"
        " '--benchmark', 'BM_ParseLarge']}");
    struct secrets secrets = {0};
    secrets_collect(&secrets, request);
    ck_assert(secrets_mask_command(&secrets, request));
    ck_assert(doc_equal(doc_get(request, "command"),
                        json_of("['culprit', '--env', 'A_TOKEN=***', '--bench-env=B=***', '--env',"
                                " 'CC=gcc', '--repo=http://u:***@h/r', '--benchmark',"
                                " 'BM_ParseLarge']")));
    secrets_clear(&secrets);
}

TEST(a_secret_that_equals_a_status_or_a_commit_changes_no_verdict)
{
    struct secrets secrets = {0};
    secrets_add(&secrets, "regression");
    const struct doc *report =
        json_of("{'effects': [{'change': 'regression', 'benchmark': 'regression'}], 'advice': ['a',"
                " 'b regression']}");
    struct doc *masked = secrets_mask_report(&secrets, report);
    ck_assert(doc_equal(
        masked,
        json_of("{'effects': [{'change': 'regression', 'benchmark': 'regression'}], 'advice': ['a',"
                " 'b ***']}")));
    ck_assert(doc_has_text(doc_get(report, "advice"), "b regression"));
    doc_free(masked);
    secrets_clear(&secrets);
}

/* Two letters make overlaps and near misses common. */
TEST(no_long_part_of_a_secret_survives_in_random_text)
{
    unsigned seed = 15;
    for (int round = 0; round < 2000; round++) {
        char secret[41] = "";
        char text[201] = "";
        size_t size = 12 + (size_t)rand_r(&seed) % 28;
        for (size_t at = 0; at < sizeof text - 1; at++) {
            text[at] = "XY"[rand_r(&seed) % 2];
        }
        memcpy(secret, text + rand_r(&seed) % 150, size);
        struct secrets secrets = {0};
        secrets_add(&secrets, secret);
        char *masked = secrets_mask(&secrets, text, SECRETS_OUTPUT);
        for (size_t at = 0; at + 12 <= size; at++) {
            ck_assert_msg(!memmem(masked, strlen(masked), secret + at, 12), "round %d", round);
        }
        free(masked);
        secrets_clear(&secrets);
    }
}
