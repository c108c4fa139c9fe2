#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/http/client.h"
#include "coordinator/http/server.h"
#include "coordinator/http/throttle.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static uv_loop_t loop;
static struct http_server *server;
static struct http_client *client;
static struct http_request *held;

struct result {
    bool done;
    int status;
    const char *body; /* Or why there is none. */
};

static void echo(struct http_request *request, void *context)
{
    (void)context;
    const char *cookie = http_cookie(request, "session");
    http_reply_text(request, 200, "%s|%s|%s|%s", http_path(request),
                    doc_text_or(http_query(request), "q", "-"),
                    doc_text_or(http_form(request), "a b", "-"), cookie ? cookie : "-");
}

static char *filler(size_t size)
{
    return memset(scratch_keep(memory_new(size + 1)), 'x', size);
}

static void send_huge(struct http_request *request, void *context)
{
    (void)context;
    http_reply_text(request, 200, "%s", filler(HTTP_MAX_ANSWER_BYTES));
}

static void hold(struct http_request *request, void *context)
{
    (void)context;
    held = request;
}

static void guard(struct http_request *request, void *context)
{
    if (!http_has_token(request, context)) {
        http_reply_text(request, 401, "no");
    }
}

static void start(void)
{
    struct error error;
    setenv("no_proxy", "*", 1);
    uv_loop_init(&loop);
    ASSERT_OK(server = http_server_new(&loop, "127.0.0.1:0", &error));
    client = http_client_new(&loop);
    const struct http_route routes[] = {
        {.method = "GET", .path = "/echo/", .prefix = true, .handle = echo},
        {.method = "GET", .path = "/echo/huge/", .prefix = true, .handle = send_huge},
        {.method = "POST", .path = "/form", .max_body_bytes = 20, .handle = echo},
        {.method = "GET", .path = "/rare", .requests_per_minute = 1, .handle = echo},
        {.method = "GET", .path = "/hold", .handle = hold},
        {.method = "GET", .path = "/secret", .screen = guard, .handle = echo, .context = "word"},
    };
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        http_server_add(server, routes[i]);
    }
}

static void stop(void)
{
    http_client_free(client);
    http_server_free(server);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
}

static void on_answer(const struct http_answer *answer, void *context)
{
    const char *text = answer->status ? buffer_text(answer->body) : answer->failure;
    *(struct result *)context =
        (struct result){true, answer->status, scratch_keep(text_copy(text))};
}

static void send_to(const char *path, struct http_call call, struct result *result)
{
    call.url = scratch_keep(text_format("http://127.0.0.1:%d%s", http_server_port(server), path));
    call.method = call.body ? "POST" : "GET";
    http_client_send(client, call, on_answer, result);
}

static void await(const struct result *result)
{
    while (!result->done) {
        uv_run(&loop, UV_RUN_ONCE);
    }
}

static void await_held(void)
{
    while (!held) {
        uv_run(&loop, UV_RUN_ONCE);
    }
}

static struct result ask(const char *path, const char *headers, char *body)
{
    struct result result = {0};
    struct buffer bytes = {.bytes = body, .size = body ? strlen(body) : 0};
    struct doc *map = json_of("{%s}", headers);
    send_to(path, (struct http_call){.headers = map, .body = body ? &bytes : NULL}, &result);
    await(&result);
    return result;
}

TEST(values_arrive_decoded)
{
    start();
    ck_assert_str_eq(ask("/echo/deep/a%20b?q=1%2B1+x", "'Cookie': 'x=1; session=s'", NULL).body,
                     "/echo/deep/a b|1+1 x|-|s\n");
    ck_assert_str_eq(ask("/form", "", "x&a+b=%26+%FF").body, "/form|-|& \xEF\xBF\xBD|-\n");
    stop();
}

TEST(each_refusal_has_its_status)
{
    start();
    ck_assert_int_eq(ask("/nothing", "", NULL).status, 404);
    ck_assert_int_eq(ask("/form", "", NULL).status, 405);
    ck_assert_int_eq(ask("/form", "", "123456789012345678901").status, 413);
    ck_assert_int_eq(ask("/form", "'Transfer-Encoding': 'chunked'", "123456789012345678901").status,
                     413);
    ck_assert_int_eq(ask("/rare", "", NULL).status, 200);
    ck_assert_int_eq(ask("/rare", "", NULL).status, 429);
    ck_assert_int_eq(ask("/secret", "'Authorization': 'Bearer wor'", NULL).status, 401);
    ck_assert_int_eq(ask("/secret", "'Authorization': 'bearer word'", NULL).status, 200);
    stop();
}

