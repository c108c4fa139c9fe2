#include "coordinator/store/secrets/secrets.h"

#define PCRE2_CODE_UNIT_WIDTH 8

#include <assert.h>
#include <ctype.h>
#include <pcre2.h>
#include <pthread.h>
#include <string.h>

#include "common/key.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/http/url.h"

/* What secrets and plain settings look like. */
enum shape {
    SHAPE_SECRET,      /* Anywhere in a text: a URL's password, a token, TOKEN=value. */
    SHAPE_KEY,         /* Anywhere in a text: as many hexadecimal digits as a key has. */
    SHAPE_SECRET_NAME, /* Of a variable. */
    SHAPE_PLAIN_NAME,
    SHAPE_SECRET_OFF, /* A value that is no secret under any name: `false`, `0`. */
    SHAPE_PLAIN_VALUE,
    SHAPE_COUNT
};

struct span {
    size_t start;
    size_t end;
};

/* `$TOKEN`, `%TOKEN%` and `{token}` only refer to a secret. */
#define VALUE "[\"']?\\K[^\\s\"'$%{<*&;(-][^\\s\"'&;]{5,}+"
/* 14 or more letters and digits in a row, with a digit between two letters. */
#define RANDOM_RUN "(?<![A-Za-z0-9])(?=[A-Za-z0-9]{14})\\d*+[A-Za-z]++\\d++[A-Za-z]"
#define SECRET_WORDS "token|secret|passw(?:or)?d|passphrase|(?:api|access|private|secret)[-_]?key"

