#include "coordinator/config/flags/arguments.h"

#include <string.h>

#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/config/flags/groups.h"
#include "coordinator/config/flags/syntax.h"

/* The refuse_ functions explain a word that no table knows. Each fills `error` and gives false. */

enum {
    MAX_CHOICES = 128,
    MIN_PART_BYTES = 4 /* Of a word that is looked for inside the names of flags. */
};

/* Another tool's name for a command or flag, and ours. */
struct synonym {
    const char *theirs;
    const char *ours;
};

static const struct synonym COMMAND_SYNONYMS[] = {
    {"status", "jobs"},
    {"list", "jobs"},
    {"ls", "jobs"},
    {"log", "logs"},
    {"run", "bisect"},
    {"find", "bisect"},
    {"diff", "compare"},
    {"stop", "cancel"},
    {"kill", "cancel"},
    {"continue", "resume"},
    {"-v", "--version"},
    {"lab start", "lab serve"},
    {"lab status", "lab agents"},
    {"lab restore", "lab serve"},
    {0},
};

static const struct synonym FLAG_SYNONYMS[] = {
    {"format", "as"},
    {"command", "bench"},
    {"run", "bench"},
    {"config", "recipe"},
    {"dry-run", "check"},
    {"filter", "benchmark"},
    {"key", "lab"},
    {"port", "listen"},
    {"threshold", "min-effect"},
    {"q", "quiet"},
    {0},
};

static bool has_flag(const struct command *command, const char *name)
{
    return command_find_flag(command, name, strlen(name)).flag != NULL;
}

static const char *synonym_of(const struct synonym *synonyms, const char *word)
{
    while (synonyms->theirs && !text_equal(synonyms->theirs, word)) {
        synonyms++;
    }
    return synonyms->ours;
}

/* `commands` ends with NULL. */
static bool refuse_command(const struct command *const *commands, const char *name,
                           struct error *error)
{
    const char *names[MAX_CHOICES];
    size_t count = 0;
    const char *meant = synonym_of(COMMAND_SYNONYMS, name);
    for (; *commands && count < MAX_CHOICES; commands++) {
        const char *space = strchr((*commands)->name, ' ');
        if (!meant && space && text_equal(space + 1, name)) {
            meant = (*commands)->name;
        }
        if ((*commands)->summary) {
            names[count++] = (*commands)->name;
        }
    }
    meant = meant ? meant : text_suggest(name, names, count);
    if (meant) {
        return error_set(error, ERROR_INPUT, "no command '%.60s'; did you mean '%s'?", name, meant);
    }
    return error_set(error, ERROR_INPUT, "%s '%.60s'; `culprit --help` lists the commands",
                     name[0] == '-' ? "a command must come before" : "no command", name);
}

/* Each of these adds advice about the unknown flag `name`, if it has any. */

static void advise_choice(const struct command *command, const char *name, struct buffer *advice)
{
    COMMAND_EACH_FLAG (each, command) {
        const char *const *choices = schema_choices(flag_field(each.group, each.flag));
        for (; choices && *choices && advice->size == 0; choices++) {
            if (text_equal(*choices, name)) {
                buffer_format(advice, "did you mean --%s %s?", each.flag->name, name);
            }
        }
    }
}

static void advise_synonym(const struct command *command, const char *name, struct buffer *advice)
{
    const char *ours = synonym_of(FLAG_SYNONYMS, name);
    if (ours && has_flag(command, ours)) {
        buffer_format(advice, "did you mean --%s?", ours);
    }
}

static void advise_part(const struct command *command, const char *name, struct buffer *advice)
{
    COMMAND_EACH_FLAG (each, command) {
        if (strlen(name) >= MIN_PART_BYTES && strstr(each.flag->name, name)) {
            buffer_format(advice, "%s --%s", advice->size ? " or" : "did you mean",
                          each.flag->name);
        }
    }
    buffer_add_text(advice, advice->size ? "?" : "");
}