TEST(each_limit_holds_and_is_named)
{
    start();
    ASSERT_CONTAINS(ask("/form", "", filler(21)).body, "limit of 20 B");
    ask("/rare", "", NULL);
    ASSERT_CONTAINS(ask("/rare", "", NULL).body, "1 requests a minute");
    ASSERT_CONTAINS(ask("/echo/huge/", "", NULL).body, "limit of 32 MiB");
    const char *header = scratch_keep(text_format("'A': '%s'", filler(HTTP_MAX_HEAD_BYTES)));
    ck_assert_int_ne(ask("/echo/", header, NULL).status, 200);
    header = scratch_keep(text_format("'A': '%s'", filler(HTTP_MAX_HEAD_BYTES / 2)));
    ck_assert_int_eq(ask("/echo/", header, NULL).status, 200);
    char *endless = filler(2 * (size_t)HTTP_MAX_DISCARDED_BYTES);
    ck_assert_int_eq(ask("/form", "'Transfer-Encoding': 'chunked'", endless).status, 0);
    stop();
}

static int connect_to_server(void)
{
    struct sockaddr_in address;
    uv_ip4_addr("127.0.0.1", http_server_port(server), &address);
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_ge(descriptor, 0);
    ck_assert_int_eq(connect(descriptor, (struct sockaddr *)&address, sizeof address), 0);
    return descriptor;
}

TEST(a_server_that_ran_out_of_descriptors_listens_again)
{
    start();
    int visitors[8];
    for (size_t i = 0; i < COUNT_OF(visitors); i++) {
        visitors[i] = connect_to_server();
    }
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    rlim_t few = (rlim_t)visitors[COUNT_OF(visitors) - 1] + 3;
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){few, usual.rlim_max}), 0);
    uv_run(&loop, UV_RUN_NOWAIT);
    setrlimit(RLIMIT_NOFILE, &usual);
    for (size_t i = 0; i < COUNT_OF(visitors); i++) {
        close(visitors[i]);
    }
    ck_assert_int_eq(ask("/echo/", "", NULL).status, 200);
    stop();
}

TEST(a_reply_can_come_later_while_others_are_served)
{
    start();
    struct result late = {0};
    send_to("/hold", (struct http_call){0}, &late);
    await_held();
    ck_assert_int_eq(ask("/echo/", "", NULL).status, 200);
    ck_assert(!late.done);
    http_reply_text(held, 202, "at last");
    await(&late);
    ck_assert_str_eq(late.body, "at last\n");
    stop();
}

TEST(a_held_request_outlives_its_server)
{
    start();
    struct result late = {0};
    send_to("/hold", (struct http_call){0}, &late);
    await_held();
    stop();
    ck_assert_str_eq(http_path(held), "/hold");
    http_reply_text(held, 200, "nobody listens");
}

TEST(a_call_that_gets_no_answer_times_out)
{
    start();
    struct result late = {0};
    send_to("/hold", (struct http_call){.timeout_ms = 200}, &late);
    await(&late);
    ck_assert_int_eq(late.status, 0);
    if (held) {
        http_reply_text(held, 200, "too late");
    }
    stop();
}

TEST(a_bad_or_taken_address_is_named)
{
    start();
    struct error error;
    ck_assert_ptr_null(http_server_new(&loop, "http://127.0.0.1:80", &error));
    ASSERT_CONTAINS(error.message, "is not HOST:PORT");
    char *taken = scratch_keep(text_format("127.0.0.1:%d", http_server_port(server)));
    ck_assert_ptr_null(http_server_new(&loop, taken, &error));
    ASSERT_CONTAINS(error.message, "in use");
    stop();
}

TEST(a_throttled_client_recovers_and_does_not_hold_up_others)
{
    struct throttle throttle = {0};
    ck_assert(throttle_admit(&throttle, "a", 2, 1000));
    ck_assert(throttle_admit(&throttle, "a", 2, 1000));
    ck_assert(!throttle_admit(&throttle, "a", 2, 2000));
    ck_assert(throttle_admit(&throttle, "b", 2, 2000));
    ck_assert(throttle_admit(&throttle, "a", 2, 32000));
    throttle_clear(&throttle);
}
