#include "coordinator/http/server.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "common/error.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/http/request.h"
#include "coordinator/http/throttle.h"

/* The server's listening socket. */

static bool is_port(const char *text)
{
    return *text && text[strspn(text, "0123456789")] == '\0' &&
           strtol(text, NULL, 10) <= UINT16_MAX;
}

static struct addrinfo *resolve(const char *address, struct error *error)
{
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || strchr(address, '/') || !is_port(colon + 1)) {
        error_fill(error, ERROR_INPUT, "the HTTP address '%s' is not HOST:PORT, as in %s", address,
                   "127.0.0.1:8080");
        return NULL;
    }
    size_t brackets = address[0] == '[' && colon[-1] == ']';
    char *host = text_copy_part(address + brackets, (size_t)(colon - address) - 2 * brackets);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int code = getaddrinfo(text_equal(host, "*") ? "0.0.0.0" : host, colon + 1, &hints, &found);
    free(host);
    if (code != 0) {
        error_fill(error, ERROR_INPUT, "cannot listen for HTTP on %s: %s", address,
                   gai_strerror(code));
        return NULL;
    }
    return found;
}

/* Listens on HOST:PORT or [IPV6]:PORT, where * is every IPv4 address. Gives the descriptor and the
 * port that it got, or -1. */
static int listener_open(const char *address, int *port, struct error *error)
{
    struct addrinfo *found = resolve(address, error);
    if (!found) {
        return -1;
    }
    int descriptor = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int yes = 1;
    /* The port is at the same place in both families. */
    struct sockaddr_in6 bound = {0};
    socklen_t size = sizeof bound;
    bool ok = descriptor >= 0 &&
              setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
              bind(descriptor, found->ai_addr, found->ai_addrlen) == 0 &&
              listen(descriptor, SOMAXCONN) == 0 &&
              getsockname(descriptor, (struct sockaddr *)&bound, &size) == 0;
    if (ok) {
        *port = ntohs(bound.sin6_port);
    } else {
        error_fill(error, ERROR_MACHINE,
                   "cannot listen for HTTP on %s: %s; choose another `http` address", address,
                   strerror(errno));
        if (descriptor >= 0) {
            close(descriptor);
        }
    }
    freeaddrinfo(found);
    return ok ? descriptor : -1;
}

enum {
    MAX_RUNS_PER_TURN = 32
};

struct http_server {
    struct MHD_Daemon *daemon;
    int descriptor;
    int port;
    uv_poll_t poll;
    uv_timer_t timer;
    uv_idle_t idle; /* A timer of 0 ms that restarts itself would starve the loop in libuv 1.44. */
    int open_handles;

    struct http_route *routes;
    size_t route_count;
    size_t route_capacity;
    struct throttle throttle;
    size_t held_bytes;
    struct http_request **suspended;
    size_t suspended_count;
    size_t suspended_capacity;
};

static void run(struct http_server *server);

static void on_readable(uv_poll_t *handle, int status, int events)
{
    (void)status;
    (void)events;
    run(handle->data);
}

static void on_timer(uv_timer_t *handle)
{
    run(handle->data);
}

static void on_idle(uv_idle_t *handle)
{
    run(handle->data);
}

static unsigned count_connections(struct http_server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)
        ->num_connections;
}

/* Gives whether the library needs another run. Out of connections or descriptors it stops
 * listening, and starts again only in the run after one has closed, for which it does not ask. */
static bool run_once(struct http_server *server)
{
    unsigned before = count_connections(server);
    MHD_run(server->daemon);
    struct pollfd more = {.fd = server->descriptor, .events = POLLIN};
    return count_connections(server) < before || poll(&more, 1, 0) > 0;
}

static void run(struct http_server *server)
{
    uv_idle_stop(&server->idle);
    uv_timer_stop(&server->timer);
    /* The library accepts ten connections a run. Taking a whole burst in one turn of the loop lets
     * it share one commit to disk. */
    bool again = true;
    for (int runs = 0; again && runs < MAX_RUNS_PER_TURN; runs++) {
        again = run_once(server);
    }
    MHD_UNSIGNED_LONG_LONG timeout_ms = 0;
    if (!again && MHD_get_timeout(server->daemon, &timeout_ms) != MHD_YES) {
        return;
    }
    if (timeout_ms == 0) {
        uv_idle_start(&server->idle, on_idle);
    } else {
        uv_timer_start(&server->timer, on_timer, timeout_ms, 0);
    }
}

static void suspend(struct http_server *server, struct http_request *request)
{
    request->suspended = true;
    *MEMORY_APPEND(server->suspended, server->suspended_count, server->suspended_capacity) =
        request;
    MHD_suspend_connection(request->connection);
}

