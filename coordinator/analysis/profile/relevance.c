#include "coordinator/analysis/profile/relevance.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

/* Each score is a share of the slowdown times one of these. They are judgements of how often such
 * a change is the cause, and decide only the order in which commits are built. */
#define CALLER 0.25    /* Anywhere in a function that calls a gainer, */
#define NEAR_CALL 0.8  /* and within NEAR_LINES of the call. */
#define UNSAMPLED 0.3  /* A further factor for a caller that no profile has. */
#define USED_NAME 0.6  /* The definition of a name that is used in one of those places. */
#define RAN 0.004      /* Any other function that ran; this one is no factor. */
#define OTHER_FILE 0.1 /* A namesake in another file than the profile says. */
/* Changes that keep the shape of the code. A number in a condition or a constant may steer much. */
#define NEW_NUMBER 0.06
#define NEW_NAME 0.3
#define RENAMED 0.04
#define MOVED 0.03
/* Whole files. */
#define BUILD_FILE 0.2
#define DATA_FILE 0.01
#define UNREAD_SOURCE 0.01

enum {
    NEAR_LINES = 3,
    MAX_TRACKED = 24, /* Gainers that are followed through the source. */
};

/* What is known of a name of the source. */
struct known_name {
    double share;      /* Of the slowdown, in functions of this name, */
    double path_share; /* and with all that they call. */
    double used;       /* The score of its definition, for being used by those. */
    bool ran;
    const char *file; /* The profile's, for the one that gained most; or NULL. */
};

struct place {
    char *path;
    size_t line;
    int merit;
};

struct relevance {
    const struct contrast *contrast;
    struct table names;
    struct table files;   /* The last parts of those that the profile names. */
    struct table defined; /* By path: the names that a studied file defines, each after a space. */
    struct place places[MAX_TRACKED];
    struct outline_name tracked[MAX_TRACKED];
    size_t tracked_count;
};

static const char *base_of(const char *path)
{
    for (const char *at = path; *at; at++) {
        path = *at == '/' || *at == '\\' ? at + 1 : path;
    }
    return path;
}

static struct known_name *know(struct relevance *relevance, const char *name)
{
    struct known_name *known = table_get(&relevance->names, name);
    if (!known) {
        known = memory_new(sizeof *known);
        table_put(&relevance->names, name, known);
    }
    return known;
}

struct relevance *relevance_new(const struct contrast *contrast)
{
    struct relevance *relevance = memory_new(sizeof *relevance);
    relevance->contrast = contrast;
    for (size_t i = 0; i < contrast->function_count; i++) {
        const struct contrast_function *function = &contrast->functions[i];
        struct outline_name name = outline_source_name(function->function->name);
        if (i < contrast->gainer_count && i < MAX_TRACKED) {
            relevance->tracked[relevance->tracked_count++] = name;
        }
        struct known_name *known = know(relevance, name.text);
        known->file = known->ran ? known->file : function->function->file;
        known->ran = true;
        known->share += function->share;
        known->path_share = fmax(known->path_share, function->path_share);
        if (function->function->file && function->path_share > 0) {
            table_put(&relevance->files, base_of(function->function->file), relevance);
        }
    }
    return relevance;
}

void relevance_free(struct relevance *relevance)
{
    if (!relevance) {
        return;
    }
    for (size_t i = 0; i < relevance->tracked_count; i++) {
        free(relevance->places[i].path);
    }
    table_clear(&relevance->names, free);
    table_clear(&relevance->files, NULL);
    table_clear(&relevance->defined, free);
    free(relevance);
}

/* `words` has a space on each side of each word. */
static bool lists(const char *words, const char *word)
{
    for (const char *at = words; *word && (at = strcasestr(at, word)); at++) {
        if (at > words && at[-1] == ' ' && at[strlen(word)] == ' ') {
            return true;
        }
    }
    return false;
}

