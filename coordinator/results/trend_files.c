/* Trends as people save them: CSV, and the data.js of github-action-benchmark. */
#include <csv.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/trend.h"

#define ACTION_PREFIX "window.BENCHMARK_DATA"

enum {
    MOST_TITLE_ROWS = 20
};

/* Files that list one result after another */

/* Such a file may go through its commits once for each suite, and suites begin at different times.
 * So the order of commits is pieced together from the order in which each series has them. */
struct listing {
    struct trend *trend;
    struct table commits;
    size_t *latest; /* By series: 1 plus its latest commit. */
    size_t latest_capacity;
    struct earlier {
        size_t *commits;
        size_t count, capacity;
        bool reached;
    } * earlier; /* By commit. */
    size_t earlier_capacity;
};

static bool list_value(struct listing *listing, const char *suite, struct trend_series series,
                       const char *id, const char *machine, double value, struct error *error)
{
    struct trend *trend = listing->trend;
    size_t commit = 0;
    if (!table_get_index(&listing->commits, id, &commit)) {
        commit = trend_add_commit(trend, id, machine);
        table_put_index(&listing->commits, id, commit);
    }
    char *name = suite && *suite ? text_format("%s/%s", suite, series.benchmark) : NULL;
    series.benchmark = name ? name : series.benchmark;
    double factor = 1;
    size_t number = trend_find_series(trend, series, &factor);
    free(name);
    if (!trend_check_size(trend, error)) {
        return false;
    }
    trend_set(trend, number, commit, value * factor);
    listing->latest = memory_reserve(listing->latest, &listing->latest_capacity, number + 1,
                                     sizeof *listing->latest);
    listing->earlier = memory_reserve(listing->earlier, &listing->earlier_capacity,
                                      trend->commit_count, sizeof *listing->earlier);
    struct earlier *earlier = &listing->earlier[commit];
    size_t before = listing->latest[number];
    if (before && (earlier->count == 0 || earlier->commits[earlier->count - 1] != before - 1)) {
        *MEMORY_APPEND(earlier->commits, earlier->count, earlier->capacity) = before - 1;
    }
    listing->latest[number] = commit + 1;
    return true;
}

/* Sorts the commits topologically, and frees the listing. */
static void finish_listing(struct listing *listing)
{
    struct trend *trend = listing->trend;
    size_t count = listing->earlier_capacity < trend->commit_count ? 0 : trend->commit_count;
    struct trend_commit *sorted = memory_array(count + 1, sizeof *sorted);
    size_t *stack = memory_array(count + 1, sizeof *stack);
    for (size_t first = 0, depth = 0, placed = 0; placed < count;) {
        struct earlier *top = depth ? &listing->earlier[stack[depth - 1]] : NULL;
        if (top && top->count == 0) {
            sorted[placed++] = trend->commits[stack[--depth]];
            continue;
        }
        size_t next = top ? top->commits[--top->count] : first++;
        if (!listing->earlier[next].reached) {
            listing->earlier[next].reached = true;
            stack[depth++] = next;
        }
    }
    for (size_t i = 0; i < count; i++) {
        trend->commits[i] = sorted[i];
    }
    for (size_t i = 0; i < listing->earlier_capacity; i++) {
        free(listing->earlier[i].commits);
    }
    free(stack);
    free(sorted);
    free(listing->earlier);
    free(listing->latest);
    table_clear(&listing->commits, NULL);
}

static bool read_action(struct trend *trend, const char *text, struct error *error)
{
    /* The tools for which the action's `biggerIsBetter` is true. */
    static const char *const BIGGER[] = {"benchmarkjs", "pytest", "customBiggerIsBetter"};
    const char *start = strchr(text, '{');
    const char *end = strrchr(text, '}');
    struct doc *data = doc_parse_json(
        start ? start : text, start && end > start ? (size_t)(end - start) + 1 : 0, true, error);
    const struct doc *suites = doc_get(data, "entries");
    struct listing listing = {.trend = trend};
    bool ok = data != NULL;
    DOC_EACH_MEMBER (suite, suites) {
        DOC_EACH (entry, suite.value) {
            const char *id = doc_text(doc_get(entry, "commit"), "id");
            DOC_EACH (bench, id ? doc_get(entry, "benches") : NULL) {
                struct trend_series series = trend_series_of(doc_text_or(bench, "name", "?"),
                                                             doc_text_or(bench, "unit", ""));
                series.higher_is_better |=
                    text_starts_with_any(doc_text(entry, "tool"), BIGGER, COUNT_OF(BIGGER));
                ok = ok && list_value(&listing, doc_count(suites) > 1 ? suite.key : NULL, series,
                                      id, NULL, doc_number(bench, "value", NAN), error);
            }
        }
    }
    finish_listing(&listing);
    doc_free(data);
    return ok;
}

/* CSV */

struct sheet {
    char delimiter;
    struct buffer texts;
    size_t *cells; /* Where each begins among the texts. */
    size_t cell_count, cell_capacity;
    size_t *ends; /* By row: the number of the cell after its last. */
    size_t row_count, row_capacity;
    size_t header;
};