void http_server_resume(struct http_request *request)
{
    struct http_server *server = request->server;
    for (size_t i = 0; i < server->suspended_count; i++) {
        if (server->suspended[i] == request) {
            server->suspended[i] = server->suspended[--server->suspended_count];
            break;
        }
    }
    request->suspended = false;
    MHD_resume_connection(request->connection);
    uv_idle_start(&server->idle, on_idle);
}

static enum MHD_Result collect(void *map, enum MHD_ValueKind kind, const char *name,
                               const char *value)
{
    char *key = kind == MHD_HEADER_KIND ? text_lower_case(name) : text_copy(name);
    doc_set_text(map, key, value ? value : "");
    free(key);
    return MHD_YES;
}

static struct doc *values_of(struct MHD_Connection *connection, enum MHD_ValueKind kind)
{
    struct doc *map = doc_new_map();
    MHD_get_connection_values(connection, kind, collect, map);
    return map;
}

static struct http_request *request_new(struct http_server *server,
                                        struct MHD_Connection *connection, const char *method,
                                        const char *path)
{
    struct buffer repaired = {0};
    text_add_repaired(&repaired, path, strlen(path));
    struct http_request *request = memory_new(sizeof *request);
    *request = (struct http_request){
        .references = 1,
        .server = server,
        .connection = connection,
        .started_ms = (int64_t)uv_now(server->timer.loop),
        .method = text_copy(text_equal(method, "HEAD") ? "GET" : method),
        .path = buffer_release(&repaired),
        .headers = values_of(connection, MHD_HEADER_KIND),
        .cookies = values_of(connection, MHD_COOKIE_KIND),
        .query = values_of(connection, MHD_GET_ARGUMENT_KIND),
        .reply_headers = doc_new_list(),
    };
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    uv_ip_name(info->client_addr, request->peer, sizeof request->peer);
    return request;
}

/* The longest route for the path; among equals, one with the request's method. */
static const struct http_route *find_route(const struct http_server *server,
                                           const struct http_request *request)
{
    const struct http_route *best = NULL;
    size_t best_rank = 0;
    for (size_t i = 0; i < server->route_count; i++) {
        const struct http_route *route = &server->routes[i];
        bool serves = route->prefix ? text_starts(request->path, route->path)
                                    : text_equal(request->path, route->path);
        size_t rank = 4 * strlen(route->path) +
                      (text_equal(route->method, request->method) ? 2 : 0) + !route->prefix;
        if (serves && rank > best_rank) {
            best = route;
            best_rank = rank;
        }
    }
    return best;
}

static void refuse_large_body(struct http_request *request)
{
    http_reply_text(request, 413, "The body is larger than the limit of %s at this address.",
                    quantity_size((int64_t)request->route.max_body_bytes).text);
}

static bool within_rate(struct http_server *server, const struct http_request *request)
{
    const struct http_route *route = &request->route;
    char *client = text_format("%s %s %s", request->peer, route->method, route->path);
    bool within =
        throttle_admit(&server->throttle, client, route->requests_per_minute, request->started_ms);
    free(client);
    return within;
}

/* Refuses what the headers alone rule out. */
static void screen(struct http_server *server, struct http_request *request)
{
    const struct http_route *route = find_route(server, request);
    if (!route) {
        http_reply_text(request, 404, "There is no such page.");
        return;
    }
    request->route = *route;
    const char *length = http_header(request, "content-length");
    if (!text_equal(route->method, request->method)) {
        http_add_header(request, "Allow", route->method);
        http_reply_text(request, 405, "This address takes %s requests.", route->method);
    } else if (!within_rate(server, request)) {
        http_add_header(request, "Retry-After", "60");
        http_reply_text(request, 429, "One client may send %d requests a minute; wait a little.",
                        route->requests_per_minute);
    } else if (length && strtoull(length, NULL, 10) > route->max_body_bytes) {
        refuse_large_body(request);
    } else if (route->screen) {
        route->screen(request, route->context);
    }
}