enum file_role relevance_role_of(const char *path)
{
    const char *base = base_of(path);
    const char *dot = strrchr(base, '.');
    const char *ending = dot ? dot + 1 : "";
    if (lists(" makefile gnumakefile cmakelists.txt meson.build meson_options.txt configure "
              "configure.ac makefile.am cargo.toml config.toml build.rs go.mod go.sum package.json "
              "package-lock.json pnpm-lock.yaml setup.py setup.cfg pyproject.toml requirements.txt "
              "pom.xml build build.bazel sconstruct deps rust-toolchain rust-toolchain.toml ",
              base) ||
        lists(" mk cmake lock gradle csproj props targets gn gni bzl gyp gypi ", ending)) {
        return FILE_ROLE_BUILD;
    }
    if (lists(
            " c h cc cpp cxx c++ hh hpp hxx inl inc ipp def m mm s asm rs go py pyx pxd pyi js mjs "
            "cjs jsx ts mts tsx java kt scala cs fs swift zig rb php lua pl sh d nim jl ml hs ex "
            "erl f f90 cu in ",
            ending)) {
        return FILE_ROLE_SOURCE;
    }
    bool prose = *base == '.' || *path == '.' ||
                 lists(" md rst adoc html png jpg svg gif pdf 1 3 ", ending) ||
                 lists(" readme license copying changes changelog news authors notice ", base);
    return prose ? FILE_ROLE_PROSE : FILE_ROLE_DATA;
}

double relevance_of_file(const char *path)
{
    static const double SCORES[] = {[FILE_ROLE_PROSE] = 0,
                                    [FILE_ROLE_DATA] = DATA_FILE,
                                    [FILE_ROLE_BUILD] = BUILD_FILE,
                                    [FILE_ROLE_SOURCE] = UNREAD_SOURCE};
    return SCORES[relevance_role_of(path)];
}

bool relevance_names_file(const struct relevance *relevance, const char *path)
{
    return table_get(&relevance->files, base_of(path)) != NULL;
}

/* Scores of lines */

static const struct known_name *look_up(const struct relevance *relevance, const char *name)
{
    static const struct known_name UNKNOWN = {0};
    const struct known_name *known = table_get(&relevance->names, name);
    return known ? known : &UNKNOWN;
}

/* The largest share that goes through a function which the line calls. */
static double share_called(const struct relevance *relevance, const struct outline *outline,
                           size_t line)
{
    struct span code = outline->lines[line].code;
    size_t inside = outline->lines[line].definition;
    struct span token;
    double share = 0;
    for (enum token_kind kind; inside != OUTLINE_NONE && (kind = outline_token(&code, &token));) {
        struct outline_name name = outline_name_of(token);
        if (kind == TOKEN_NAME && !text_equal(name.text, outline->definitions[inside].name.text)) {
            const struct known_name *known = look_up(relevance, name.text);
            share = fmax(share, fmax(known->share, known->path_share * CALLER));
        }
    }
    return share;
}

/* What each line scores for the work that it does; not for a name that it defines. The caller frees
 * them. */
static double *score_lines(const struct relevance *relevance, const struct outline *outline,
                           const char *path)
{
    double *scores = memory_array(outline->line_count + 1, sizeof *scores);
    double *bodies = memory_array(outline->definition_count + 1, sizeof *bodies);
    for (size_t line = 0; line < outline->line_count; line++) {
        double share = share_called(relevance, outline, line);
        size_t inside = outline->lines[line].definition;
        if (share > 0) {
            const struct outline_definition *caller = &outline->definitions[inside];
            const struct known_name *known = look_up(relevance, caller->name.text);
            share *= known->path_share > 0 ? 1 : known->ran ? sqrt(UNSAMPLED) : UNSAMPLED;
            bodies[inside] = fmax(bodies[inside], share * CALLER * CALLER);
            size_t from = line > caller->first + NEAR_LINES ? line - NEAR_LINES : caller->first;
            for (size_t near = from; near <= line; near++) {
                double nearness = near + 1 >= line ? NEAR_CALL : CALLER;
                scores[near] = fmax(scores[near], share * nearness);
            }
        }
    }
    for (size_t i = 0; i < outline->definition_count; i++) {
        const struct outline_definition *definition = &outline->definitions[i];
        const struct known_name *known = look_up(relevance, definition->name.text);
        bool elsewhere = known->file && !text_equal(base_of(known->file), base_of(path)) &&
                         table_get(&relevance->defined, path);
        double own =
            fmax(fmax(known->share, known->path_share * CALLER * CALLER), known->ran * RAN);
        bodies[i] = fmax(bodies[i], own * (elsewhere ? OTHER_FILE : 1));
        if (definition->outer != OUTLINE_NONE &&
            look_up(relevance, outline->definitions[definition->outer].name.text)->ran) {
            bodies[i] = fmax(bodies[i], bodies[definition->outer]);
        }
    }
    for (size_t line = 0; line < outline->line_count; line++) {
        size_t inside = outline->lines[line].definition;
        scores[line] = inside == OUTLINE_NONE ? 0 : fmax(scores[line], bodies[inside]);
    }
    free(bodies);
    return scores;
}