static void sheet_clear(struct sheet *sheet)
{
    buffer_clear(&sheet->texts);
    free(sheet->cells);
    free(sheet->ends);
    *sheet = (struct sheet){0};
}

static void add_cell(void *bytes, size_t size, void *context)
{
    struct sheet *sheet = context;
    *MEMORY_APPEND(sheet->cells, sheet->cell_count, sheet->cell_capacity) = sheet->texts.size;
    text_add_repaired(&sheet->texts, size ? bytes : "", size);
    buffer_add_char(&sheet->texts, '\0');
}

static void end_row(int character, void *context)
{
    (void)character;
    struct sheet *sheet = context;
    *MEMORY_APPEND(sheet->ends, sheet->row_count, sheet->row_capacity) = sheet->cell_count;
}

static size_t width_of(const struct sheet *sheet, size_t row)
{
    return sheet->ends[row] - (row ? sheet->ends[row - 1] : 0);
}

/* Empty beyond the row's end. */
static const char *cell_at(const struct sheet *sheet, size_t row, size_t column)
{
    return column < width_of(sheet, row)
               ? sheet->texts.bytes + sheet->cells[sheet->ends[row] - width_of(sheet, row) + column]
               : "";
}

/* SIZE_MAX if there is none. */
static size_t column_named(const struct sheet *sheet, const char *name)
{
    for (size_t column = 0; column < width_of(sheet, sheet->header); column++) {
        if (strcasecmp(cell_at(sheet, sheet->header, column), name) == 0) {
            return column;
        }
    }
    return SIZE_MAX;
}

/* The delimiter is the one under which an early row has the heading `commit`. */
static bool parse_sheet(struct sheet *sheet, const char *bytes, size_t size, struct error *error)
{
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        struct csv_parser parser;
        csv_init(&parser, 0);
        csv_set_delim(&parser, (unsigned char)*delimiter);
        csv_set_blk_size(&parser, 1 << 16);
        csv_parse(&parser, bytes, size, add_cell, end_row, sheet);
        csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
        bool whole = csv_fini(&parser, add_cell, end_row, sheet) == 0;
        csv_free(&parser);
        sheet->delimiter = *delimiter;
        for (; sheet->header < sheet->row_count && sheet->header < MOST_TITLE_ROWS;
             sheet->header++) {
            if (width_of(sheet, sheet->header) > 1 && column_named(sheet, "commit") != SIZE_MAX) {
                return whole || error_set(error, ERROR_INPUT,
                                          "a quote is never closed; the file may be cut short");
            }
        }
        sheet_clear(sheet);
    }
    return error_set(error, ERROR_INPUT,
                     "no column is headed `commit`; it must be CSV with that column and one for "
                     "each benchmark, or with the columns commit, benchmark and value");
}

/* Spreadsheets write numbers as their language does: 1,234.5 or 1.234,5. A gap is NaN. */
static bool read_number(const struct sheet *sheet, const char *cell, double *value)
{
    static const char *const GAPS[] = {"", "-", "NA", "N/A", "#N/A", "null", "None"};
    *value = NAN;
    for (size_t i = 0; i < COUNT_OF(GAPS); i++) {
        if (strcasecmp(cell, GAPS[i]) == 0) {
            return true;
        }
    }
    const char *comma = strrchr(cell, ',');
    const char *dot = strrchr(cell, '.');
    bool groups =
        comma && (strchr(cell, ',') != comma || (sheet->delimiter == ',' && strlen(comma) == 4 &&
                                                 *cell != '0' && comma - cell <= 3));
    bool decimal_comma = comma && (dot ? comma > dot : !groups);
    char digits[64];
    size_t size = 0;
    for (; *cell && size + 1 < sizeof digits; cell++) {
        if (*cell != (decimal_comma ? '.' : ',')) {
            digits[size++] = (char)(*cell == ',' ? '.' : *cell);
        }
    }
    digits[size] = '\0';
    char *end = NULL;
    *value = strtod(digits, &end);
    return !*end && !*cell && end != digits;
}

static bool refuse_cell(const struct sheet *sheet, size_t row, size_t column, struct error *error)
{
    return error_set(error, ERROR_INPUT,
                     "at the commit %.60s, '%.60s' under %.100s is not a number",
                     cell_at(sheet, row, column_named(sheet, "commit")),
                     cell_at(sheet, row, column), cell_at(sheet, sheet->header, column));
}

