/* Tells the formats apart, and reads those that are JSON. */
#include "coordinator/results/profiles/profiles.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/archive.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"

enum {
    SIGNS_BYTES = 4096 /* How much of a text is looked at to tell its format. */
};

/* V8's .cpuprofile: Profiler.Profile of the Chrome DevTools Protocol. */

struct v8_node {
    const struct doc *node;
    size_t caller;
};

static const char *key_of(char key[24], const struct doc *id)
{
    snprintf(key, 24, "%lld", (long long)doc_as_integer(id, -1));
    return key;
}

static void read_cpuprofile(struct profile *profile, const struct doc *json)
{
    const struct doc *nodes = doc_get(json, "nodes");
    struct table unvisited = {0};
    struct table calls = {0};
    char key[24];
    DOC_EACH (node, nodes) {
        if (node_index > 0) {
            table_put(&unvisited, key_of(key, doc_get(node, "id")), node);
        }
    }
    struct v8_node *queue = memory_array(doc_count(nodes) + 1, sizeof *queue);
    queue[0].node = doc_at(nodes, 0);
    for (size_t at = 0, count = 1; at < count; at++) {
        const struct doc *frame = doc_get(queue[at].node, "callFrame");
        const char *name = doc_text(frame, "functionName");
        const char *url = doc_text(frame, "url");
        size_t call = PROFILE_ROOT;
        if (at > 0) {
            url = text_starts(url, "file://") ? url + strlen("file://") : url;
            int64_t line = (int64_t)fmin(fmax(doc_number(frame, "lineNumber", -1), -1), INT32_MAX);
            call = profile_call(profile, queue[at].caller,
                                profile_function(profile, name, url, line + 1));
        }
        if (!text_equal(name, "(idle)")) {
            table_put_index(&calls, key_of(key, doc_get(queue[at].node, "id")), call);
        }
        DOC_EACH (id, doc_get(queue[at].node, "children")) {
            const struct doc *child = table_remove(&unvisited, key_of(key, id));
            if (child) {
                queue[count++] = (struct v8_node){child, call};
            }
        }
    }
    /* A sample lasts until the next, and each delta is the time since the one before. */
    DOC_EACH (id, doc_get(json, "samples")) {
        size_t call = 0;
        if (table_get_index(&calls, key_of(key, id), &call)) {
            const struct doc *deltas = doc_get(json, "timeDeltas");
            size_t next = id_index + (id_index + 1 < doc_count(deltas));
            profile_charge(profile, call, 1e3 * doc_as_number(doc_at(deltas, next), 0));
            profile->samples++;
        }
    }
    profile->unit = "ns";
    free(queue);
    table_clear(&calls, NULL);
    table_clear(&unvisited, NULL);
}

/* speedscope's own format, as in its file-format-schema.json. */

static size_t call_frame(struct profile *profile, size_t caller, const struct doc *frames,
                         const struct doc *index)
{
    const struct doc *frame = doc_at(frames, (size_t)doc_as_integer(index, -1));
    const char *name = doc_text(frame, "name");
    /* dotnet-trace ends each stack with one of these. */
    if (text_equal(name, "CPU_TIME") || text_equal(name, "UNMANAGED_CODE_TIME")) {
        return caller;
    }
    return profile_call(
        profile, caller,
        profile_function(profile, name, doc_text(frame, "file"), doc_integer(frame, "line", 0)));
}