static void advise_spelling(const struct command *command, const char *name, struct buffer *advice)
{
    const char *names[MAX_CHOICES];
    size_t count = 0;
    COMMAND_EACH_FLAG (each, command) {
        if (count < MAX_CHOICES) {
            names[count++] = each.flag->name;
        }
    }
    const char *meant = text_suggest(name, names, count);
    if (meant) {
        buffer_format(advice, "did you mean --%s?", meant);
    }
}

static bool refuse_flag(const struct command *const *commands, const struct command *command,
                        const char *word, struct error *error)
{
    static void (*const ADVISERS[])(const struct command *, const char *, struct buffer *) = {
        advise_choice, advise_synonym, advise_spelling, advise_part};
    char *typed = text_copy_part(word, strcspn(word, "="));
    const char *name = typed + strspn(typed, "-");
    struct buffer advice = {0};
    for (size_t at = 0; at < COUNT_OF(ADVISERS) && advice.size == 0; at++) {
        ADVISERS[at](command, name, &advice);
    }
    for (; *commands && advice.size == 0; commands++) {
        if (has_flag(*commands, name)) {
            buffer_format(&advice, "that is one of `culprit %s`; ", (*commands)->name);
        }
    }
    if (!text_ends(buffer_text(&advice), "?")) {
        buffer_format(&advice, "see `culprit %s --help`", command->name);
    }
    error_fill(error, ERROR_INPUT, "%s has no flag %.60s; %s", command->name, typed,
               buffer_text(&advice));
    buffer_clear(&advice);
    free(typed);
    return false;
}

static const char *why_surplus(const struct invocation *invocation, const char *operand)
{
    if (text_starts(operand, "\u2013") || text_starts(operand, "\u2014")) {
        return " (its dash is a typographic one, as copied from a web page; retype it as --)";
    }
    if (doc_get(invocation->overrides, "bench") || doc_get(invocation->overrides, "build")) {
        return " (a command with spaces needs quotes)";
    }
    if (has_flag(invocation->command, "bench")) {
        return " (the command to measure goes in --bench 'COMMAND')";
    }
    bool asks_lab =
        text_starts(invocation->command->name, "lab ") && has_flag(invocation->command, "lab");
    return asks_lab && !doc_get(invocation->flags, "lab")
               ? " (this asks a running lab, which --lab KEYFILE names)"
               : "";
}

/* For an invocation with more operands than its command takes. */
static bool refuse_surplus(const struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    const char *operand = invocation_operand(invocation, command->most_operands);
    return error_set(error, ERROR_INPUT, "did not expect '%.60s'%s; usage: culprit %s %s", operand,
                     why_surplus(invocation, operand), command->name,
                     command->operands ? command->operands : "[options]");
}

struct cursor {
    const struct command *const *commands;
    const char *const *words;
    size_t count;
    size_t at;
    struct table listed; /* What the flags that repeat were given so far. */
};

void invocation_clear(struct invocation *invocation)
{
    doc_free(invocation->operands);
    doc_free(invocation->flags);
    doc_free(invocation->options);
    doc_free(invocation->overrides);
    doc_free(invocation->repeat);
    *invocation = (struct invocation){0};
}

static const char *peek(const struct cursor *cursor)
{
    return cursor->at < cursor->count ? cursor->words[cursor->at] : NULL;
}

static bool is_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h");
}

static bool is_flag(const char *word)
{
    return word && word[0] == '-' && word[1];
}

/* `word` is `--name` or `--name=value`. */
static struct command_flag find_flag(const struct command *command, const char *word)
{
    return text_starts(word, "--") ? command_find_flag(command, word + 2, strcspn(word + 2, "="))
                                   : (struct command_flag){0};
}

/* A document replaces bytes that are not UTF-8, and the word would then name another file. */
static bool check_word(const char *word, bool may_be_empty, struct error *error)
{
    if (!*word && !may_be_empty) {
        return error_set(error, ERROR_INPUT, "it is empty; is a variable unset?");
    }
    struct buffer repaired = {0};
    text_add_repaired(&repaired, word, strlen(word));
    bool intact = text_equal(buffer_text(&repaired), word);
    buffer_clear(&repaired);
    return intact || error_set(error, ERROR_INPUT, "'%.200s' is not UTF-8", word);
}

