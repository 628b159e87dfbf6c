/* Questions about MPI's state, info objects, and error handlers and codes. */
#include <pthread.h>
#include <unistd.h>

#include "check.h"

static void check_phase(int initialized, int finalized)
{
    int flag;
    MPI_Initialized(&flag);
    CHECK_EQUAL(flag, initialized);
    MPI_Finalized(&flag);
    CHECK_EQUAL(flag, finalized);
}

static void versions_and_names(void)
{
    static char text[MPI_MAX_LIBRARY_VERSION_STRING], host[MPI_MAX_PROCESSOR_NAME];
    int major, minor, length;
    MPI_Get_version(&major, &minor);
    CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
    MPI_Abi_get_version(&major, &minor);
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
    MPI_Get_library_version(text, &length);
    CHECK(strncmp(text, "Weft ", 5) == 0 && length == (int)strlen(text));
    gethostname(host, sizeof host - 1);
    MPI_Get_processor_name(text, &length);
    CHECK(strcmp(text, host) == 0 && length == (int)strlen(host));
    CHECK(MPI_Wtick() > 0);
    CHECK_EQUAL(MPI_Pcontrol(1), MPI_SUCCESS);
}

static void *ask_if_main(void *flag)
{
    MPI_Is_thread_main(flag);
    return NULL;
}

static void threads(void)
{
    int level, flag;
    MPI_Query_thread(&level);
    CHECK_EQUAL(level, MPI_THREAD_SERIALIZED);
    ask_if_main(&flag);
    CHECK(flag);
    pthread_t other;
    CHECK_EQUAL(pthread_create(&other, NULL, ask_if_main, &flag), 0);
    pthread_join(other, NULL);
    CHECK(!flag);
}

static int maxprocs_in(MPI_Info info)
{
    char value[16] = "";
    MPI_Info_get(info, "maxprocs", sizeof value - 1, value, &(int){0});
    return (int)strtol(value, NULL, 10);
}

static void infos(void)
{
    MPI_Info info, copy;
    char key[MPI_MAX_INFO_KEY], value[4];
    int number, found;
    MPI_Info_create(&info);
    MPI_Info_set(info, "first", "1");
    MPI_Info_set(info, "second", "2");
    MPI_Info_set(info, "first", "replaced");
    MPI_Info_dup(info, &copy);
    MPI_Info_delete(info, "first");
    CHECK_ERROR(MPI_Info_delete(info, "first"), MPI_ERR_INFO_NOKEY);
    CHECK_ERROR(MPI_Info_set(info, "", "x"), MPI_ERR_INFO_KEY);
    MPI_Info_get_nthkey(info, 0, key);
    CHECK(strcmp(key, "second") == 0);
    CHECK_ERROR(MPI_Info_get_nthkey(info, 1, key), MPI_ERR_ARG);
    MPI_Info_get_nkeys(copy, &number);
    CHECK_EQUAL(number, 2);
    MPI_Info_get_valuelen(copy, "first", &number, &found);
    CHECK(found && number == 8);
    MPI_Info_get(copy, "first", 3, value, &found);
    CHECK(found && strcmp(value, "rep") == 0);
    MPI_Info_free(&copy);
    MPI_Info_free(&info);
}

static void user_codes(void)
{
    int class, code, *last, found;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Add_error_string(code, "out of cheese");
    MPI_Error_string(code, text, &(int){0});
    CHECK(strcmp(text, "out of cheese") == 0 && class_of(code) == class);
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &found);
    CHECK(found && *last == class);
    CHECK_ERROR(MPI_Remove_error_class(class), MPI_ERR_ARG);
    CHECK_EQUAL(MPI_Remove_error_string(code), MPI_SUCCESS);
    CHECK_EQUAL(MPI_Remove_error_code(code), MPI_SUCCESS);
    CHECK_EQUAL(MPI_Remove_error_class(class), MPI_SUCCESS);
    CHECK_ERROR(MPI_Error_class(code, &class), MPI_ERR_ARG);
}

static const void *raised_on;

static void on_comm(MPI_Comm *comm, int *code, ...)
{
    raised_on = *comm;
    *code = MPI_ERR_UNKNOWN;
}

static void on_win(MPI_Win *win, int *code, ...) { raised_on = *code == MPI_ERR_BASE ? *win : NULL; }

static void handlers(void)
{
    MPI_Errhandler for_comms, for_wins, got;
    MPI_Comm parent, child;
    MPI_Win win;
    MPI_Comm_create_errhandler(on_comm, &for_comms);
    MPI_Win_create_errhandler(on_win, &for_wins);
    CHECK_ERROR(MPI_Comm_set_errhandler(WORLD, for_wins), MPI_ERR_ERRHANDLER);
    MPI_Comm_dup(WORLD, &parent);
    MPI_Comm_set_errhandler(parent, for_comms);
    MPI_Comm_dup(parent, &child);
    MPI_Comm_get_errhandler(child, &got);
    CHECK(got == for_comms);
    MPI_Errhandler_free(&got);
    MPI_Errhandler_free(&for_comms);
    CHECK_EQUAL(MPI_Send(NULL, 0, MPI_INT, size, 0, child), MPI_ERR_UNKNOWN); /* as the handler left it */
    CHECK(raised_on == child);
    MPI_Comm_call_errhandler(parent, MPI_ERR_OTHER);
    CHECK(raised_on == parent);

    MPI_Win_create_dynamic(MPI_INFO_NULL, parent, &win);
    MPI_Win_get_errhandler(win, &got);
    CHECK(got == MPI_ERRORS_ARE_FATAL);
    MPI_Win_set_errhandler(win, for_wins);
    MPI_Errhandler_free(&for_wins);
    MPI_Win_call_errhandler(win, MPI_ERR_BASE);
    CHECK(raised_on == win);
    MPI_Win_free(&win);
    MPI_Comm_free(&child);
    MPI_Comm_free(&parent);
}

int main(int argc, char **argv)
{
    MPI_Info early;
    MPI_Info_create_env(argc, argv, &early);
    check_phase(0, 0);
    versions_and_names();
    start(MPI_THREAD_SERIALIZED);
    check_phase(1, 0);
    CHECK(maxprocs_in(early) == size && maxprocs_in(MPI_INFO_ENV) == size);
    MPI_Info_free(&early);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
    threads();
    infos();
    user_codes();
    handlers();
    MPI_Finalize();
    check_phase(1, 1);
    return 0;
}
