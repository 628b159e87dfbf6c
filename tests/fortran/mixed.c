/* The C half of mixed.f90. */
#include "check.h"

void read_number(const MPI_Fint *comm, const int *key, const MPI_Aint *wanted)
{
    MPI_Aint *value;
    int found;
    MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *key, &value, &found);
    CHECK(found);
    CHECK_EQUAL(*value, *wanted);
}

void set_pointer(const MPI_Fint *comm, const int *key, MPI_Aint *address)
{
    static int target;
    MPI_Comm_set_attr(MPI_Comm_f2c(*comm), *key, &target);
    *address = (MPI_Aint)&target;
}

void make_key(int *key) { MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, NULL); }

void wait_in_c(MPI_Fint *number, const MPI_F08_status *status)
{
    CHECK(status == MPI_F08_STATUS_IGNORE);
    MPI_Request request = MPI_Request_f2c(*number);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    *number = MPI_Request_c2f(request);
}