/* A later value replaces an earlier one, but lists and maps grow. */
static void store_take(struct doc *map, const char *path, struct doc *value)
{
    const char *dot = strchr(path, '.');
    if (dot) {
        char *outer = text_copy_part(path, (size_t)(dot - path));
        store_take(doc_get(map, outer) ? doc_get(map, outer) : doc_set_map(map, outer), dot + 1,
                   value);
        free(outer);
        return;
    }
    struct doc *earlier = doc_get(map, path);
    if (doc_kind(earlier) == DOC_MAP) {
        doc_update(earlier, value);
    } else if (doc_kind(earlier) == DOC_LIST) {
        doc_add(earlier, doc_at(value, 0));
    } else {
        doc_set(map, path, value);
    }
    doc_free(value);
}

/* Whether a flag that repeats has had this value already. */
static bool is_listed(struct cursor *cursor, struct command_flag match, const char *text)
{
    if (flag_field(match.group, match.flag)->type != FIELD_TEXTS) {
        return false;
    }
    char *key = text_format("%s=%s", match.flag->name, text);
    bool listed = table_get(&cursor->listed, key);
    table_put(&cursor->listed, key, cursor);
    free(key);
    return listed;
}

static bool store_flag(struct invocation *invocation, struct command_flag match, const char *text,
                       struct error *error)
{
    const struct field *field = flag_field(match.group, match.flag);
    struct doc *typed = doc_new_text(text);
    struct doc *value = check_word(text, field->type == FIELD_COMMAND, error)
                            ? schema_convert_value(field, typed, error)
                            : NULL;
    doc_free(typed);
    if (!value) {
        return error_wrap(error, "--%s", match.flag->name);
    }
    char *key = flag_key(match.flag);
    struct doc *const targets[] = {[FLAGS_PLAIN] = invocation->flags,
                                   [FLAGS_OPTIONS] = invocation->options,
                                   [FLAGS_OVERRIDES] = invocation->overrides};
    store_take(targets[match.group->target], key, value);
    free(key);
    return true;
}

static bool take_flag(struct cursor *cursor, struct invocation *invocation, struct error *error)
{
    size_t first = cursor->at++;
    const char *word = cursor->words[first];
    struct command_flag match = find_flag(invocation->command, word);
    if (!match.flag) {
        return refuse_flag(cursor->commands, invocation->command, word, error);
    }
    const char *sign = strchr(word, '=');
    const char *text = sign ? sign + 1 : "true";
    if (match.flag->value && !sign) {
        text = peek(cursor);
        if (!text || find_flag(invocation->command, text).flag) {
            return error_set(error, ERROR_INPUT, "%s needs a value: %s %s", word, word,
                             match.flag->value);
        }
        cursor->at++;
    }
    for (size_t at = first; at < cursor->at && !match.group->not_echoed; at++) {
        doc_add_text(invocation->repeat, cursor->words[at]);
    }
    return is_listed(cursor, match, text) || store_flag(invocation, match, text, error);
}

static bool check_operands(const struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    size_t count = doc_count(invocation->operands);
    if (count < command->least_operands) {
        return error_set(error, ERROR_INPUT, "%s needs %s, as in: %s", command->name,
                         command->operands, command->examples[0] ? command->examples[0] : "");
    }
    return count <= command->most_operands || refuse_surplus(invocation, error);
}

static bool take_rest(struct cursor *cursor, struct invocation *invocation, struct error *error)
{
    bool flags_ended = false;
    for (const char *word; (word = peek(cursor));) {
        if (flags_ended || !is_flag(word)) {
            if (!check_word(word, false, error)) {
                return error_wrap(error, "operand %zu of %s", doc_count(invocation->operands) + 1,
                                  invocation->command->name);
            }
            doc_add_text(invocation->operands, word);
            cursor->at++;
        } else if (text_equal(word, "--")) {
            flags_ended = true;
            cursor->at++;
        } else if (is_help(word)) {
            invocation->wants_help = true;
            return true;
        } else if (!take_flag(cursor, invocation, error)) {
            return false;
        }
    }
    return invocation->wants_help || check_operands(invocation, error);
}

