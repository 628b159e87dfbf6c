/* The program spawns itself. A child's arguments are its role and the number of its parents. */
#include <unistd.h>

#include "exercise.h"

static char *program;

static void share_a_window(MPI_Comm inter)
{
    MPI_Comm all;
    MPI_Win win;
    int own, count, *cell;
    MPI_Intercomm_merge(inter, 0, &all);
    MPI_Comm_rank(all, &own);
    MPI_Comm_size(all, &count);
    MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, all, &cell, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&own, 1, MPI_INT, (own + 1) % count, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK_EQUAL(*cell, (own + count - 1) % count);
    MPI_Win_free(&win);
    MPI_Comm_free(&all);
}

static void spawn_one_program(MPI_Comm comm, char *role, int count)
{
    int parents, own, codes[3] = {-1, -1, -1};
    char text[16];
    MPI_Comm children;
    MPI_Comm_size(comm, &parents);
    MPI_Comm_rank(comm, &own);
    snprintf(text, sizeof text, "%d", parents);
    int is_root = own == parents - 1; /* the others' arguments must not be read */
    MPI_Comm_spawn(is_root ? program : NULL, (char *[]){role, text, NULL}, is_root ? count : -1, MPI_INFO_NULL,
                   parents - 1, comm, &children, codes);
    for (int i = 0; i < LENGTH(codes); i++)
        CHECK_EQUAL(codes[i], i < count ? MPI_SUCCESS : -1);
    exercise_inter(children, count);
    share_a_window(children);
    MPI_Comm_disconnect(&children);
}

static void check_surroundings(char **argv)
{
    int *number, found;
    char *folder = getcwd(NULL, 0);
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &number, &found);
    CHECK(found && size == 3 && *number == (rank > 0));
    CHECK_EQUAL(strcmp(folder, "/") == 0, rank > 0);
    CHECK(rank > 0 ? !argv[3] : !*argv[3] && strcmp(argv[4], "two words") == 0);
    CHECK(getenv("SET_BY_PARENT") && getchar() == EOF);
    free(folder);
}

static void be_child(MPI_Comm parents, char **argv)
{
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm_get_name(parents, name, &(int){0});
    CHECK(strcmp(name, "MPI_COMM_PARENT") == 0);
    exercise_inter(parents, (int)strtol(argv[2], NULL, 10));
    exercise_messages(WORLD);
    if (strcmp(argv[1], "several") == 0)
        check_surroundings(argv);
    else
        share_a_window(parents);
    if (strcmp(argv[1], "middle") == 0)
        spawn_one_program(WORLD, "last", 1);
    MPI_Comm_disconnect(&parents);
    MPI_Comm_get_parent(&parents);
    CHECK(parents == MPI_COMM_NULL);
}

static void spawn_several_programs(void)
{
    char text[16], *folder = strdup(program), *base = strrchr(folder, '/');
    *base++ = '\0';
    snprintf(text, sizeof text, "%d", size);
    MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
    MPI_Info_create(&infos[1]);
    MPI_Info_set(infos[1], "wdir", "/");
    MPI_Info_set(infos[1], "path", folder);
    MPI_Info_set(infos[1], "host", "localhost");
    char **arguments[] = {(char *[]){"several", text, "", "two words", NULL}, (char *[]){"several", text, NULL}};
    MPI_Comm children;
    MPI_Comm_spawn_multiple(2, (char *[]){program, base}, arguments, (int[]){1, 2}, infos, 0, WORLD, &children,
                            MPI_ERRCODES_IGNORE);
    exercise_inter(children, 3);
    MPI_Comm_disconnect(&children);
    MPI_Info_free(&infos[1]);
    free(folder);
}

/* The first program could run, but must not stay. Every parent learns the cause. */
static void refuse(char *command, const char *key, const char *value, int count, int class, const char *cause)
{
    MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
    MPI_Info_create(&infos[1]);
    MPI_Info_set(infos[1], key, value);
    MPI_Comm children;
    int codes[2] = {0}, error = MPI_Comm_spawn_multiple(2, (char *[]){program, command}, MPI_ARGVS_NULL,
                                                        (int[]){1, count}, infos, 0, WORLD, &children, codes);
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(error, text, &(int){0});
    CHECK_ERROR(error, class);
    CHECK(children == MPI_COMM_NULL && strstr(text, cause));
    CHECK_EQUAL(codes[1], count == 1 ? MPI_ERR_SPAWN : 0);
    MPI_Info_free(&infos[1]);
}

int main(int argc, char **argv)
{
    (void)argc;
    program = argv[0];
    start(MPI_THREAD_SINGLE);
    MPI_Comm parents;
    MPI_Comm_get_parent(&parents);
    if (parents != MPI_COMM_NULL) {
        be_child(parents, argv);
        return MPI_Finalize();
    }
    int *universe, found;
    MPI_Comm_get_attr(WORLD, MPI_UNIVERSE_SIZE, &universe, &found);
    CHECK(found && *universe > size);
    setenv("SET_BY_PARENT", "1", 1);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    refuse("no-such-program", "a", "b", 1, MPI_ERR_SPAWN, "no-such-program");
    refuse(program, "wdir", "/no/such/folder", 1, MPI_ERR_SPAWN, "/no/such/folder");
    refuse(program, "host", "elsewhere.invalid", 1, MPI_ERR_SPAWN, "only on this one");
    refuse(program, "a", "b", -1, MPI_ERR_ARG, "maxprocs");
    refuse(program, "a", "b", 1 << 30, MPI_ERR_SPAWN, "asked for");
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    spawn_one_program(WORLD, "middle", 2);
    spawn_one_program(MPI_COMM_SELF, "last", 1);
    spawn_several_programs();
    return MPI_Finalize();
}