static void read_thread(struct profile *profile, const struct doc *thread, const struct doc *frames)
{
    static const char *const TIMES[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    double factor = 1;
    profile->unit = doc_text_is(thread, "unit", "bytes") ? "bytes" : "samples";
    for (size_t i = 0; i < COUNT_OF(TIMES); i++) {
        if (doc_text_is(thread, "unit", TIMES[i])) {
            profile->unit = "ns";
            factor = pow(1e3, (double)i);
        }
    }
    DOC_EACH (stack, doc_get(thread, "samples")) {
        size_t call = PROFILE_ROOT;
        DOC_EACH (index, stack) {
            call = call_frame(profile, call, frames, index);
        }
        const struct doc *weight = doc_at(doc_get(thread, "weights"), stack_index);
        profile_charge(profile, call, factor * doc_as_number(weight, 1));
        profile->samples++;
    }
    const struct doc *events = doc_get(thread, "events");
    size_t *open = memory_array(doc_count(events) + 1, sizeof *open);
    size_t depth = 0;
    double time = 0;
    DOC_EACH (event, events) {
        double now = doc_number(event, "at", time);
        profile_charge(profile, open[depth], depth > 0 ? factor * (now - time) : 0);
        time = now;
        if (doc_text_is(event, "type", "O")) {
            open[depth + 1] = call_frame(profile, open[depth], frames, doc_get(event, "frame"));
            depth++;
        } else if (depth > 0) {
            depth--;
        }
    }
    free(open);
}

static bool refuse_size(size_t limit_bytes, struct error *error)
{
    return error_set(error, ERROR_INPUT, "it is larger than the limit of %s; sample less often",
                     quantity_size((int64_t)limit_bytes).text);
}

static bool read_json(struct profile *profile, const char *bytes, size_t size, struct error *error)
{
    if (size > PROFILES_MAX_JSON_BYTES) {
        return refuse_size(PROFILES_MAX_JSON_BYTES, error);
    }
    struct doc *json = doc_parse_json(bytes, size, true, error);
    if (doc_get(json, "nodes")) {
        read_cpuprofile(profile, json);
    }
    DOC_EACH (thread, doc_get(json, "profiles")) {
        read_thread(profile, thread, doc_get(doc_get(json, "shared"), "frames"));
    }
    bool parsed = json != NULL;
    doc_free(json);
    return parsed;
}

static bool read_text(struct profile *profile, const char *bytes, size_t size, struct error *error)
{
    struct buffer converted = {0};
    bool ok = text_decode(&bytes, &size, &converted, error);
    char *text = ok ? text_copy_part(bytes, size) : NULL;
    char *start = ok ? text_format("\n%.*s", SIGNS_BYTES, text) : NULL;
    if (ok && text[strspn(text, " \t\r\n")] == '{') {
        ok = read_json(profile, text, size, error);
    } else if (ok && (strstr(start, "\n# callgrind format") || strstr(start, "\nevents:"))) {
        profiles_read_callgrind(profile, text);
    } else if (ok && strstr(start, "\n\t")) {
        profiles_read_perf_script(profile, text);
    } else if (ok) {
        profiles_read_folded(profile, text);
    }
    free(start);
    free(text);
    buffer_clear(&converted);
    return ok;
}

/* A pprof file begins with one of the first fields of its message, and holds an empty string. */
static bool is_pprof(const char *bytes, size_t size)
{
    return size > 0 && (unsigned char)*bytes < 0x80 && *bytes != '{' &&
           memmem(bytes, size, "\x32\x00", 2);
}

bool profiles_read(struct profile *profile, const char *bytes, size_t size, struct error *error)
{
    struct buffer unzipped = {0};
    double total = profile_total(profile);
    bool ok = size <= PROFILES_MAX_BYTES || refuse_size(PROFILES_MAX_BYTES, error);
    if (ok && size > 1 && memcmp(bytes, "\x1f\x8b", 2) == 0) {
        ok = archive_gunzip(bytes, size, PROFILES_MAX_BYTES, &unzipped, error);
        bytes = buffer_text(&unzipped);
        size = unzipped.size;
    }
    ok = ok &&
         (is_pprof(bytes, size) ? profiles_read_pprof : read_text)(profile, bytes, size, error);
    buffer_clear(&unzipped);
    return ok && (profile_total(profile) > total ||
                  error_set(error, ERROR_INPUT,
                            "it has no samples, or is not folded stacks, pprof, callgrind, "
                            ".cpuprofile, speedscope or the output of `perf script`"));
}
