#include "bootstrap/launcher.h"

#include <errno.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"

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

static socklen_t address_of(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, WEFT_SOCKET_PREFIX "%s", name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

static bool is_own_user(int connection)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

int weft_launcher_listen(int job, char **name)
{
    /* Process ids repeat across the containers that share a network namespace. */
    uint32_t salt;
    if (getrandom(&salt, sizeof salt, 0) < 0)
        return -1;
    *name = weft_format("%d-%08x", job, salt);
    struct sockaddr_un address;
    socklen_t length = address_of(*name, &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, length) || listen(listener, SOMAXCONN))
        return -1;
    return listener;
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

int weft_launcher_call(const char *name, weft_node_memory *node)
{
    struct sockaddr_un address;
    socklen_t length = address_of(name, &address);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), file = -1;
    const char *cause = "it belongs to another user, or no descriptor is free";
    if (connection < 0 || TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, length)))
        cause = strerror(errno);
    else if (is_own_user(connection))
        file = receive_file(connection);
    if (connection >= 0)
        close(connection);
    if (file < 0)
        return WEFT_FAIL(WEFT_ERR_OTHER, "cannot reach the launcher of job %s: %s", name, cause);
    return weft_node_open(node, file);
}
