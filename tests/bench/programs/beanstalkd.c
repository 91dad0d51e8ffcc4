/* beanstalkd work|commands|functions|queue N
 * A worker takes from the tube "task" and puts in the tube "answer". Requests are pipelined. */
#include "tests/bench/programs/bench.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>

#define PORT 11300

static FILE *replies, *requests;

/* Gives the number after the word. */
static long reply_expect(const char *word)
{
    char line[128];

    fflush(requests);
    REQUIRE(fgets(line, sizeof line, replies) && strncmp(line, word, strlen(word)) == 0);
    return strtol(line + strlen(word), NULL, 10);
}

static void server_connect(const char *puts_in, const char *takes_from)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(PORT), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;

    REQUIRE(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
    replies = fdopen(fd, "r");
    requests = fdopen(fd, "w");
    fprintf(requests, "use %s\r\nwatch %s\r\n", puts_in, takes_from);
    reply_expect("USING");
    reply_expect("WATCHING");
}

static void job_put(const char *body)
{
    fprintf(requests, "put 0 0 600 %zu\r\n%s\r\n", strlen(body), body);
}

static long job_receive(char body[TASK_SIZE])
{
    long id = reply_expect("RESERVED");

    REQUIRE(fgets(body, TASK_SIZE, replies) != NULL);
    body[strcspn(body, "\r")] = '\0';
    return id;
}

static void work(void)
{
    fputs("reserve\r\n", requests);
    for (char task[TASK_SIZE];;) {
        long id = job_receive(task);

        task_perform(task);
        job_put(task);
        fprintf(requests, "delete %ld\r\nreserve\r\n", id);
        reply_expect("INSERTED");
        reply_expect("DELETED");
    }
}

static void window_submit(const char *action, long first, long size)
{
    char task[TASK_SIZE];

    for (long i = 0; i < size; i++) {
        task_format(task, action, first + i);
        job_put(task);
    }
    for (long i = 0; i < size; i++)
        reply_expect("INSERTED");
}

static void window_collect(long size)
{
    char answer[TASK_SIZE];
    long ids[WINDOW];

    for (long i = 0; i < size; i++)
        fputs("reserve\r\n", requests);
    for (long i = 0; i < size; i++)
        ids[i] = job_receive(answer);
    for (long i = 0; i < size; i++)
        fprintf(requests, "delete %ld\r\n", ids[i]);
    for (long i = 0; i < size; i++)
        reply_expect("DELETED");
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    if (strcmp(argv[1], "work") == 0) {
        server_connect("answer", "task");
        work();
    }
    server_connect("task", "answer");

    long count = strtol(argv[2], NULL, 10);
    double began = seconds_now();

    for (long first = 0; first < count; first += WINDOW)
        window_submit(argv[1], first, count - first < WINDOW ? count - first : WINDOW);
    for (long left = count; left > 0 && strcmp(argv[1], "queue") != 0; left -= WINDOW)
        window_collect(left < WINDOW ? left : WINDOW);
    printf("%.9f\n", seconds_now() - began);
    return 0;
}
