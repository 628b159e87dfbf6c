/* The _c forms of point-to-point and one-sided calls, and the buffers of buffered sends. Data go round a ring. */
#include "check.h"

static int next, previous, out[3], in[4];
static MPI_Request requests[2];

static void prepare(void)
{
    for (int i = 0; i < 3; i++)
        out[i] = 10 * rank + i;
    memset(in, -1, sizeof in);
}

static void expect(void)
{
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(in[0] == 10 * previous && in[2] == 10 * previous + 2 && in[3] == -1);
    prepare();
}

static void post_receive(void)
{
    MPI_Irecv_c(in, 4, MPI_INT, previous, 0, WORLD, &requests[0]);
    MPI_Barrier(WORLD);
}

static void send_modes(void)
{
    __typeof__(MPI_Send_c) *blocking[] = {MPI_Send_c, MPI_Bsend_c, MPI_Ssend_c, MPI_Rsend_c};
    __typeof__(MPI_Isend_c) *immediate[] = {MPI_Isend_c, MPI_Ibsend_c, MPI_Issend_c, MPI_Irsend_c};
    __typeof__(MPI_Isend_c) *persistent[] = {MPI_Send_init_c, MPI_Bsend_init_c, MPI_Ssend_init_c, MPI_Rsend_init_c};
    for (int mode = 0; mode < 4; mode++) {
        post_receive();
        blocking[mode](out, 3, MPI_INT, next, 0, WORLD);
        expect();
        post_receive();
        immediate[mode](out, 3, MPI_INT, next, 0, WORLD, &requests[1]);
        expect();
        MPI_Recv_init_c(in, 4, MPI_INT, previous, 0, WORLD, &requests[0]);
        persistent[mode](out, 3, MPI_INT, next, 0, WORLD, &requests[1]);
        MPI_Start(&requests[0]);
        MPI_Barrier(WORLD);
        MPI_Start(&requests[1]);
        expect();
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
}

static void exchanges(void)
{
    MPI_Sendrecv_c(out, 3, MPI_INT, next, 0, in, 4, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    expect();
    MPI_Isendrecv_c(out, 3, MPI_INT, next, 0, in, 4, MPI_INT, previous, 0, WORLD, &requests[0]);
    expect();
    memcpy(in, out, sizeof out);
    MPI_Sendrecv_replace_c(in, 3, MPI_INT, next, 0, previous, 0, WORLD, MPI_STATUS_IGNORE);
    expect();
    memcpy(in, out, sizeof out);
    MPI_Isendrecv_replace_c(in, 3, MPI_INT, next, 0, previous, 0, WORLD, &requests[0]);
    expect();
    for (int blocking = 0; blocking < 2; blocking++) {
        MPI_Message message;
        MPI_Isend(out, 3, MPI_INT, next, 0, WORLD, &requests[1]);
        MPI_Mprobe(previous, 0, WORLD, &message, MPI_STATUS_IGNORE);
        if (blocking)
            MPI_Mrecv_c(in, 4, MPI_INT, &message, MPI_STATUS_IGNORE);
        else
            MPI_Imrecv_c(in, 4, MPI_INT, &message, &requests[0]);
        expect();
    }
    MPI_Status status;
    MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, next, 5, NULL, 0, MPI_DATATYPE_NULL, previous, 5, WORLD, &status);
    CHECK_EQUAL(status.MPI_SOURCE, previous);
}

/* The buffer holds one message, so a second fits only if flushing has emptied it. */
static void flush_between_sends(int (*flush)(MPI_Comm), int (*start_flush)(MPI_Comm, MPI_Request *))
{
    for (int i = 0; i < 3; i++) {
        post_receive();
        MPI_Bsend(out, 3, MPI_INT, next, 0, WORLD);
        CHECK_ERROR(i == 1 ? start_flush(WORLD, &requests[1]) : flush(WORLD), MPI_SUCCESS);
        expect();
    }
}

static int flush_process(MPI_Comm comm) { return (void)comm, MPI_Buffer_flush(); }
static int start_flush_process(MPI_Comm comm, MPI_Request *request) { return (void)comm, MPI_Buffer_iflush(request); }

static void buffers(void)
{
    static char large[8 * MPI_BSEND_OVERHEAD], small[sizeof out + MPI_BSEND_OVERHEAD];
    void *address;
    MPI_Count bytes;
    int narrow_bytes;
    MPI_Buffer_attach_c(large, sizeof large);
    send_modes();
    MPI_Buffer_detach_c(&address, &bytes);
    CHECK(address == large && bytes == sizeof large);
    MPI_Buffer_attach(small, sizeof small);
    flush_between_sends(flush_process, start_flush_process);
    MPI_Buffer_detach(&address, &narrow_bytes);
    MPI_Comm_attach_buffer(WORLD, small, sizeof small);
    flush_between_sends(MPI_Comm_flush_buffer, MPI_Comm_iflush_buffer);
    MPI_Comm_detach_buffer_c(WORLD, &address, &bytes);
    CHECK(address == small && bytes == sizeof small);
    MPI_Comm_attach_buffer_c(WORLD, large, sizeof large);
    MPI_Comm_detach_buffer(WORLD, &address, &narrow_bytes);
    CHECK(address == large && narrow_bytes == sizeof large);
}

static void expect_multiple(MPI_Win win, int times)
{
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Win_flush(next, win);
    CHECK(in[0] == times * out[0] && in[2] == times * out[2] && in[3] == -1);
}

static void access_window(MPI_Win win)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
    MPI_Put_c(out, 3, MPI_INT, next, 1, 3, MPI_INT, win);
    MPI_Win_flush(next, win);
    MPI_Accumulate_c(out, 3, MPI_INT, next, 1, 3, MPI_INT, MPI_SUM, win);
    MPI_Get_accumulate_c(out, 3, MPI_INT, in, 3, MPI_INT, next, 1, 3, MPI_INT, MPI_SUM, win);
    MPI_Win_flush(next, win);
    expect_multiple(win, 2);
    MPI_Raccumulate_c(out, 3, MPI_INT, next, 1, 3, MPI_INT, MPI_SUM, win, &requests[0]);
    MPI_Rget_accumulate_c(out, 3, MPI_INT, in, 3, MPI_INT, next, 1, 3, MPI_INT, MPI_SUM, win, &requests[1]);
    expect_multiple(win, 4);
    MPI_Rget_c(in, 3, MPI_INT, next, 1, 3, MPI_INT, win, &requests[0]);
    expect_multiple(win, 5);
    MPI_Rput_c(out, 3, MPI_INT, next, 1, 3, MPI_INT, win, &requests[0]);
    expect_multiple(win, 5);
    MPI_Get_c(in, 3, MPI_INT, next, 1, 3, MPI_INT, win);
    MPI_Win_flush(next, win);
    expect_multiple(win, 1);
    MPI_Win_unlock(next, win);
    MPI_Win_free(&win);
}

static void windows(void)
{
    int memory[4], *base, *theirs;
    MPI_Win win;
    MPI_Win_create_c(memory, sizeof memory, sizeof(int), MPI_INFO_NULL, WORLD, &win);
    access_window(win);
    CHECK_EQUAL(memory[3], 10 * previous + 2);
    MPI_Win_allocate_c(sizeof memory, sizeof(int), MPI_INFO_NULL, WORLD, &base, &win);
    access_window(win);
    MPI_Win_allocate_shared_c(sizeof memory, sizeof(int), MPI_INFO_NULL, WORLD, &base, &win);
    MPI_Aint bytes, unit;
    MPI_Win_shared_query_c(win, next, &bytes, &unit, &theirs);
    CHECK(bytes == sizeof memory && unit == sizeof(int) && theirs - base == 4 * (next - rank));
    access_window(win);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    requests[0] = requests[1] = MPI_REQUEST_NULL;
    prepare();
    buffers();
    exchanges();
    windows();
    MPI_Finalize();
}