/* Studying */

static void note_places(struct relevance *relevance, const struct outline_definition *definition,
                        const char *path, bool after)
{
    for (size_t i = 0; i < relevance->tracked_count; i++) {
        const struct profile_function *function = relevance->contrast->functions[i].function;
        bool same_file = function->file && text_equal(base_of(function->file), base_of(path));
        bool same_line = (size_t)function->line == definition->first + 1;
        int merit = 1 + (definition->last > definition->first) + 2 * same_line + 4 * after +
                    8 * (same_file && text_ends(function->file, path));
        struct place *place = &relevance->places[i];
        if (text_equal(relevance->tracked[i].text, definition->name.text) &&
            (same_file || !function->file) && merit > place->merit) {
            free(place->path);
            *place = (struct place){text_copy(path), definition->first + 1, merit};
        }
    }
}

void relevance_study(struct relevance *relevance, const char *path, struct span text, bool after)
{
    struct outline outline;
    outline_init(&outline, text);
    struct buffer defined = {0};
    char *earlier = table_get(&relevance->defined, path);
    buffer_add_text(&defined, earlier ? earlier : "");
    table_put(&relevance->defined, path, relevance);
    double *scores = score_lines(relevance, &outline, path);
    for (size_t i = 0; i < outline.definition_count; i++) {
        note_places(relevance, &outline.definitions[i], path, after);
        buffer_format(&defined, " %s", outline.definitions[i].name.text);
    }
    for (size_t line = 0; line < outline.line_count; line++) {
        struct span code = outline.lines[line].code;
        struct span token;
        for (enum token_kind kind;
             scores[line] > RELEVANCE_ON_PATH && (kind = outline_token(&code, &token));) {
            if (kind == TOKEN_NAME) {
                struct known_name *known = know(relevance, outline_name_of(token).text);
                known->used = fmax(known->used, USED_NAME * scores[line]);
            }
        }
    }
    table_put(&relevance->defined, path, buffer_release(&defined));
    free(earlier);
    free(scores);
    outline_clear(&outline);
}

const char *relevance_locate(const struct relevance *relevance, size_t rank, size_t *line)
{
    const struct place *place = rank < relevance->tracked_count ? &relevance->places[rank] : NULL;
    *line = place ? place->line : 0;
    return place ? place->path : NULL;
}

bool relevance_wants(const struct relevance *relevance, const char *path)
{
    const char *names = table_get(&relevance->defined, path);
    struct span rest = {names, names ? strlen(names) : 0};
    struct span token;
    while (outline_token(&rest, &token)) {
        const struct known_name *known = look_up(relevance, outline_name_of(token).text);
        if (known->ran || known->used > 0) {
            return true;
        }
    }
    return !names;
}

/* Judging */

/* One side of a file's change. */
struct side {
    struct outline outline;
    double *scores;
};

struct cursor {
    const struct outline *outline;
    size_t line, end;
    struct span code;
    bool steers; /* The current line has a condition or a loop. */
};

