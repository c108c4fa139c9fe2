#include "coordinator/secrets/shapes.h"

#define PCRE2_CODE_UNIT_WIDTH 8

#include <assert.h>
#include <pcre2.h>
#include <pthread.h>
#include <string.h>

/* `$TOKEN`, `%TOKEN%` and `{token}` only refer to a secret. */
#define VALUE "[\"']?\\K[^\\s\"'$%{<*&;(-][^\\s\"'&;]{5,}+"
#define SECRET_WORDS "token|secret|passw(?:or)?d|passphrase|(?:api|access|private|secret)[-_]?key"

/* What follows \K is the match. Repeats are bounded or possessive, so that time stays linear. */
static const char *const PATTERNS[SHAPE_COUNT] = {
    [SHAPE_SECRET] =
        /* A URL's password, and a token in the place of its user. Digits and a slash are a port. */
    "://[^\\s/:@]{0,256}+:(?!\\d+/)\\K[^\\s\"<>]{1,2048}(?=@)"
    "|(?i:https?)://\\K(?:[^\\s/:@]{1,2048}+(?=@)|[^\\s/:@]{20,2048}+(?=:[^\\s/@]{0,256}+@))"
    /* But not a benchmark's parameter, as in lex/token=keyword. */
    "|(?<![/(:,[{])(?i:" SECRET_WORDS ")=" VALUE "|_(?:KEY|PASS|PAT|AUTH|CREDENTIALS)=" VALUE
    "|[?&](?i:key|sig|signature|auth)=" VALUE "|-(?i:" SECRET_WORDS ") " VALUE
    "|(?i:authorization: ?(?:bearer |basic |token )?+|-(?:token|api-?key): ?)" VALUE
    "|curl [^\\n]{0,256}?(?:-u|--user) ?[\"']?[^\\s:]{1,256}+:" VALUE
    /* The line of a key file, whoever's it is. */
    "|(?i:secret: *+\\K[0-9a-f]{8,}+)"
    "|\\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|pypi-AgE)[\\w-]{16,}+"
    "|\\b(?:npm_|hf_)[A-Za-z0-9]{30,}+|\\b(?:AKIA|ASIA)[A-Z0-9]{16}\\b"
    "|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\\s*+\\K[A-Za-z0-9+/=\\s]++",
    [SHAPE_KEY] = "(?<![0-9A-Fa-f])[0-9A-Fa-f]{64}(?![0-9A-Fa-f])",
    [SHAPE_SECRET_NAME] =
        "(?i)^(?!.*_(?:file|path|dir|sock|helper)$|(?:old)?pwd$)(?:.*(?:token(?!s|i[sz]e)|secret"
        "|passw|passphrase|credential|apikey)|(?:.*[^a-z])?(?:key|pass|pwd?|pat|auth|authorization"
        "|creds?|cookie|dsn|webhook)(?![a-z]))",
    [SHAPE_PLAIN_NAME] =
        "(?i)^(?:cc|cxx|cpp|fc|ld|ar|as|lang|tz|go[a-z0-9]*|(?:lc|cmake|omp|dotnet|complus)_.*)$"
        "|(?:flags|opts|options|args|path|dir|home|root|prefix|file|type|mode|target|arch|platform"
        "|profile|features|version|toolchain|compiler|tunables|filter|bench|benchmarks?|suite"
        "|branch|commit|rev|sha)$",
    [SHAPE_SECRET_OFF] = "(?i)^(?:true|false|yes|no|on|off|none|null|\\d{0,5})$",
    /* Short; a flag, a path or a URL; a quantity; or ordinary words, perhaps with numbers. */
    [SHAPE_PLAIN_VALUE] = "^(?:.{0,7}$|[-~$.]|/[\\w.-]{1,20}(?:/|$)|[A-Za-z]:[\\\\/]|[a-z+]+://"
                          "|[\\d.]{1,12} ?[A-Za-z]{0,3}$"
                          "|(?:(?:[A-Z]?[a-z]{1,11}|\\d{1,4})(?:[-_.,:/= ]+|$))+$)",
};

static pcre2_code *compiled[SHAPE_COUNT];

static void compile(void)
{
    for (size_t shape = 0; shape < SHAPE_COUNT; shape++) {
        int code = 0;
        PCRE2_SIZE offset = 0;
        compiled[shape] = pcre2_compile((PCRE2_SPTR)PATTERNS[shape], PCRE2_ZERO_TERMINATED, 0,
                                        &code, &offset, NULL);
        assert(compiled[shape]);
        /* Where this fails, matching is only slower. */
        pcre2_jit_compile(compiled[shape], PCRE2_JIT_COMPLETE);
    }
}

bool shape_next(enum shape shape, const char *text, size_t size, struct span *span)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    bool found =
        pcre2_match(compiled[shape], (PCRE2_SPTR)text, size, span->end, 0, match, NULL) >= 0;
    if (found) {
        const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(match);
        *span = (struct span){ends[0], ends[1]};
    }
    pcre2_match_data_free(match);
    return found;
}

bool shape_matches(enum shape shape, const char *text)
{
    return shape_next(shape, text, strlen(text), &(struct span){0});
}