static bool is_family(const struct command *const *commands, const char *word)
{
    for (; *commands; commands++) {
        if (text_starts((*commands)->name, word) && (*commands)->name[strlen(word)] == ' ') {
            return true;
        }
    }
    return false;
}

static bool take_command(struct cursor *cursor, struct invocation *invocation, struct error *error)
{
    const struct command *const *commands = cursor->commands;
    const char *family = NULL;
    if (peek(cursor) && is_family(commands, peek(cursor))) {
        family = cursor->words[cursor->at++];
    }
    const char *word = peek(cursor);
    if (!word || is_help(word) || text_equal(word, "help")) {
        invocation->wants_help = true;
        if (family) {
            doc_add_text(invocation->operands, family);
        }
        return true;
    }
    cursor->at++;
    char *name = family ? text_format("%s %s", family, word) : text_copy(word);
    for (const struct command *const *one = commands; *one; one++) {
        if (text_equal((*one)->name, name)) {
            invocation->command = *one;
        }
    }
    bool ok = invocation->command || refuse_command(commands, name, error);
    free(name);
    return ok;
}

/* Lets `culprit --lab KEY jobs` mean what it says, so that an alias can carry the flag. */
static size_t count_leading_flags(const char *const *words, size_t count)
{
    static const struct command ANY = {.groups = {&PLACE_FLAGS, &JSON_FLAGS}};
    size_t at = 0;
    for (struct command_flag match; at < count && (match = find_flag(&ANY, words[at])).flag;) {
        at += match.flag->value && !strchr(words[at], '=') ? 2 : 1;
    }
    return at < count ? at : count;
}

bool arguments_parse(const struct command *const *commands, const char *const *words, size_t count,
                     struct invocation *invocation, struct error *error)
{
    *invocation = (struct invocation){
        .operands = doc_new_list(),
        .flags = doc_new_map(),
        .options = doc_new_map(),
        .overrides = doc_new_map(),
        .repeat = doc_new_list(),
    };
    struct cursor leading = {commands, words, count_leading_flags(words, count), 0, {0}};
    struct cursor rest = {commands, words, count, leading.count, {0}};
    if (text_equal(peek(&rest), "help")) {
        invocation->wants_help = true;
        rest.at++;
    }
    bool ok = take_command(&rest, invocation, error);
    while (ok && invocation->command && peek(&leading)) {
        ok = take_flag(&leading, invocation, error);
    }
    ok = ok && (!invocation->command || take_rest(&rest, invocation, error));
    table_clear(&leading.listed, NULL);
    table_clear(&rest.listed, NULL);
    return ok;
}

bool arguments_read_range(const struct doc *operands, struct doc *request, struct error *error)
{
    const char *first = doc_as_text(doc_at(operands, 0));
    const char *second = doc_as_text(doc_at(operands, 1));
    if (second && strstr(first, "..") && !text_starts(first, ":/")) {
        return error_set(error, ERROR_INPUT,
                         "%.100s names both revisions already; did not expect '%.60s'", first,
                         second);
    }
    if (second) {
        doc_set_text(request, "baseline", first);
        doc_set_text(request, "compare", second);
        return true;
    }
    const char *dots = strstr(first, "..");
    if (text_equal(first, "start") || text_equal(first, "good") || text_equal(first, "bad")) {
        return error_set(error, ERROR_INPUT,
                         "there are no steps, as in git bisect; one command does it all: culprit "
                         "bisect GOOD BAD --bench 'COMMAND'");
    }
    if (!dots) {
        return error_set(error, ERROR_INPUT,
                         "two revisions are needed, the older first: try `%.100s HEAD`", first);
    }
    const char *after = dots + (dots[2] == '.' ? 3 : 2);
    doc_set_take(request, "baseline",
                 dots == first ? doc_new_text("HEAD")
                               : doc_new_text_part(first, (size_t)(dots - first)));
    doc_set_text(request, "compare", *after ? after : "HEAD");
    if (dots[2] == '.') {
        doc_set_flag(request, "merge_base", true);
    }
    return true;
}
