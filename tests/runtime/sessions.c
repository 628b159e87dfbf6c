#include <pthread.h>

#include "exercise.h"

enum { LARGE = 1 << 20, THREADS = 3 };

static MPI_Session open_session(void)
{
    MPI_Session session;
    CHECK_EQUAL(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session), MPI_SUCCESS);
    return session;
}

static MPI_Comm comm_of(MPI_Session session, const char *pset, const char *tag)
{
    MPI_Group group;
    MPI_Comm comm;
    CHECK_EQUAL(MPI_Group_from_session_pset(session, pset, &group), MPI_SUCCESS);
    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

static void check_hint(MPI_Info info, const char *key, const char *wanted)
{
    char value[64];
    int found;
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
    CHECK(found && strcmp(value, wanted) == 0);
    MPI_Info_free(&info);
}

static void process_sets(MPI_Session session)
{
    int count, length = 0;
    char name[32];
    MPI_Info info;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    CHECK_EQUAL(count, 2);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, NULL);
    CHECK_EQUAL(length, sizeof "mpi://WORLD");
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 1, &(int){8}, name);
    CHECK(strcmp(name, "mpi://S") == 0);
    MPI_Session_get_pset_info(session, "mpi://WORLD", &info);
    snprintf(name, sizeof name, "%d", size);
    check_hint(info, "mpi_size", name);
    MPI_Session_get_pset_info(session, "mpi://self", &info);
    check_hint(info, "mpi_size", "1");
    CHECK_ERROR(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 2, &length, name), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Group_from_session_pset(session, "mpi://MOON", &(MPI_Group){0}), MPI_ERR_ARG);
}

static int handled;

static void note_error(MPI_Session *session, int *code, ...)
{
    (void)session;
    handled = class_of(*code);
}

static void hints_and_errors(void)
{
    MPI_Errhandler noting, got;
    MPI_Session session;
    MPI_Info info;
    MPI_Session_create_errhandler(note_error, &noting);
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "many");
    CHECK_ERROR(MPI_Session_init(info, noting, &session), MPI_ERR_INFO_VALUE);
    CHECK(handled == MPI_ERR_INFO_VALUE && session == MPI_SESSION_NULL);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_FUNNELED");
    MPI_Session_init(info, MPI_ERRORS_RETURN, &session);
    MPI_Info_free(&info);
    MPI_Session_get_info(session, &info);
    check_hint(info, "thread_level", "MPI_THREAD_FUNNELED");
    MPI_Session_set_errhandler(session, noting);
    MPI_Session_get_errhandler(session, &got);
    CHECK(got == noting && MPI_Session_fromint(MPI_Session_toint(session)) == session);
    MPI_Session_call_errhandler(session, MPI_ERR_OTHER);
    CHECK_EQUAL(handled, MPI_ERR_OTHER);
    MPI_Errhandler_free(&got);
    MPI_Errhandler_free(&noting);

    MPI_Comm comm;
    static char long_tag[MPI_MAX_STRINGTAG_LEN + 1];
    memset(long_tag, 'x', MPI_MAX_STRINGTAG_LEN);
    CHECK_ERROR(MPI_Comm_create_from_group(MPI_GROUP_EMPTY, long_tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm),
                MPI_ERR_ARG);
    MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "none", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    CHECK(comm == MPI_COMM_NULL);
    MPI_Session_finalize(&session);
    CHECK(session == MPI_SESSION_NULL);
}

static void two_groups(MPI_Session session)
{
    MPI_Group world, sides[2];
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_incl(world, 1, (int[]){0}, &sides[0]);
    MPI_Group_difference(world, sides[0], &sides[1]);
    int side = rank > 0, leaders[] = {0, size - 2};
    MPI_Intercomm_create_from_groups(sides[side], leaders[side], sides[!side], leaders[!side], "sides", MPI_INFO_NULL,
                                     MPI_ERRORS_RETURN, &comm);
    exercise_inter(comm, side ? 1 : size - 1);
    CHECK_ERROR(MPI_Send(NULL, 0, MPI_INT, size, 0, comm), MPI_ERR_RANK);
    MPI_Comm_disconnect(&comm);
    MPI_Group_free(&sides[0]);
    MPI_Group_free(&sides[1]);
    MPI_Group_free(&world);
}