/* What follows \K is the match. Repeats are bounded or possessive, so that time stays linear. */
static const char *const PATTERNS[SHAPE_COUNT] = {
    [SHAPE_SECRET] =
        /* A URL's password, and a token in the place of its user. Digits and a slash are a port. */
    "://[^\\s/:@]{0,256}+:(?!\\d+/)\\K[^\\s\"<>]{1,2048}(?=@)"
    "|(?i:https?)://\\K(?:[^\\s/:@]{1,2048}+(?=(?::|:x-oauth-basic)?@)"
    "|[^\\s/:@]{20,2048}+(?=:[^\\s/@]{0,256}+@))"
    /* The password after a user that the last match took for a token. */
    "|\\G(?<=[^\\s/:@]):\\K[^\\s\"<>]{1,2048}(?=@)"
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
        "|creds?|cookie|dsn|webhook|jwt|bearer|salt)(?![a-z]))",
    [SHAPE_PLAIN_NAME] =
        "(?i)^(?:cc|cxx|cpp|fc|ld|ar|as|lang|tz|go[a-z0-9]*|(?:lc|cmake|omp|dotnet|complus)_.*)$"
        "|(?:flags|opts|options|args|path|dir|home|root|prefix|file|type|mode|target|arch|platform"
        "|profile|features|version|toolchain|compiler|tunables|filter|bench|benchmarks?|suite"
        "|branch|commit|rev|sha)$",
    [SHAPE_SECRET_OFF] = "(?i)^(?:true|false|yes|no|on|off|none|null|\\d{0,5})$",
    /* Short; a path; a flag or a URL with no random-looking part; a quantity; or ordinary words,
     * perhaps with numbers. */
    [SHAPE_PLAIN_VALUE] =
        "^(?:.{0,7}$|(?:~|\\.\\.?|\\$\\w+)/|/[\\w.-]{1,20}(?:/|$)|[A-Za-z]:[\\\\/]"
        "|(?:[-~$.]|[a-z+]+://)(?!.*" RANDOM_RUN ")"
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

/* Finds the next match from `span->end` on. Start from {0}. */
static bool shape_next(enum shape shape, const char *text, size_t size, struct span *span)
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

static bool shape_matches(enum shape shape, const char *text)
{
    return shape_next(shape, text, strlen(text), &(struct span){0});
}

#define MASK "***"

enum {
    /* Shorter values would match by chance. Those below WORD_BYTES count only as whole words. */
    SHORTEST_BYTES = 4,
    WORD_BYTES = 8,
    /* So much of a secret is masked wherever it stands, as when a line is wrapped or cut. Any such
     * part holds one whole block of the secret, which is what is searched for. */
    PART_BYTES = 12,
    BLOCK_BYTES = PART_BYTES / 2,
    SEARCHED_BYTES = 8 << 10, /* Of one secret; more than the PEM file of a key has. */
};

void secrets_clear(struct secrets *secrets)
{
    doc_free(secrets->values);
    secrets->values = NULL;
}

static void add_value(struct secrets *secrets, const char *value, bool sure)
{
    if (!secrets->values) {
        secrets->values = doc_new_map();
    }
    if (strlen(value) >= SHORTEST_BYTES && !doc_flag(secrets->values, value)) {
        doc_set_flag(secrets->values, value, sure);
    }
}

void secrets_add(struct secrets *secrets, const char *value)
{
    add_value(secrets, value, true);
    /* A password is written encoded in a URL, and printed either way. */
    char *decoded = url_decode(value, strlen(value), false);
    char *encoded = url_encode(value);
    add_value(secrets, decoded, true);
    add_value(secrets, encoded, true);
    free(encoded);
    free(decoded);
    /* Output often puts something before each line, so a short line is no longer part of a run. */
    for (const char *line = strchr(value, '\n') ? value : ""; *line; line += strspn(line, "\r\n")) {
        char *part = text_copy_part(line, strcspn(line, "\r\n"));
        line += strlen(part);
        if (!shape_matches(SHAPE_PLAIN_VALUE, part)) {
            add_value(secrets, part, true);
        }
        free(part);
    }
}

static void collect_text(struct secrets *secrets, const char *text)
{
    size_t size = strlen(text);
    for (struct span span = {0}; shape_next(SHAPE_SECRET, text, size, &span);) {
        char *value = text_copy_part(text + span.start, span.end - span.start);
        /* The user in https://ann@host may be a token, but a short one is a name. */
        bool is_user = span.start > 0 && text[span.start - 1] == '/';
        if (!is_user || !shape_matches(SHAPE_PLAIN_VALUE, value)) {
            secrets_add(secrets, value);
        }
        free(value);
    }
}

enum secrecy {
    SECRECY_PLAIN,
    SECRECY_SUSPECTED,
    SECRECY_SURE
};

static enum secrecy secrecy_of(const char *name, const char *value)
{
    if (shape_matches(SHAPE_SECRET_OFF, value)) {
        return SECRECY_PLAIN;
    }
    if (shape_matches(SHAPE_SECRET_NAME, name)) {
        return SECRECY_SURE;
    }
    return shape_matches(SHAPE_PLAIN_NAME, name) || shape_matches(SHAPE_PLAIN_VALUE, value)
               ? SECRECY_PLAIN
               : SECRECY_SUSPECTED;
}

static void collect_variable(struct secrets *secrets, const char *name, const char *value,
                             bool suspect)
{
    enum secrecy secrecy = secrecy_of(name, value);
    if (secrecy == SECRECY_SURE) {
        secrets_add(secrets, value);
    } else if (secrecy == SECRECY_SUSPECTED && suspect) {
        add_value(secrets, value, false);
    }
    collect_text(secrets, value);
}

/* A map, or a list of NAME=VALUE. */
static void collect_variables(struct secrets *secrets, const struct doc *variables, bool suspect)
{
    DOC_EACH_MEMBER (variable, variables) {
        if (doc_as_text(variable.value)) {
            collect_variable(secrets, variable.key, doc_as_text(variable.value), suspect);
        }
    }
    DOC_EACH (item, variables) {
        const char *text = doc_as_text(item);
        const char *equals = text ? strchr(text, '=') : NULL;
        if (equals) {
            char *name = text_copy_part(text, (size_t)(equals - text));
            collect_variable(secrets, name, equals + 1, suspect);
            free(name);
        }
    }
}

void secrets_collect_environment(struct secrets *secrets, const struct doc *environment)
{
    collect_variables(secrets, environment, false);
}

bool secrets_is_secret_name(const char *variable)
{
    return shape_matches(SHAPE_SECRET_NAME, variable);
}

void secrets_collect(struct secrets *secrets, const struct doc *source)
{
    if (doc_as_text(source)) {
        collect_text(secrets, doc_as_text(source));
    }
    DOC_EACH (item, source) {
        secrets_collect(secrets, item);
    }
    DOC_EACH_MEMBER (member, source) {
        if (text_equal(member.key, "env") || text_equal(member.key, "bench_env")) {
            collect_variables(secrets, member.value, true);
        }
        /* Options are names of benchmarks, by the thousand. */
        if (!text_equal(member.key, "options")) {
            secrets_collect(secrets, member.value);
        }
    }
}

/* A text, and which of its bytes are to be hidden. Secrets may overlap, so all are found first. */
struct marks {
    const char *text;
    size_t size;
    bool *hidden;
};

static void mark(const struct marks *marks, size_t start, size_t end)
{
    memset(marks->hidden + start, true, end - start);
}

static void mark_whole(const struct marks *marks, const char *value, size_t size)
{
    const char *text = marks->text;
    for (const char *at = text; (at = strstr(at, value)); at += size) {
        bool in_word =
            (at > text && isalnum((unsigned char)at[-1])) || isalnum((unsigned char)at[size]);
        if (size >= WORD_BYTES || !in_word) {
            mark(marks, (size_t)(at - text), (size_t)(at - text) + size);
        }
    }
}

static void mark_parts(const struct marks *marks, const char *value, size_t size)
{
    const char *text = marks->text;
    size_t searched = size < SEARCHED_BYTES ? size : SEARCHED_BYTES;
    for (size_t block = 0; size > PART_BYTES && block + BLOCK_BYTES <= searched;
         block += BLOCK_BYTES) {
        const char *at = text;
        while ((at = memmem(at, marks->size - (size_t)(at - text), value + block, BLOCK_BYTES))) {
            size_t start = (size_t)(at - text);
            /* Passing over what is hidden already keeps a text that repeats itself cheap. */
            const bool *shown = memchr(marks->hidden + start, false, marks->size + 1 - start);
            size_t hidden = (size_t)(shown - marks->hidden) - start;
            if (hidden >= BLOCK_BYTES) {
                at += hidden - BLOCK_BYTES + 1;
                continue;
            }
            size_t before = 0;
            size_t after = BLOCK_BYTES;
            while (before < start && before < block &&
                   text[start - before - 1] == value[block - before - 1]) {
                before++;
            }
            while (at[after] && at[after] == value[block + after]) {
                after++;
            }
            if (before + after >= PART_BYTES) {
                mark(marks, start - before, start + after);
            }
            at++;
        }
    }
}

/* The text may begin with the end of a secret, or end with its beginning. */
static void mark_edges(const struct marks *marks, const char *value, size_t size)
{
    for (size_t part = SHORTEST_BYTES; part < size && part < PART_BYTES && part <= marks->size;
         part++) {
        if (memcmp(marks->text, value + size - part, part) == 0) {
            mark(marks, 0, part);
        }
        if (memcmp(marks->text + marks->size - part, value, part) == 0) {
            mark(marks, marks->size - part, marks->size);
        }
    }
}

/* The lab does not hold its members' secret keys, but it can tell one by its public key. */
static void mark_keys(const struct marks *marks, const struct table *public_keys)
{
    for (struct span span = {0}; shape_next(SHAPE_KEY, marks->text, marks->size, &span);) {
        struct key key = {0};
        memcpy(key.hex, marks->text + span.start, KEY_DIGITS);
        if (table_get(public_keys, key_public(&key).hex)) {
            mark(marks, span.start, span.end);
        }
    }
}

struct rules {
    bool suspects; /* Also values that are only suspected. */
    bool cut;      /* The text may have been cut at either end. */
    bool name;     /* Only what cannot be an ordinary word, so that benchmarks stay apart. */
};

static char *mask(const struct secrets *secrets, const char *text, struct rules rules)
{
    size_t size = strlen(text);
    struct marks marks = {text, size, memory_array(size + 1, sizeof(bool))};
    for (; secrets; secrets = secrets->outer) {
        DOC_EACH_MEMBER (value, secrets->values) {
            if ((rules.suspects || doc_as_flag(value.value)) &&
                !(rules.name && shape_matches(SHAPE_PLAIN_VALUE, value.key))) {
                size_t value_size = strlen(value.key);
                mark_parts(&marks, value.key, value_size);
                mark_whole(&marks, value.key, value_size);
                if (rules.cut) {
                    mark_edges(&marks, value.key, value_size);
                }
            }
        }
        if (secrets->public_keys && rules.cut) {
            mark_keys(&marks, secrets->public_keys);
        }
    }
    for (struct span span = {0}; !rules.name && shape_next(SHAPE_SECRET, text, size, &span);) {
        mark(&marks, span.start, span.end);
    }
    struct buffer masked = {0};
    for (size_t start = 0, end = 0; start < size; start = end) {
        while (end < size && marks.hidden[end] == marks.hidden[start]) {
            end++;
        }
        if (marks.hidden[start]) {
            buffer_add_text(&masked, MASK);
        } else {
            buffer_add(&masked, text + start, end - start);
        }
    }
    free(marks.hidden);
    return buffer_release(&masked);
}

static const struct rules OUTPUT = {.suspects = true, .cut = true};
static const struct rules RECIPE = {.suspects = true};
static const struct rules NAME = {.name = true};
static const struct rules MESSAGE = {0};

char *secrets_mask(const struct secrets *secrets, const char *text, enum secrets_text kind)
{
    return text ? mask(secrets, text, kind == SECRETS_OUTPUT ? OUTPUT : MESSAGE) : NULL;
}

/* Only these members are masked. A commit id or a status that happened to equal a secret would
 * otherwise change a job's course. A table ends with {0}. */
struct masked_member {
    const char *key;
    const struct rules *rules;
};

static const struct masked_member OF_OUTPUT[] = {
    {"log", &OUTPUT}, {"output", &OUTPUT}, {"reason", &OUTPUT}, {"functions", &OUTPUT}, {0},
};

static const struct masked_member OF_REPORT[] = {
    {"log", &OUTPUT},          {"diagnosis", &OUTPUT},
    {"diff", &OUTPUT},         {"message", &MESSAGE},
    {"verdict", &MESSAGE},     {"advice", &MESSAGE},
    {"explanation", &MESSAGE}, {"checked", &MESSAGE},
    {"bisect", &MESSAGE},      {"repeat", &RECIPE},
    {"benchmark", &NAME},      {"commit_url", &MESSAGE},
    {"url", &MESSAGE},         {0},
};

/* NULL if nothing in it changes. `rules` is NULL until a member of the table has been entered. */
static struct doc *mask_members(const struct secrets *secrets, const struct doc *doc,
                                const struct masked_member *table, const struct rules *rules)
{
    struct doc *copy = NULL;
    if (doc_as_text(doc) && rules) {
        char *masked = mask(secrets, doc_as_text(doc), *rules);
        copy = text_equal(masked, doc_as_text(doc)) ? NULL : doc_new_text(masked);
        free(masked);
    }
    DOC_EACH (item, doc) {
        struct doc *masked = mask_members(secrets, item, table, rules);
        if (masked && !copy) {
            copy = doc_new_list();
            for (size_t at = 0; at < item_index; at++) {
                doc_add(copy, doc_at(doc, at));
            }
        }
        if (copy) {
            doc_add_take(copy, masked ? masked : doc_share(item));
        }
    }
    DOC_EACH_MEMBER (member, doc) {
        const struct masked_member *listed = table;
        while (listed->key && !text_equal(listed->key, member.key)) {
            listed++;
        }
        struct doc *masked =
            mask_members(secrets, member.value, table, listed->key ? listed->rules : rules);
        if (masked) {
            copy = copy ? copy : doc_copy_shallow(doc);
            doc_set_take(copy, member.key, masked);
        }
    }
    return copy;
}

struct doc *secrets_mask_output(const struct secrets *secrets, const struct doc *doc)
{
    struct doc *masked = mask_members(secrets, doc, OF_OUTPUT, NULL);
    return masked ? masked : doc_share(doc);
}

struct doc *secrets_mask_report(const struct secrets *secrets, const struct doc *doc)
{
    struct doc *masked = mask_members(secrets, doc, OF_REPORT, NULL);
    return masked ? masked : doc_share(doc);
}

/* The NAME=VALUE that a word of a command line gives, or NULL. */
static const char *variable_in(const char *word, const char *word_before)
{
    if (text_equal(word_before, "--env") || text_equal(word_before, "--bench-env")) {
        return word;
    }
    bool joined = text_starts(word, "--env=") || text_starts(word, "--bench-env=");
    return joined ? strchr(word, '=') + 1 : NULL;
}

bool secrets_mask_command(const struct secrets *secrets, struct doc *request)
{
    const struct doc *command = doc_get(request, "command");
    struct doc *words = doc_new_list();
    const char *flag = NULL;
    DOC_EACH (item, command) {
        const char *word = doc_as_text(item) ? doc_as_text(item) : "";
        const char *variable = variable_in(word, flag);
        const char *equals = variable ? strchr(variable, '=') : NULL;
        char *name = equals ? text_copy_part(variable, (size_t)(equals - variable)) : NULL;
        /* Here a value is known by its place, however short it is. Elsewhere on the line, one that
         * is only suspected is more likely a revision or the name of a benchmark. */
        char *masked = name && secrecy_of(name, equals + 1) != SECRECY_PLAIN
                           ? text_format("%.*s=" MASK, (int)(equals - word), word)
                           : mask(secrets, word, MESSAGE);
        doc_add_text(words, masked);
        free(masked);
        free(name);
        flag = word;
    }
    bool changed = command && !doc_equal(words, command);
    if (changed) {
        doc_set(request, "command", words);
    }
    doc_free(words);
    return changed;
}

bool secrets_check_unmasked(const struct doc *overrides, struct error *error)
{
    char *json = overrides ? doc_to_json(overrides, DOC_COMPACT) : NULL;
    bool masked = json && (strstr(json, "\"" MASK "\"") || strstr(json, MASK "@") ||
                           strstr(json, "=" MASK " ") || strstr(json, "=" MASK "\""));
    free(json);
    return !masked || error_set(error, ERROR_INPUT,
                                "a flag has " MASK " where a job's command hides a secret; put "
                                "the variable's value or the password in its place");
}
