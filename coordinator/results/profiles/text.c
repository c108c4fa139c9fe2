/* The formats of profiles that are lines of text. */
#include <ctype.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/profiles/profiles.h"

static char *next_line(char **text)
{
    char *line = strsep(text, "\n");
    for (char *end = line ? line + strlen(line) : NULL; end > line && strchr(" \t\r", end[-1]);) {
        *--end = '\0';
    }
    return line;
}

/* Cuts what compilers add to the names of a function's copies, so that both builds agree. */
static void profiles_trim_symbol(char *symbol)
{
    static const char *const SUFFIXES[] = {
        ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm.", "@plt", "@@", " [clone ", "+0x"};
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++) {
        char *suffix = strstr(symbol, SUFFIXES[i]);
        if (suffix && suffix > symbol) {
            *suffix = '\0';
        }
    }
    size_t size = strlen(symbol);
    const size_t hash = strlen("::h0123456789abcdef"); /* Rust's, which differs between builds. */
    if (text_ends(symbol, ".cold")) {
        symbol[size - strlen(".cold")] = '\0';
    } else if (size > hash && text_starts(symbol + size - hash, "::h") &&
               text_is_hex(symbol + size - 16, 16)) {
        symbol[size - hash] = '\0';
    }
}

/* Folded stacks: "main;parse (src/parse.py:12) 31". */

static size_t folded_function(struct profile *profile, char *frame)
{
    size_t size = strlen(frame);
    /* async-profiler marks how a frame was compiled. */
    if (size > 4 && frame[size - 4] == '_' && frame[size - 3] == '[' && frame[size - 1] == ']') {
        frame[size - 4] = '\0';
    }
    char *open = strrchr(frame, '(');
    char *colon = open ? strrchr(open, ':') : NULL;
    if (!colon || open == frame || open[-1] != ' ' || !isdigit((unsigned char)colon[1])) {
        return profile_function(profile, frame, NULL, 0);
    }
    open[-1] = *colon = '\0';
    return profile_function(profile, frame, open + 1, strtoll(colon + 1, NULL, 10));
}

void profiles_read_folded(struct profile *profile, char *text)
{
    double counted = 0;
    double stated = 0;
    for (char *line; (line = next_line(&text));) {
        /* The agent's own samplers give nanoseconds, and say how many samples those are. */
        if (text_starts(line, "# ns in samples: ")) {
            stated = strtod(strchr(line, ':') + 1, NULL);
            profile->unit = "ns";
        }
        char *space = strrchr(line, ' ');
        char *end = NULL;
        double cost = space && *line != '#' ? strtod(space, &end) : 0;
        if (!(cost > 0 && cost < 1e18) || *end) {
            continue;
        }
        *space = '\0';
        size_t call = PROFILE_ROOT;
        for (char *frame; (frame = strsep(&line, ";"));) {
            call = profile_call(profile, call, folded_function(profile, frame));
        }
        profile_charge(profile, call, cost);
        counted += cost;
    }
    profile->samples += stated > 0 && stated < 1e18 ? stated : counted;
}

/* `perf script`: a line for each sample, then an indented "ADDRESS SYMBOL (LIBRARY)" for each
 * frame, innermost first. */

/* The number before the event's name, or alone on its line; else 0. */
static double period_of(char *heading)
{
    double period = 0;
    for (char *word; (word = strsep(&heading, " "));) {
        if (*word && !word[strspn(word, "0123456789")]) {
            period = strtod(word, NULL);
        } else if (text_ends(word, ":") && !isdigit((unsigned char)*word)) {
            return strstr(word, "-clock") ? period : 0;
        } else if (*word) {
            period = 0;
        }
    }
    return period;
}

/* SIZE_MAX for a frame that is only a wrong guess of the unwinder. */
static size_t perf_function(struct profile *profile, char *frame, bool innermost)
{
    frame += strspn(frame, " \t");
    frame += strspn(frame, "0123456789abcdef");
    frame += strspn(frame, " ");
    char *library = NULL;
    for (char *at = frame; text_ends(frame, ")") && (at = strstr(at, " (")); at++) {
        library = at[2] == '/' || at[2] == '[' || !library ? at : library;
    }
    if (library) {
        frame[strlen(frame) - 1] = '\0';
        *library = '\0';
        library += strlen(" (");
    }
    if (!text_equal(frame, "[unknown]")) {
        profiles_trim_symbol(frame);
        return profile_function(profile, frame, NULL, 0);
    }
    const char *slash = library ? strrchr(library, '/') : NULL;
    if (!slash && !innermost) {
        return SIZE_MAX;
    }
    char *name = text_format("[%s]", slash ? slash + 1 : "unknown");
    size_t function = profile_function(profile, name, NULL, 0);
    free(name);
    return function;
}

void profiles_read_perf_script(struct profile *profile, char *text)
{
    size_t frames[PROFILE_MAX_DEPTH];
    size_t count = 0;
    double period = 0;
    for (bool more = true; more;) {
        char *line = next_line(&text);
        more = line != NULL;
        if (line && *line == '\t') {
            size_t function = perf_function(profile, line, count == 0);
            if (function != SIZE_MAX && count < PROFILE_MAX_DEPTH) {
                frames[count++] = function;
            }
            continue;
        }
        if (count > 0) {
            size_t call = PROFILE_ROOT;
            while (count > 0) {
                call = profile_call(profile, call, frames[--count]);
            }
            profile_charge(profile, call, period > 0 ? period : 1);
            profile->unit = period > 0 ? "ns" : "samples";
            profile->samples++;
        }
        period = line ? period_of(line) : 0;
    }
}

/* Callgrind's format, from chapter 3 of Valgrind's technical documentation. It has the cost of each
 * function and of each caller's calls, but no stacks. So each function is put under the chain of
 * its costliest callers. */

struct counted_function {
    double cost;
    size_t caller;
    double caller_cost; /* 0 if it has none. */
};

struct callgrind {
    struct profile *profile;
    struct table files, names; /* By the number that stands for each. */
    const char *file, *inlined_file, *callee_file;
    size_t function, callee;
    size_t positions; /* The words before the costs on a line. */
    bool in_call;
    struct counted_function *counted;
    size_t capacity;
};

/* Reads "(12) name", "(12)" or "name". */
static char *expand_name(struct table *known, char *text)
{
    char *close = *text == '(' && isdigit((unsigned char)text[1]) ? strchr(text, ')') : NULL;
    if (!close) {
        return text;
    }
    *close++ = '\0';
    close += strspn(close, " ");
    if (*close) {
        table_put(known, text, close);
    }
    char *name = table_get(known, text);
    return name ? name : close;
}

static size_t callgrind_function(struct callgrind *reader, char *text, const char *file)
{
    char *name = expand_name(&reader->names, text);
    char *depth = strrchr(name, '\''); /* Of recursion. */
    if (depth && isdigit((unsigned char)depth[1])) {
        *depth = '\0';
    }
    profiles_trim_symbol(name);
    /* Addresses differ between builds. */
    size_t function =
        profile_function(reader->profile, text_starts(name, "0x") ? "[unknown]" : name,
                         text_equal(file, "???") ? NULL : file, 0);
    reader->counted =
        memory_reserve(reader->counted, &reader->capacity, function + 1, sizeof *reader->counted);
    return function;
}

static void read_costs(struct callgrind *reader, char *line)
{
    for (size_t i = 0; i < reader->positions; i++) {
        line += strcspn(line, " \t");
        line += strspn(line, " \t");
    }
    double cost = strtod(line, NULL);
    bool in_call = reader->in_call;
    reader->in_call = false;
    if (reader->function == SIZE_MAX || !(cost > 0)) {
        return;
    }
    if (!in_call) {
        reader->counted[reader->function].cost += cost;
    } else if (reader->callee != SIZE_MAX && reader->callee != reader->function &&
               cost > reader->counted[reader->callee].caller_cost) {
        reader->counted[reader->callee].caller = reader->function;
        reader->counted[reader->callee].caller_cost = cost;
    }
}

static void read_callgrind_line(struct callgrind *reader, char *line)
{
    char *value = strchr(line, '=');
    if (isdigit((unsigned char)*line) || (*line && strchr("+-*", *line))) {
        read_costs(reader, line);
    } else if (text_starts(line, "fl=")) {
        reader->file = reader->inlined_file = expand_name(&reader->files, value + 1);
    } else if (text_starts(line, "fi=") || text_starts(line, "fe=")) {
        reader->inlined_file = expand_name(&reader->files, value + 1);
    } else if (text_starts(line, "cfi=") || text_starts(line, "cfl=")) {
        reader->callee_file = expand_name(&reader->files, value + 1);
    } else if (text_starts(line, "fn=")) {
        reader->function = callgrind_function(reader, value + 1, reader->file);
        reader->inlined_file = reader->file;
    } else if (text_starts(line, "cfn=")) {
        const char *file = reader->callee_file ? reader->callee_file : reader->inlined_file;
        reader->callee = callgrind_function(reader, value + 1, file);
        reader->callee_file = NULL;
    } else if (text_starts(line, "calls=")) {
        reader->in_call = true;
    } else if (text_starts(line, "positions:")) {
        reader->positions = (strstr(line, "instr") != NULL) + (strstr(line, "line") != NULL);
    } else if (text_starts(line, "events:")) {
        line += strlen("events:");
        reader->profile->unit =
            text_starts(line + strspn(line, " "), "Ir") ? "instructions" : "samples";
    }
}

void profiles_read_callgrind(struct profile *profile, char *text)
{
    struct callgrind reader = {profile, .function = SIZE_MAX, .callee = SIZE_MAX, .positions = 1};
    for (char *line; (line = next_line(&text));) {
        read_callgrind_line(&reader, line);
    }
    size_t *visited_by = memory_array(reader.capacity + 1, sizeof *visited_by);
    for (size_t i = 0; i < reader.capacity; i++) {
        size_t chain[PROFILE_MAX_DEPTH];
        size_t count = 0;
        for (size_t at = i;
             reader.counted[i].cost > 0 && count < PROFILE_MAX_DEPTH && visited_by[at] != i + 1;) {
            visited_by[at] = i + 1;
            chain[count++] = at;
            at = reader.counted[at].caller_cost > 0 ? reader.counted[at].caller : at;
        }
        size_t call = PROFILE_ROOT;
        while (count > 0) {
            call = profile_call(profile, call, chain[--count]);
        }
        profile_charge(profile, call, reader.counted[i].cost);
    }
    free(visited_by);
    free(reader.counted);
    table_clear(&reader.files, NULL);
    table_clear(&reader.names, NULL);
}
