#include "coordinator/server/forge/slash.h"

#include "coordinator/model/task.h"

#include <ctype.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/commit_text.h"
#include "coordinator/alerts/markdown.h"
#include "coordinator/config/flags/arguments.h"
#include "coordinator/config/flags/groups.h"

static const char PREFIX[] = "/culprit";

static const struct flag_group ROUTE_FLAGS = {.flags = (const struct flag[]){
                                                  {"project", "NAME", "", {0}},
                                                  {"pool", "POOL", "", {0}},
                                                  {0},
                                              }};

/* The search's own flags, and none that sends code. */
static const struct command BISECT = {
    .name = "bisect",
    .operands = "[BASELINE COMPARE]",
    .most_operands = 2,
    .summary = "",
    .groups = {&SELECTION_FLAGS, &SEARCH_FLAGS, &ROUTE_FLAGS},
};

static const struct flag_group PROJECT_FLAGS = {.flags = (const struct flag[]){
                                                    {"project", "NAME", "", {0}},
                                                    {0},
                                                }};

static const struct command COMPARE = {
    .name = "compare",
    .operands = "[COMMIT]",
    .most_operands = 1,
    .summary = "",
    .groups = {&SELECTION_FLAGS, &POOL_FLAGS, &PROJECT_FLAGS},
};

const char SLASH_HELP[] =
    "| Command | Does |\n|:--|:--|\n"
    "| `/culprit compare [COMMIT]` | measures this pull request against its merge base; with "
    "COMMIT, only if that is still its head |\n"
    "| `/culprit bisect [BASELINE COMPARE]` | finds the commit; without revisions, for the alert "
    "here, or among this pull request's own |\n"
    "| `/culprit help` | shows this |\n\n"
    "Both take `--benchmark GLOB`, `--metric GLOB`, `--min-effect 2%`, `--budget 1h`, `--pool "
    "POOL` and `--project NAME`. "
    "`bisect` also takes `--expect 10%`, `--improvements`, `--first-parent` and `--revert`.\n";

static bool is_command(const char *line)
{
    return text_starts(line, PREFIX) && !isgraph((unsigned char)line[strlen(PREFIX)]);
}

const char *slash_find(const char *text)
{
    return strstr(text, PREFIX) ? markdown_find_own_line(text, is_command) : NULL;
}

/* Quotes of either kind, or backticks, keep a word together. Nothing else is special. */
static bool split_words(const char *at, struct doc *words, struct error *error)
{
    while (*(at += strspn(at, " \t")) && *at != '\r' && *at != '\n') {
        struct buffer word = {0};
        char quote = 0;
        for (; *at && !strchr(quote ? "\r\n" : " \t\r\n", *at); at++) {
            if (quote ? *at == quote : strchr("'\"`", *at) != NULL) {
                quote = quote ? 0 : *at;
            } else {
                buffer_add_char(&word, *at);
            }
        }
        doc_add_text(words, buffer_text(&word));
        buffer_clear(&word);
        if (quote) {
            return error_set(error, ERROR_INPUT, "a %c is not closed", quote);
        }
        if (doc_count(words) > SLASH_MAX_WORDS) {
            return error_set(error, ERROR_INPUT, "it has more than %d words", SLASH_MAX_WORDS);
        }
    }
    return true;
}

static bool check_no_flags(const struct doc *names, struct error *error)
{
    DOC_EACH (name, names) {
        if (text_starts(doc_as_text(name), "-")) {
            return error_set(error, ERROR_INPUT, "'%.80s' starts with a dash", doc_as_text(name));
        }
    }
    return true;
}

static bool check_name(const char *name, struct error *error)
{
    static const char *const NAMES[] = {"bisect", "compare", "help"};
    const char *meant = text_suggest(name, NAMES, COUNT_OF(NAMES));
    return text_equal(name, BISECT.name) || text_equal(name, COMPARE.name) ||
           error_set(error, ERROR_INPUT, "there is no command '%.40s'%s%s%s", name,
                     meant ? "; did you mean " : "", meant ? meant : "", meant ? "?" : "");
}

static bool read_operands(const struct invocation *invocation, struct doc *command,
                          struct error *error)
{
    const char *first = invocation_operand(invocation, 0);
    if (invocation->command == &BISECT) {
        return !first || arguments_read_range(invocation->operands, command, error);
    }
    doc_set_text(command, "kind", COMPARE.name);
    codec_set_text(command, "head", first);
    return !first || commit_text_is_id(first) ||
           error_set(error, ERROR_INPUT, "'%.60s' is not the id of a commit", first);
}

static bool read_words(const struct doc *words, struct doc *command, struct error *error)
{
    const char **texts = memory_array(doc_count(words) + 1, sizeof *texts);
    DOC_EACH (word, words) {
        texts[word_index] = doc_as_text(word);
    }
    struct invocation invocation = {.wants_help = !texts[0] || text_equal(texts[0], "help") ||
                                                  text_equal(texts[0], "--help")};
    bool ok = invocation.wants_help ||
              (check_name(texts[0], error) &&
               arguments_parse((const struct command *const[]){&BISECT, &COMPARE, NULL}, texts,
                               doc_count(words), &invocation, error));
    if (ok && invocation.wants_help) {
        doc_set_text(command, "kind", "help");
    } else if (ok) {
        ok = check_no_flags(invocation.operands, error) &&
             check_no_flags(doc_get(invocation.options, "benchmarks"), error) &&
             read_operands(&invocation, command, error);
        doc_update(command, invocation.flags);
        doc_set(command, "options", invocation.options);
    }
    invocation_clear(&invocation);
    free(texts);
    return ok;
}

struct doc *slash_parse(const char *line, struct error *error)
{
    struct doc *words = doc_new_list();
    struct doc *command = doc_new_map();
    if (!split_words(line + strlen(PREFIX), words, error) || !read_words(words, command, error)) {
        doc_free(command);
        command = NULL;
    }
    doc_free(words);
    return command;
}
