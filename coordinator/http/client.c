#include "coordinator/http/client.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "common/version.h"

enum {
    MAX_REDIRECTS = 5
};

struct exchange {
    CURL *handle;
    struct curl_slist *headers;
    struct buffer answer;
    http_answered *answered;
    void *context;
    struct exchange *next;
    char failure[CURL_ERROR_SIZE];
};

struct http_client {
    CURLM *multi;
    uv_timer_t timer;
    struct exchange *exchanges;
};

struct watch {
    uv_poll_t poll;
    curl_socket_t socket;
    struct http_client *client;
};

static void exchange_free(struct http_client *client, struct exchange *exchange)
{
    struct exchange **link = &client->exchanges;
    while (*link != exchange) {
        link = &(*link)->next;
    }
    *link = exchange->next;
    curl_multi_remove_handle(client->multi, exchange->handle);
    curl_easy_cleanup(exchange->handle);
    curl_slist_free_all(exchange->headers);
    buffer_clear(&exchange->answer);
    free(exchange);
}

static struct doc *answer_headers(CURL *handle)
{
    struct doc *headers = doc_new_map();
    struct curl_header *header = NULL;
    while ((header = curl_easy_nextheader(handle, CURLH_HEADER, -1, header))) {
        char *name = text_lower_case(header->name);
        doc_set_text(headers, name, header->value);
        free(name);
    }
    return headers;
}

static void finish(struct http_client *client, CURL *handle, CURLcode code)
{
    struct exchange *exchange = NULL;
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_PRIVATE, &exchange);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    if (code == CURLE_WRITE_ERROR) {
        snprintf(exchange->failure, sizeof exchange->failure,
                 "the answer is larger than the limit of %s",
                 quantity_size(HTTP_MAX_ANSWER_BYTES).text);
    }
    struct doc *headers = answer_headers(handle);
    struct http_answer answer = {
        .status = code == CURLE_OK ? (int)status : 0,
        .failure = *exchange->failure ? exchange->failure : curl_easy_strerror(code),
        .headers = headers,
        .body = &exchange->answer,
    };
    exchange->answered(&answer, exchange->context);
    doc_free(headers);
    exchange_free(client, exchange);
}

static void act(struct http_client *client, curl_socket_t socket, int events)
{
    int count = 0;
    curl_multi_socket_action(client->multi, socket, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        if (message->msg == CURLMSG_DONE) {
            finish(client, message->easy_handle, message->data.result);
        }
    }
}

static void on_socket_ready(uv_poll_t *handle, int status, int events)
{
    struct watch *watch = handle->data;
    int ready = (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);
    act(watch->client, watch->socket, status < 0 ? CURL_CSELECT_ERR : ready);
}

static void on_timeout(uv_timer_t *handle)
{
    act(handle->data, CURL_SOCKET_TIMEOUT, 0);
}

static void free_owner(uv_handle_t *handle)
{
    free(handle->data);
}

static int watch_socket(CURL *handle, curl_socket_t socket, int wanted, void *context, void *state)
{
    (void)handle;
    struct http_client *client = context;
    struct watch *watch = state;
    if (wanted == CURL_POLL_REMOVE) {
        if (watch) {
            uv_close((uv_handle_t *)&watch->poll, free_owner);
        }
        return 0;
    }
    if (!watch) {
        watch = memory_new(sizeof *watch);
        if (uv_poll_init_socket(client->timer.loop, &watch->poll, socket) != 0) {
            free(watch);
            return 0; /* The call runs into its timeout. */
        }
        watch->socket = socket;
        watch->client = client;
        watch->poll.data = watch;
        curl_multi_assign(client->multi, socket, watch);
    }
    int events =
        (wanted & CURL_POLL_IN ? UV_READABLE : 0) | (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0);
    uv_poll_start(&watch->poll, events, on_socket_ready);
    return 0;
}

static int set_timer(CURLM *multi, long timeout_ms, void *context)
{
    (void)multi;
    struct http_client *client = context;
    if (timeout_ms < 0) {
        uv_timer_stop(&client->timer);
    } else {
        /* The loop's clock lags curl's. A timer that fires early by curl's is not set again. */
        uv_update_time(client->timer.loop);
        uv_timer_start(&client->timer, on_timeout, (uint64_t)timeout_ms + 1, 0);
    }
    return 0;
}

static size_t receive(char *bytes, size_t item_size, size_t count, void *context)
{
    struct exchange *exchange = context;
    size_t size = item_size * count;
    if (exchange->answer.size + size > HTTP_MAX_ANSWER_BYTES) {
        return 0;
    }
    buffer_add(&exchange->answer, bytes, size);
    return size;
}

struct http_client *http_client_new(struct uv_loop_s *loop)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    struct http_client *client = memory_new(sizeof *client);
    uv_timer_init(loop, &client->timer);
    client->timer.data = client;
    client->multi = curl_multi_init();
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
    return client;
}

static struct curl_slist *header_lines(const struct doc *headers)
{
    struct curl_slist *lines = curl_slist_append(NULL, "Expect:");
    DOC_EACH_MEMBER (header, headers) {
        const char *value = doc_as_text(header.value);
        if (value && !strpbrk(value, "\r\n")) {
            char *line = text_format("%s: %s", header.key, value);
            lines = curl_slist_append(lines, line);
            free(line);
        }
    }
    return lines;
}

static void set_policy(CURL *handle)
{
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    /* Or a call that times out on a name holds the loop until the name server has answered. */
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(handle, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(handle, CURLOPT_POSTREDIR, (long)CURL_REDIR_POST_ALL);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "culprit/" CULPRIT_VERSION);
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
    /* When a reused connection dies, curl silently sends the request again, even a POST. */
    curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, 1L);
}

void http_client_send(struct http_client *client, struct http_call call, http_answered *answered,
                      void *context)
{
    struct exchange *exchange = memory_new(sizeof *exchange);
    CURL *handle = exchange->handle = curl_easy_init();
    exchange->headers = header_lines(call.headers);
    exchange->answered = answered;
    exchange->context = context;
    exchange->next = client->exchanges;
    client->exchanges = exchange;

    set_policy(handle);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, exchange);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, exchange->failure);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(handle, CURLOPT_URL, call.url);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, call.method);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, exchange->headers);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)call.timeout_ms);
    if (call.body) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE, (long)call.body->size);
        curl_easy_setopt(handle, CURLOPT_COPYPOSTFIELDS, buffer_text(call.body));
    }
    curl_multi_add_handle(client->multi, handle);
}

void http_client_free(struct http_client *client)
{
    if (!client) {
        return;
    }
    while (client->exchanges) {
        exchange_free(client, client->exchanges);
    }
    curl_multi_cleanup(client->multi);
    curl_global_cleanup();
    uv_close((uv_handle_t *)&client->timer, free_owner);
}
