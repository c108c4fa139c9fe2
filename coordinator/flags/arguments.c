#include "coordinator/flags/arguments.h"

#include <string.h>

#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/flags/groups.h"
#include "coordinator/flags/mistakes.h"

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

/* A document would repair the word, and so name another file. */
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
        return mistakes_refuse_flag(cursor->commands, invocation->command, word, error);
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
    return count <= command->most_operands || mistakes_refuse_surplus(invocation, error);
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
    bool ok = invocation->command || mistakes_refuse_command(commands, name, error);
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
