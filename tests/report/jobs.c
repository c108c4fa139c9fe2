#include "tests/report/jobs.h"

#include <math.h>

#include "common/random.h"
#include "common/text.h"
#include "tests/support/noise.h"
#include "tests/support/shell.h"

#define BASELINE "b23201bb1a000000000000000000000000000000"
#define COMPARE "684e18c927000000000000000000000000000000"
#define PARENT "6abba994ce000000000000000000000000000000"
#define BROKEN "0c07a99c11000000000000000000000000000000"
#define MERGE "3e81f78366000000000000000000000000000000"

const char *const JOBS_ENDINGS[JOBS_ENDING_COUNT] = {
    "found",   "inconclusive", "not-reproduced", "failed", "running",
    "checked", "cancelled",    "compared",       "pools",
};

static struct doc *effect(size_t index, double ratio)
{
    const char *change = ratio > 1.02 ? "regression" : ratio < 0.98 ? "improvement" : "same";
    double before = 33200.0 * (double)(1 + index % 7 * 13);
    struct doc *made = doc_copy(json_of(
        "{'benchmark':'parse','metric':'time','unit':'ns','better':'lower','before':%f,'after':%f,"
        "'ratio':%f,'ratio_low':%f,'ratio_high':%f,'change':'%s','launches':24,'ruled_out':0.03}",
        before, before * ratio, ratio, ratio * 0.985, ratio * 1.015, change));
    if (index > 0) {
        doc_set_format(made, "benchmark", "Text.Json.Tests.Reader<Int32>.Deep(Size: %zu)", index);
    }
    return made;
}

static void add_samples(struct doc *effect)
{
    struct random random = {1};
    struct doc *samples = doc_set_map(effect, "samples");
    for (const char *const *side = (const char *[]){"before", "after", NULL}; *side; side++) {
        struct doc *values = doc_set_list(samples, *side);
        while (doc_count(values) < 12) {
            double noise = 1 + 0.02 * noise_normal(&random);
            doc_add_take(values, doc_new_number(doc_number(effect, *side, 0) * noise));
        }
    }
}

static void add_levels(struct doc *job, double step)
{
    static const struct {
        const char *commit;
        double position;
    } POINTS[] = {{BASELINE, 0},        {MERGE, 0.25}, {BROKEN, 0.38}, {MERGE, 0.5}, {PARENT, 0.6},
                  {JOBS_CULPRIT, 0.62}, {MERGE, 0.75}, {COMPARE, 1},   {NULL, 0}};
    doc_update(job, json_of("{'levels':[{'benchmark':'parse','metric':'time',"
                            "'unit':'ns','better':'lower','points':[]}]}"));
    struct doc *points = doc_get(doc_at(doc_get(job, "levels"), 0), "points");
    for (size_t at = 0; POINTS[at].commit; at++) {
        double ratio = (POINTS[at].position > 0.61 ? step : 1) + 0.004 * sin(3.0 * (double)at);
        doc_add(points, json_of("{'commit':'%s','title':'Tidy the reader','position':%f,'ratio':%f,"
                                "'ratio_low':%f,'ratio_high':%f,'launches':6,'broken':%s}",
                                POINTS[at].commit, POINTS[at].position, ratio, ratio * 0.98,
                                ratio * 1.02, at == 2 ? "true" : "false"));
    }
}

/* Three benchmarks in four get slower; the rest were false alarms. */
static void add_culprit(struct doc *job, size_t count, const struct doc *details)
{
    struct doc *culprit = doc_add_map(doc_set_list(job, "culprits"));
    doc_update(culprit, details);
    struct doc *effects = doc_set_list(culprit, "effects");
    struct doc *benchmarks = doc_set_list(job, "benchmarks");
    for (size_t at = 0; at < count; at++) {
        struct doc *one = effect(at, at % 4 == 3 ? 1.001 : 1.234 - 0.001 * (double)(at % 190));
        if (count > 1) {
            doc_set_number(one, "alert_ratio", 1.37);
        }
        if (at < 2) {
            add_samples(one);
        }
        if (at % 4 != 3) {
            doc_add(effects, one);
        }
        doc_add_take(benchmarks, one);
    }
    add_levels(job, 1.234);
    doc_update(job, json_of("{'unbuildable':['" BROKEN "']}"));
}

static void make_found(struct doc *job, size_t count)
{
    doc_set_text(job, "verdict", "37e0ee4d48 made parse 23% slower.");
    add_culprit(
        job, count,
        json_of("{'commit':'" JOBS_CULPRIT "','candidates':['" JOBS_CULPRIT "'],'via':['" MERGE
                "'],'title':'Check for cycles with a hash table','author':'A. Author',"
                "'date':1485400000,'pull_request':328,'revert':{'won_back':0.97},"
                "'elsewhere':[{'job':5,'pool':'windows-arm64','benchmarks':['parse','dump']}],"
                "'diagnosis':{'before':'load\\nadd\\n','after':'load\\ncall hash\\n',"
                "'diff':'@@ -1,2 +1,2 @@\\n load\\n-add\\n+call hash\\n'}}"));
}

static void make_inconclusive(struct doc *job, size_t count)
{
    doc_update(job, json_of("{'verdict':'One of 2 commits made parse 23%% slower.',"
                            "'advice':['Mend the build with --with, then run it again.']}"));
    add_culprit(job, count,
                json_of("{'commit':null,'candidates':['" BROKEN "','" JOBS_CULPRIT "'],"
                        "'titles':['Move the table','Mend the build'],'reason':'unbuildable',"
                        "'explanation':'The first of them does not build.'}"));
}

