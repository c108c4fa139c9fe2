#include "coordinator/flags/arguments.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/flags/groups.h"

enum {
    MAX_CHOICES = 128
};

struct cursor {
    const char *const *words;
    size_t count;
    size_t at;
};

struct match {
    const struct flag_group *group;
    const struct flag *flag;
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
static struct match find_flag(const struct command *command, const char *word)
{
    size_t size = strcspn(word, "=");
    for (const struct flag_group *const *group = command->groups; *group; group++) {
        for (const struct flag *flag = (*group)->flags; flag->name; flag++) {
            if (text_starts(word, "--") && size == strlen(flag->name) + 2 &&
                text_starts(word + 2, flag->name)) {
                return (struct match){*group, flag};
            }
        }
    }
    return (struct match){0};
}

static bool refuse_flag(const struct command *command, const char *word, struct error *error)
{
    const char *names[MAX_CHOICES];
    size_t count = 0;
    for (const struct flag_group *const *group = command->groups; *group; group++) {
        for (const struct flag *flag = (*group)->flags; flag->name && count < MAX_CHOICES; flag++) {
            names[count++] = flag->name;
        }
    }
    char *typed = text_copy_part(word, strcspn(word, "="));
    const char *meant = text_suggest(typed + strspn(typed, "-"), names, count);
    if (meant) {
        error_fill(error, ERROR_INPUT, "%s has no flag %.60s; did you mean --%s?", command->name,
                   typed, meant);
    } else {
        error_fill(error, ERROR_INPUT, "%s has no flag %.60s; see `culprit %s --help`",
                   command->name, typed, command->name);
    }
    free(typed);
    return false;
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
    } else if (doc_kind(earlier) != DOC_LIST) {
        doc_set(map, path, value);
    } else if (!doc_has_text(earlier, doc_as_text(doc_at(value, 0)))) {
        doc_add(earlier, doc_at(value, 0));
    }
    doc_free(value);
}

static bool store_flag(struct invocation *invocation, struct match match, const char *text,
                       struct error *error)
{
    struct doc *typed = doc_new_text(text);
    struct doc *value = NULL;
    if (!text_equal(doc_as_text(typed), text)) {
        error_fill(error, ERROR_INPUT, "'%.200s' is not UTF-8", text);
    } else {
        value = schema_convert_value(flag_field(match.group, match.flag), typed, error);
    }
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
    struct match match = find_flag(invocation->command, word);
    if (!match.flag) {
        return refuse_flag(invocation->command, word, error);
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
    for (size_t at = first; at < cursor->at && !match.group->incidental; at++) {
        doc_add_text(invocation->repeat, cursor->words[at]);
    }
    return store_flag(invocation, match, text, error);
}

static const char *why_too_many(const struct invocation *invocation)
{
    if (doc_get(invocation->overrides, "bench") || doc_get(invocation->overrides, "build")) {
        return " (a command with spaces needs quotes)";
    }
    return find_flag(invocation->command, "--bench").flag
               ? " (the command to measure goes in --bench 'COMMAND')"
               : "";
}

static bool check_operands(const struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    size_t count = doc_count(invocation->operands);
    if (count < command->least_operands) {
        return error_set(error, ERROR_INPUT, "%s needs %s, as in: %s", command->name,
                         command->operands, command->examples[0] ? command->examples[0] : "");
    }
    if (count > command->most_operands) {
        return error_set(error, ERROR_INPUT, "did not expect '%.60s'%s; usage: culprit %s %s",
                         invocation_operand(invocation, command->most_operands),
                         why_too_many(invocation), command->name,
                         command->operands ? command->operands : "[options]");
    }
    return true;
}

static bool take_rest(struct cursor *cursor, struct invocation *invocation, struct error *error)
{
    bool flags_ended = false;
    for (const char *word; (word = peek(cursor));) {
        if (flags_ended || !is_flag(word)) {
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

/* What other tools call it. */
static const char *synonym_of(const char *name)
{
    static const char *const PAIRS[][2] = {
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
        {"lab start", "lab serve"},
        {"lab status", "lab agents"},
        {"lab restore", "lab backup"},
    };
    for (size_t at = 0; at < COUNT_OF(PAIRS); at++) {
        if (text_equal(PAIRS[at][0], name)) {
            return PAIRS[at][1];
        }
    }
    return NULL;
}

static bool refuse_command(const struct command *const *commands, const char *name,
                           struct error *error)
{
    const char *names[MAX_CHOICES];
    size_t count = 0;
    const char *meant = synonym_of(name);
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
                     is_flag(name) ? "a command must come before" : "no command", name);
}

static bool take_command(const struct command *const *commands, struct cursor *cursor,
                         struct invocation *invocation, struct error *error)
{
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
    for (struct match match; at < count && (match = find_flag(&ANY, words[at])).flag;) {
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
    struct cursor leading = {words, count_leading_flags(words, count), 0};
    struct cursor rest = {words, count, leading.count};
    if (text_equal(peek(&rest), "help")) {
        invocation->wants_help = true;
        rest.at++;
    }
    bool ok = take_command(commands, &rest, invocation, error);
    while (ok && invocation->command && peek(&leading)) {
        ok = take_flag(&leading, invocation, error);
    }
    return ok && (!invocation->command || take_rest(&rest, invocation, error));
}

bool arguments_read_range(const struct doc *operands, struct doc *request, struct error *error)
{
    const char *first = doc_as_text(doc_at(operands, 0));
    const char *second = doc_as_text(doc_at(operands, 1));
    if (!*first || (second && !*second)) {
        return error_set(error, ERROR_INPUT, "a revision is empty; is a variable unset?");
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