/* The library cannot reply in mid-body, so after a refusal the rest is read and thrown away. */
static enum MHD_Result receive(struct http_server *server, struct http_request *request,
                               const char *bytes, size_t size)
{
    int64_t elapsed_ms = (int64_t)uv_now(server->timer.loop) - request->started_ms;
    if (elapsed_ms > HTTP_UPLOAD_SECONDS * 1000) {
        return MHD_NO;
    }
    if (request->status) {
        request->discarded_bytes += size;
        return request->discarded_bytes <= HTTP_MAX_DISCARDED_BYTES ? MHD_YES : MHD_NO;
    }
    if (request->body.size + size > request->route.max_body_bytes) {
        refuse_large_body(request);
    } else if (server->held_bytes + size > HTTP_MAX_HELD_BYTES) {
        http_add_header(request, "Retry-After", "10");
        http_reply_text(request, 503, "More than %s are being uploaded at once; try again.",
                        quantity_size(HTTP_MAX_HELD_BYTES).text);
    } else {
        buffer_add(&request->body, bytes, size);
        request->held_bytes += size;
        server->held_bytes += size;
    }
    return MHD_YES;
}

static enum MHD_Result send_reply(struct http_request *request)
{
    size_t size = request->reply.size;
    struct MHD_Response *response = MHD_create_response_from_buffer(
        size, buffer_release(&request->reply), MHD_RESPMEM_MUST_FREE);
    if (!response) {
        return MHD_NO;
    }
    DOC_EACH (header, request->reply_headers) {
        MHD_add_response_header(response, doc_text(header, "name"), doc_text(header, "value"));
    }
    enum MHD_Result result =
        MHD_queue_response(request->connection, (unsigned)request->status, response);
    MHD_destroy_response(response);
    return result;
}

/* Called for the headers, for each piece of the body, at its end, and again after a resume. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *size, void **state)
{
    (void)version;
    struct http_server *server = context;
    struct http_request *request = *state;
    if (!request) {
        *state = request = request_new(server, connection, method, path);
        screen(server, request);
        return request->status ? send_reply(request) : MHD_YES;
    }
    if (*size > 0) {
        size_t received = *size;
        *size = 0;
        return receive(server, request, bytes, received);
    }
    if (!request->status && !request->handed_over) {
        request->handed_over = true;
        request->references++;
        request->route.handle(request, request->route.context);
    }
    if (request->status) {
        return send_reply(request);
    }
    suspend(server, request);
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode reason)
{
    (void)connection;
    (void)reason;
    struct http_server *server = context;
    struct http_request *request = *state;
    if (request) {
        server->held_bytes -= request->held_bytes;
        request->server = NULL;
        request->connection = NULL;
        http_request_release(request);
        *state = NULL;
    }
}

struct http_server *http_server_new(struct uv_loop_s *loop, const char *address,
                                    struct error *error)
{
    int port = 0;
    int listener = listener_open(address, &port, error);
    if (listener < 0) {
        return NULL;
    }
    struct http_server *server = memory_new(sizeof *server);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, HTTP_MAX_CONNECTIONS, NULL},
        {MHD_OPTION_PER_IP_CONNECTION_LIMIT, HTTP_MAX_CONNECTIONS_PER_CLIENT, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HTTP_MAX_HEAD_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, HTTP_IDLE_SECONDS, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, server},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request,
                         server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!server->daemon) {
        error_fill(error, ERROR_MACHINE, "cannot start the HTTP server on %s", address);
        close(listener);
        free(server);
        return NULL;
    }
    server->port = port;
    server->descriptor = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    uv_poll_init(loop, &server->poll, server->descriptor);
    uv_timer_init(loop, &server->timer);
    uv_idle_init(loop, &server->idle);
    server->poll.data = server->timer.data = server->idle.data = server;
    server->open_handles = 3;
    uv_poll_start(&server->poll, UV_READABLE, on_readable);
    uv_idle_start(&server->idle, on_idle);
    return server;
}

void http_server_add(struct http_server *server, struct http_route route)
{
    if (route.requests_per_minute == 0) {
        route.requests_per_minute = HTTP_DEFAULT_REQUESTS_PER_MINUTE;
    }
    *MEMORY_APPEND(server->routes, server->route_count, server->route_capacity) = route;
}

int http_server_port(const struct http_server *server)
{
    return server->port;
}

static void on_closed(uv_handle_t *handle)
{
    struct http_server *server = handle->data;
    if (--server->open_handles == 0) {
        free(server);
    }
}

void http_server_free(struct http_server *server)
{
    if (!server) {
        return;
    }
    /* The library refuses to stop while a connection is suspended. */
    while (server->suspended_count > 0) {
        http_server_resume(server->suspended[0]);
    }
    uv_close((uv_handle_t *)&server->poll, on_closed);
    uv_close((uv_handle_t *)&server->timer, on_closed);
    uv_close((uv_handle_t *)&server->idle, on_closed);
    MHD_stop_daemon(server->daemon);
    throttle_clear(&server->throttle);
    free(server->routes);
    free(server->suspended);
}