static bool read_listing(struct trend *trend, const struct sheet *sheet, struct error *error)
{
    enum {
        COMMIT,
        BENCHMARK,
        VALUE,
        SUITE,
        METRIC,
        UNIT,
        MACHINE,
        COLUMNS
    };
    static const char *const NAMES[COLUMNS] = {"commit", "benchmark", "value",  "suite",
                                               "metric", "unit",      "machine"};
    size_t columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++) {
        columns[i] = column_named(sheet, NAMES[i]);
    }
    struct listing listing = {.trend = trend};
    bool ok = true;
    for (size_t row = sheet->header + 1; ok && row < sheet->row_count; row++) {
        const char *cells[COLUMNS];
        for (size_t i = 0; i < COLUMNS; i++) {
            cells[i] = cell_at(sheet, row, columns[i]);
        }
        struct trend_series series = trend_series_of(cells[BENCHMARK], cells[UNIT]);
        series.metric = *cells[METRIC] ? cells[METRIC] : series.metric;
        double value = NAN;
        ok = !*cells[COMMIT] || !*cells[BENCHMARK] ||
             ((read_number(sheet, cells[VALUE], &value) ||
               refuse_cell(sheet, row, columns[VALUE], error)) &&
              list_value(&listing, cells[SUITE], series, cells[COMMIT], cells[MACHINE], value,
                         error));
    }
    finish_listing(&listing);
    return ok;
}

/* A column of titles or dates is passed over, but one of numbers may hold no other text. */
static bool read_column(struct trend *trend, const struct sheet *sheet, size_t column,
                        const size_t *rows, struct error *error)
{
    static const char *const NO_RESULTS[] = {"",      "#",   "commit", "machine",
                                             "index", "row", "date",   "timestamp"};
    const char *name = cell_at(sheet, sheet->header, column);
    for (size_t i = 0; i < COUNT_OF(NO_RESULTS); i++) {
        if (strcasecmp(name, NO_RESULTS[i]) == 0) {
            return true;
        }
    }
    double *values = memory_array(trend->commit_count + 1, sizeof *values);
    size_t numbers = 0;
    size_t texts = 0;
    size_t text_row = 0;
    for (size_t at = 0; at < trend->commit_count; at++) {
        bool is_text = !read_number(sheet, cell_at(sheet, rows[at], column), &values[at]);
        text_row = is_text && texts++ == 0 ? rows[at] : text_row;
        numbers += !is_text && !isnan(values[at]);
    }
    bool ok = numbers <= texts || texts == 0 || refuse_cell(sheet, text_row, column, error);
    if (ok && numbers > texts) {
        size_t known = trend->series_count;
        size_t series = trend_find_series(trend, trend_series_of(name, ""), &(double){1});
        ok = (series == known ||
              error_set(error, ERROR_INPUT, "two columns are headed %.100s", name)) &&
             trend_check_size(trend, error);
        for (size_t at = 0; ok && at < trend->commit_count; at++) {
            trend_set(trend, series, at, values[at]);
        }
    }
    free(values);
    return ok;
}

static bool read_columns(struct trend *trend, const struct sheet *sheet, struct error *error)
{
    size_t commit = column_named(sheet, "commit");
    size_t machine = column_named(sheet, "machine");
    size_t *rows = memory_array(sheet->row_count, sizeof *rows);
    for (size_t row = sheet->header + 1; row < sheet->row_count; row++) {
        if (*cell_at(sheet, row, commit)) {
            rows[trend_add_commit(trend, cell_at(sheet, row, commit),
                                  cell_at(sheet, row, machine))] = row;
        }
    }
    size_t width = width_of(sheet, sheet->header);
    bool ok = width * trend->commit_count <= TREND_MAX_VALUES ||
              error_set(error, ERROR_INPUT, "it passes the limit of %d cells", TREND_MAX_VALUES);
    for (size_t column = 0; ok && column < width; column++) {
        ok = read_column(trend, sheet, column, rows, error);
    }
    free(rows);
    return ok;
}

bool trend_read(struct trend *trend, const char *bytes, size_t size, struct error *error)
{
    struct buffer converted = {0};
    struct sheet sheet = {0};
    bool ok = text_decode(&bytes, &size, &converted, error);
    char *text = text_copy_part(bytes, ok ? size : 0);
    if (text_starts(text + strspn(text, " \t\r\n"), ACTION_PREFIX)) {
        ok = read_action(trend, text, error);
    } else if (ok && (ok = parse_sheet(&sheet, text, size, error))) {
        bool is_listing = column_named(&sheet, "benchmark") != SIZE_MAX &&
                          column_named(&sheet, "value") != SIZE_MAX;
        ok = (is_listing ? read_listing : read_columns)(trend, &sheet, error);
    }
    sheet_clear(&sheet);
    free(text);
    buffer_clear(&converted);
    return ok && (trend->series_count > 0 || error_set(error, ERROR_INPUT, "it holds no results"));
}

bool trend_read_path(struct trend *trend, const char *path, struct error *error)
{
    struct buffer bytes = {0};
    bool ok = (text_equal(path, "-") ? files_read_input(RESULTS_MAX_FILE_BYTES, &bytes, error)
                                     : files_read(path, RESULTS_MAX_FILE_BYTES, &bytes, error)) &&
              (trend_read(trend, buffer_text(&bytes), bytes.size, error) ||
               error_wrap(error, "%.300s", path));
    buffer_clear(&bytes);
    return ok;
}
