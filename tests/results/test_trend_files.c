#include <math.h>

#include "common/memory.h"
#include "coordinator/results/trend.h"
#include "tests/support/test.h"

static const char *const SAME_TABLE[] = {
    "commit,parse,dump\na1,1.5,7\nb2,2.5,\n",
    "\357\273\277Commit,parse,dump\r\na1,1.5,7\r\n\r\nb2,2.5,\r\n",
    "Nightly results\n\ncommit,\"parse\",dump\n\"a1\",\"1.5\",7\nb2,2.5,\n",
    "commit\tparse\tdump\na1\t1.5\t7\nb2\t2.5\t\n",
    "commit;parse;dump\na1;1,5;7\nb2;2,5;\n",
    "commit,benchmark,value\na1,parse,1.5\na1,dump,7\nb2,parse,2.5\n",
    ("window.BENCHMARK_DATA = {\"entries\": {\"Benchmark\": ["
     "{\"commit\": {\"id\": \"a1\"}, \"tool\": \"customSmallerIsBetter\", \"benches\": ["
     "{\"name\": \"parse\", \"value\": 1.5, \"unit\": \"ns\"}, {\"name\": \"dump\", \"value\": 7, "
     "\"unit\": \"ns\"}]},"
     "{\"commit\": {\"id\": \"b2\"}, \"tool\": \"customSmallerIsBetter\", \"benches\": ["
     "{\"name\": \"parse\", \"value\": 2.5, \"unit\": \"ns\"}]}]}}"),
};

TEST_ROUNDS(every_way_of_saving_a_history_gives_the_same, COUNT_OF(SAME_TABLE))
{
    struct trend trend = {0};
    struct error error;
    ASSERT_OK(trend_read(&trend, SAME_TABLE[_i], strlen(SAME_TABLE[_i]), &error));
    ck_assert(trend.commit_count == 2 && trend.series_count == 2);
    ck_assert_str_eq(trend.series[0].benchmark, "parse");
    ck_assert_str_eq(trend.commits[1].id, "b2");
    ck_assert(trend_value(&trend, 0, 0) == 1.5 && trend_value(&trend, 0, 1) == 2.5);
    ck_assert(trend_value(&trend, 1, 0) == 7 && isnan(trend_value(&trend, 1, 1)));
    trend_clear(&trend);
}

static const char *const BAD_TABLES[] = {
    "",
    "parse,dump\n1,2\n",
    "commit,parse\na1,1\nb2,\"2",
    "window.BENCHMARK_DATA = {\"entries\": {",
};

TEST_ROUNDS(a_history_that_could_be_misread_is_refused, COUNT_OF(BAD_TABLES))
{
    struct trend trend = {0};
    struct error error;
    ck_assert(!trend_read(&trend, BAD_TABLES[_i], strlen(BAD_TABLES[_i]), &error));
    ck_assert_int_eq(error.kind, ERROR_INPUT);
    trend_clear(&trend);
}