static void make_steady(struct doc *job, size_t count, const char *verdict)
{
    doc_set_text(job, "verdict", verdict);
    struct doc *benchmarks = doc_set_list(job, "benchmarks");
    for (size_t at = 0; at < count; at++) {
        doc_add_take(benchmarks, effect(at, 1.002));
    }
}

static void add_row(struct doc *effects, size_t index, const char *pool, double ratio)
{
    struct doc *row = effect(index, ratio);
    if (pool) {
        doc_set_text(row, "pool", pool);
    }
    if (index == 3) {
        doc_update(row, json_of("{'change':'missing','after':null,'ratio':null,'ratio_low':null,"
                                "'ratio_high':null}"));
    } else if (doc_text_is(row, "change", "regression")) {
        doc_set_format(row, "bisect", "culprit bisect b23201b 684e18c --benchmark '%s'",
                       doc_text(row, "benchmark"));
    }
    doc_remove(row, "ruled_out");
    doc_add_take(effects, row);
}

static void make_compared(struct doc *job, size_t count, bool pools)
{
    doc_update(job, json_of("{'kind':'compare','status':'compared','verdict':'Some got worse.'}"));
    struct doc *effects = doc_set_list(job, "effects");
    struct doc *summary = doc_set_list(job, "summary");
    for (int side = 0; side <= pools; side++) {
        const char *pool = !pools ? NULL : side ? "avx512" : "avx2";
        for (size_t at = 0; at < count; at++) {
            add_row(effects, at, pool,
                    at % 50 == 0  ? 1.12 + 0.1 * side
                    : at % 9 == 2 ? 0.8
                                  : 1.004);
        }
        struct doc *line = doc_add_map(summary);
        doc_update(line, json_of("{'metric':'time','geomean_ratio':0.95,'mean_percent':-3.61,"
                                 "'stdev_percent':11.36,'quartiles_percent':[-0.99,0,0]}"));
        doc_set_text(line, "pool", pool);
    }
}

static void make_other(struct doc *job, const char *ending, size_t count)
{
    if (text_equal(ending, "failed")) {
        doc_update(job, json_of("{'error':{'message':'The baseline does not build.','commit':"
                                "'" BASELINE "','log':'cc -c a.c\\n\\u001b[31ma.c:3: error:"
                                "\\u001b[0m no zlib.h\\n'}}"));
    } else if (text_equal(ending, "running")) {
        doc_update(job, json_of("{'ended':null,'progress':{'stage':'searching','candidates':209,"
                                "'candidates_left':13,'seconds_left':95,'fraction':0.6},"
                                "'activity':[{'kind':'build','commits':['" PARENT "'],"
                                "'agent':'x64-1','seconds':12,'log':'cc -c a.c\\n'}]}"));
    } else if (text_equal(ending, "checked")) {
        make_steady(job, count, "Both ends build and run.");
        doc_update(job, json_of("{'kind':'check','estimate':{'candidates':209,'builds':10,"
                                "'runs':60,'machine_seconds':900}}"));
    } else if (text_equal(ending, "not-reproduced")) {
        make_steady(job, count, "No benchmark got slower by 3% or more.");
    }
}

struct doc *jobs_make(const char *ending, size_t benchmark_count)
{
    struct doc *job = doc_copy(json_of(
        "{'job':7,'kind':'bisect','status':'%s','project':'jansson','pools':['linux-x64'],"
        "'team':'jit','user':'operator','submitted':1769860800,'ended':1769861700,"
        "'baseline':'" BASELINE "','compare':'" COMPARE "',"
        "'commit_url':'https://example.org/o/r/commit/',"
        "'command':['culprit','bisect','b23201b','684e18c','--build','make -j2'],"
        "'cost':{'builds':10,'runs':31,'machine_seconds':812.4},"
        "'machines':[{'agent':'x64-1','pool':'linux-x64','os':'linux','arch':'x64','cpu':'Zen'}]}",
        ending));
    if (text_equal(ending, "found")) {
        make_found(job, benchmark_count);
    } else if (text_equal(ending, "inconclusive")) {
        make_inconclusive(job, benchmark_count);
    } else if (text_equal(ending, "compared") || text_equal(ending, "pools")) {
        make_compared(job, benchmark_count, text_equal(ending, "pools"));
    } else {
        make_other(job, ending, benchmark_count);
    }
    return job;
}

static bool is_ours(const char *key)
{
    return text_equal(key, "status") || text_equal(key, "kind") || text_equal(key, "change");
}

static struct doc *poisoned(const struct doc *value, const char *text)
{
    struct doc *copy = doc_kind(value) == DOC_LIST ? doc_new_list() : NULL;
    DOC_EACH (item, value) {
        doc_add_take(copy, poisoned(item, text));
    }
    if (doc_kind(value) == DOC_MAP) {
        copy = doc_copy_shallow(value);
        jobs_poison(copy, text);
    }
    return copy ? copy : doc_as_text(value) ? doc_new_text(text) : doc_share(value);
}

void jobs_poison(struct doc *job, const char *text)
{
    DOC_EACH_MEMBER (member, job) {
        if (!is_ours(member.key)) {
            doc_set_take(job, member.key, poisoned(member.value, text));
        }
    }
}