static enum token_kind next_token(struct cursor *cursor, struct span *token)
{
    enum token_kind kind;
    while (!(kind = outline_token(&cursor->code, token)) && cursor->line < cursor->end) {
        const struct outline_line *line = &cursor->outline->lines[cursor->line++];
        cursor->code = line->code;
        const struct outline_definition *inside =
            line->definition == OUTLINE_NONE ? NULL
                                             : &cursor->outline->definitions[line->definition];
        /* So does the value of a constant. */
        cursor->steers = inside && inside->first == inside->last;
    }
    cursor->steers |= kind == TOKEN_NAME && outline_is_control(*token);
    return kind;
}

static struct cursor cursor_over(const struct outline *outline, size_t first, size_t count)
{
    size_t end = first + count < outline->line_count ? first + count : outline->line_count;
    return (struct cursor){outline, first, end, {"", 0}, false};
}

static bool spans_equal(struct span one, struct span other)
{
    return one.size == other.size && memcmp(one.at, other.at, one.size) == 0;
}

/* 1 for a change of shape, less if only names or numbers differ, and 0 if only the layout does. */
static double weight_of_edit(struct cursor old, struct cursor new)
{
    double weight = 0;
    size_t new_names = 0;
    for (;;) {
        struct span before = {"", 0};
        struct span after = {"", 0};
        enum token_kind kind = next_token(&old, &before);
        enum token_kind new_kind = next_token(&new, &after);
        if (kind == TOKEN_END && new_kind == TOKEN_END) {
            /* One name for another may be another function or type; many, a renaming. */
            return fmax(weight, new_names > 1 ? RENAMED : new_names ? NEW_NAME : 0);
        }
        if (kind != new_kind || (kind == TOKEN_SIGN && !spans_equal(before, after))) {
            return 1;
        }
        if (!spans_equal(before, after) && kind == TOKEN_NAME) {
            new_names++;
        } else if (!spans_equal(before, after)) {
            weight = fmax(weight, new.steers ? 1 : NEW_NUMBER);
        }
    }
}

static double score_side(const struct relevance *relevance, const struct side *side, size_t first,
                         size_t count, const struct side *other)
{
    double score = 0;
    for (size_t line = first; line < first + count && line < side->outline.line_count; line++) {
        size_t inside = side->outline.lines[line].definition;
        if (inside == OUTLINE_NONE) {
            continue;
        }
        const struct outline_definition *definition = &side->outline.definitions[inside];
        const struct known_name *known = look_up(relevance, definition->name.text);
        /* A function that ran has a score of its own; one that was inlined has only this. */
        double own = fmax(side->scores[line], known->ran ? 0 : known->used);
        /* A whole definition that comes or goes was mostly moved. If it is new, its call is too. */
        bool whole = definition->first >= first && definition->last < first + count;
        for (size_t i = 0; whole && own > score && i < other->outline.definition_count; i++) {
            whole = !text_equal(other->outline.definitions[i].name.text, definition->name.text);
        }
        score = fmax(score, own * (whole ? MOVED : 1));
    }
    return score;
}

void relevance_score(const struct relevance *relevance, const char *path, struct span before,
                     struct span after, struct hunk *hunks, size_t count)
{
    struct side sides[2];
    for (size_t i = 0; i < 2; i++) {
        outline_init(&sides[i].outline, i ? after : before);
        sides[i].scores = score_lines(relevance, &sides[i].outline, path);
    }
    for (struct hunk *hunk = hunks; hunk < hunks + count; hunk++) {
        double removed =
            score_side(relevance, &sides[0], hunk->old_first, hunk->old_count, &sides[1]);
        double added =
            score_side(relevance, &sides[1], hunk->new_first, hunk->new_count, &sides[0]);
        hunk->score =
            fmax(removed, added) *
            weight_of_edit(cursor_over(&sides[0].outline, hunk->old_first, hunk->old_count),
                           cursor_over(&sides[1].outline, hunk->new_first, hunk->new_count));
    }
    for (size_t i = 0; i < 2; i++) {
        free(sides[i].scores);
        outline_clear(&sides[i].outline);
    }
}
