#include "coordinator/flags/mistakes.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    MAX_CHOICES = 128,
    MIN_PART_BYTES = 4 /* Of a word that is looked for inside the names of flags. */
};

/* What other tools call it, and what we do. */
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

bool mistakes_refuse_command(const struct command *const *commands, const char *name,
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

bool mistakes_refuse_flag(const struct command *const *commands, const struct command *command,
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

bool mistakes_refuse_surplus(const struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    const char *operand = invocation_operand(invocation, command->most_operands);
    return error_set(error, ERROR_INPUT, "did not expect '%.60s'%s; usage: culprit %s %s", operand,
                     why_surplus(invocation, operand), command->name,
                     command->operands ? command->operands : "[options]");
}