/* The session's buffer serves the communicators that derive from it, however indirectly. */
static void buffers(MPI_Session session, MPI_Comm parent)
{
    MPI_Comm comm;
    MPI_Group group;
    MPI_Comm_group(parent, &group);
    MPI_Comm_create_from_group(group, "buffers", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Group_free(&group);
    char *room = zeroed(LARGE + MPI_BSEND_OVERHEAD), *data = zeroed(LARGE), *detached;
    CHECK_ERROR(MPI_Bsend(data, LARGE, MPI_CHAR, rank, 0, comm), MPI_ERR_BUFFER);
    MPI_Session_attach_buffer(session, room, LARGE + MPI_BSEND_OVERHEAD);
    data[LARGE - 1] = (char)rank;
    CHECK_EQUAL(MPI_Bsend(data, LARGE, MPI_CHAR, (rank + 1) % size, 0, comm), MPI_SUCCESS);
    MPI_Request flush;
    MPI_Session_iflush_buffer(session, &flush);
    MPI_Recv(data, LARGE, MPI_CHAR, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    CHECK_EQUAL(data[LARGE - 1], (rank + size - 1) % size);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    MPI_Session_flush_buffer(session);
    int bytes;
    MPI_Session_detach_buffer(session, &detached, &bytes);
    CHECK(detached == room && bytes == LARGE + MPI_BSEND_OVERHEAD);
    MPI_Count wide;
    MPI_Session_attach_buffer_c(session, MPI_BUFFER_AUTOMATIC, 0);
    MPI_Session_detach_buffer_c(session, &detached, &wide);
    CHECK(detached == MPI_BUFFER_AUTOMATIC);
    MPI_Comm_free(&comm);
    free(data);
    free(room);
}

/* Rank 0 frees its requests and ends its session at once; the data must arrive all the same. */
static void finalize_completes_freed_sends(void)
{
    MPI_Session session = open_session();
    MPI_Comm comm = comm_of(session, "mpi://WORLD", "freed");
    char *data = zeroed(LARGE);
    data[LARGE - 1] = rank ? 0 : 42;
    for (int peer = 1; rank == 0 && peer < size; peer++) {
        MPI_Request request;
        MPI_Isend(data, LARGE, MPI_CHAR, peer, 0, comm, &request);
        MPI_Request_free(&request);
    }
    if (rank)
        MPI_Recv(data, LARGE, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
    CHECK_EQUAL(data[LARGE - 1], 42);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    data[LARGE - 1] = 0;
    free(data);
}

static void *library(void *tag)
{
    MPI_Session session = open_session();
    MPI_Comm comm = comm_of(session, "mpi://WORLD", tag);
    exercise_messages(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    return NULL;
}

static void sessions_in_threads(void)
{
    static char tags[THREADS][8] = {"one", "two", "three"};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, library, tags[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

int main(void)
{
    MPI_Session session = open_session();
    MPI_Comm comm = comm_of(session, "mpi://WORLD", "first");
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int flag;
    MPI_Initialized(&flag);
    CHECK(!flag);
    process_sets(session);
    exercise_intra(comm);
    buffers(session, comm);
    if (size > 1)
        two_groups(session);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);

    hints_and_errors();
    for (int round = 0; round < 10; round++)
        finalize_completes_freed_sends();
    sessions_in_threads();

    /* A session outlives MPI_Finalize, and another starts after both. */
    start(MPI_THREAD_SINGLE);
    session = open_session();
    comm = comm_of(session, "mpi://WORLD", "beside");
    MPI_Comm_compare(comm, WORLD, &flag);
    CHECK_EQUAL(flag, MPI_CONGRUENT);
    MPI_Finalize();
    exercise_intra(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    library("after");
    return 0;
}
