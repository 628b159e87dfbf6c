/* An attribute's value is a counter, which its delete callback increments. A copy has the next counter. */
#include "check.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* the calls of MPI-1 are tested too */

#define CALLBACKS(Kind) \
    static int copy_##Kind(MPI_##Kind object, int key, void *extra, void *value, void *copy, int *keep) \
    { \
        (void)object, (void)key, (void)extra; \
        *(int **)copy = (int *)value + 1; \
        *keep = 1; \
        return MPI_SUCCESS; \
    } \
    static int delete_##Kind(MPI_##Kind object, int key, void *value, void *extra) \
    { \
        (void)object, (void)key; \
        ++*(int *)value; \
        return extra ? *(int *)extra : MPI_SUCCESS; \
    }

CALLBACKS(Comm)
CALLBACKS(Datatype)
CALLBACKS(Win)

static void on_communicators(void)
{
    int key, deleted[3] = {0}, *value, found, verdict = MPI_SUCCESS;
    MPI_Comm copy;
    MPI_Comm_create_keyval(copy_Comm, delete_Comm, &key, &verdict);
    MPI_Comm_set_attr(WORLD, key, &deleted[0]);
    MPI_Comm_set_attr(WORLD, key, &deleted[1]);
    CHECK(deleted[0] == 1 && deleted[1] == 0);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_get_attr(copy, key, &value, &found);
    CHECK(found && value == &deleted[2]);
    verdict = MPI_ERR_OTHER;
    CHECK_ERROR(MPI_Comm_delete_attr(WORLD, key), MPI_ERR_OTHER);
    verdict = MPI_SUCCESS;
    MPI_Comm_delete_attr(WORLD, key);
    MPI_Comm_get_attr(WORLD, key, &value, &found);
    CHECK(!found && deleted[1] == 2);
    CHECK_ERROR(MPI_Type_set_attr(MPI_INT, key, NULL), MPI_ERR_KEYVAL);
    CHECK_ERROR(MPI_Comm_set_attr(WORLD, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);
    MPI_Comm_free_keyval(&key); /* its attributes live on */
    MPI_Comm_free(&copy);
    CHECK(key == MPI_KEYVAL_INVALID && deleted[2] == 1);
}

static void by_the_old_names(void)
{
    int key, deleted = 0, *value, found;
    MPI_Keyval_create(MPI_NULL_COPY_FN, delete_Comm, &key, NULL);
    MPI_Attr_put(WORLD, key, &deleted);
    MPI_Attr_get(WORLD, key, &value, &found);
    CHECK(found && value == &deleted);
    MPI_Attr_delete(WORLD, key);
    MPI_Keyval_free(&key);
    CHECK(key == MPI_KEYVAL_INVALID && deleted == 1);
}

static void on_datatypes(void)
{
    int key, deleted[2] = {0}, *value, found;
    MPI_Datatype copy;
    MPI_Type_create_keyval(copy_Datatype, delete_Datatype, &key, NULL);
    MPI_Type_set_attr(MPI_INT, key, &deleted[0]);
    MPI_Type_dup(MPI_INT, &copy);
    MPI_Type_get_attr(copy, key, &value, &found);
    CHECK(found && value == &deleted[1]);
    MPI_Type_delete_attr(MPI_INT, key);
    MPI_Type_free(&copy);
    MPI_Type_free_keyval(&key);
    CHECK(deleted[0] == 1 && deleted[1] == 1);
}

static void on_windows(void)
{
    int key, deleted[2] = {0}, *value, found;
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_create_keyval(copy_Win, delete_Win, &key, NULL);
    MPI_Win_set_attr(win, key, &deleted[0]);
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found && value == &deleted[0]);
    MPI_Win_delete_attr(win, key);
    MPI_Win_set_attr(win, key, &deleted[1]);
    MPI_Win_free_keyval(&key);
    MPI_Win_free(&win);
    CHECK(deleted[0] == 1 && deleted[1] == 1);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    on_communicators();
    by_the_old_names();
    on_datatypes();
    on_windows();
    int key, deleted = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_Comm, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &deleted);
    MPI_Comm_free_keyval(&key);
    MPI_Finalize();
    CHECK_EQUAL(deleted, 1);
    return 0;
}
