#include "bootstrap/launcher.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"

#define SOCKET_PREFIX "weft-job-"

/* A message of one byte that carries one descriptor. */
typedef struct {
    char byte;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
} parcel;

static void parcel_init(parcel *p)
{
    *p = (parcel){.data = {&p->byte, 1}};
    p->header = (struct msghdr){
        .msg_iov = &p->data, .msg_iovlen = 1, .msg_control = p->control, .msg_controllen = sizeof p->control};
}

weft_job_name weft_job_name_of(uint64_t id)
{
    weft_job_name name;
    snprintf(name.text, sizeof name.text, "%d-%08x", weft_job_number(id), (uint32_t)id);
    return name;
}

const char *weft_job_name_parse(const char *text, uint64_t *id)
{
    char *end;
    *id = strtoull(text, &end, 10) << 32;
    *id |= *end == '-' ? strtoull(end + 1, &end, 16) : 0;
    weft_job_name name = weft_job_name_of(*id);
    return strncmp(text, name.text, strlen(name.text)) == 0 ? end : NULL;
}

static socklen_t address_of(uint64_t id, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, SOCKET_PREFIX "%s", weft_job_name_of(id).text);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

static bool is_own_user(int connection)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

int weft_launcher_listen(uint64_t id)
{
    struct sockaddr_un address;
    socklen_t length = address_of(id, &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || (bind(listener, (struct sockaddr *)&address, length) == 0 && listen(listener, SOMAXCONN) == 0))
        return listener;
    close(listener);
    return -1;
}

bool weft_launcher_answer(int listener, const weft_node_memory *node)
{
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0)
        return false;
    if (is_own_user(connection)) {
        parcel p;
        parcel_init(&p);
        struct cmsghdr *rights = CMSG_FIRSTHDR(&p.header);
        *rights =
            (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &node->file, sizeof(int));
        sendmsg(connection, &p.header, MSG_NOSIGNAL);
    }
    close(connection);
    return true;
}

static int receive_file(int connection)
{
    parcel p;
    parcel_init(&p);
    if (TEMP_FAILURE_RETRY(recvmsg(connection, &p.header, MSG_CMSG_CLOEXEC)) <= 0 || !CMSG_FIRSTHDR(&p.header))
        return -1;
    int file;
    memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(&p.header)), sizeof file);
    return file;
}

/* Returns a connection, or -1 with errno. */
static int dial(uint64_t id, int flags)
{
    struct sockaddr_un address;
    socklen_t length = address_of(id, &address);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (connection < 0 || TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, length)) == 0)
        return connection;
    close(connection);
    return -1;
}

int weft_launcher_call(uint64_t id, weft_node_memory *node)
{
    int connection = dial(id, 0);
    const char *cause = connection >= 0         ? "it belongs to another user, or no descriptor is free"
                        : errno == ECONNREFUSED ? "it has ended, or runs on another machine"
                                                : strerror(errno);
    int file = connection >= 0 && is_own_user(connection) ? receive_file(connection) : -1;
    if (connection >= 0)
        close(connection);
    if (file < 0)
        return WEFT_FAIL(WEFT_ERR_OTHER, "cannot reach the launcher of job %s: %s", weft_job_name_of(id).text, cause);
    return weft_node_open(node, file);
}

bool weft_launcher_ring(uint64_t id)
{
    int connection = dial(id, SOCK_NONBLOCK);
    if (connection < 0)
        return errno != ECONNREFUSED;
    close(connection);
    return true;
}

weft_job_ids weft_launcher_list(void)
{
    weft_job_ids ids = {0};
    FILE *sockets = fopen("/proc/net/unix", "re");
    char *line = NULL;
    for (size_t room = 0; sockets && getline(&line, &room, sockets) > 0;) {
        const char *name = strstr(line, "@" SOCKET_PREFIX);
        uint64_t id;
        if (name && strstr(line, " 00010000 ") /* the flag of a listener */ &&
            weft_job_name_parse(name + strlen("@" SOCKET_PREFIX), &id))
            WEFT_PUSH(&ids, id);
    }
    free(line);
    if (sockets)
        fclose(sockets);
    return ids;
}
