/* The waits and tests. They are written here, for each ABI, so that arrays of handles and statuses are used in place.
 */
#include "c/binding.h"

typedef enum { WAIT, TEST, LOOK } manner; /* LOOK tests, and leaves the requests as they are */

/* The caller has checked the handle. NULL stands for both a null and an inactive request. */
WEFT_INLINE weft_request *active(MPI_Request handle)
{
    weft_request *request = (weft_request *)handle;
    return handle == MPI_REQUEST_NULL || weft_request_inactive(request) ? NULL : request;
}

WEFT_INLINE bool is_valid(MPI_Request handle)
{
    return (uintptr_t)handle < WEFT_C_PREDEFINED ? handle == MPI_REQUEST_NULL
                                                 : ((weft_object *)handle)->kind == WEFT_KIND_REQUEST;
}

WEFT_COLD static int reject_request(MPI_Request handle)
{
    return weft_c_bad_handle(NULL, WEFT_ERR_REQUEST, "a request", handle, NULL);
}

WEFT_INLINE int check_array(int count, const MPI_Request *handles, bool has_outputs)
{
    if (WEFT_UNLIKELY(count < 0))
        return weft_c_reject(NULL, WEFT_ERR_COUNT, "the count is %d; it must not be negative", count);
    if (WEFT_UNLIKELY((count && !handles) || !has_outputs))
        return weft_c_reject(NULL, WEFT_ERR_ARG, "the argument for %s is NULL",
                             has_outputs ? "the requests" : "a result");
    for (int i = 0; i < count; i++)
        if (WEFT_UNLIKELY(!is_valid(handles[i])))
            return reject_request(handles[i]);
    return MPI_SUCCESS;
}

static void store_empty(MPI_Status *status)
{
    weft_c_store_status(status, &WEFT_EMPTY_STATUS);
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = MPI_SUCCESS;
}

/* Waits for *HANDLE if need be, and finishes it. An error is left in *FAILURE, to be raised. */
WEFT_INLINE int finish(MPI_Request *handle, MPI_Status *status, manner how, int followers, weft_failure *failure)
{
    weft_request *request = active(*handle);
    if (!request) {
        if (status != MPI_STATUS_IGNORE)
            store_empty(status);
        return MPI_SUCCESS;
    }
    weft_status result;
    if (weft_mpi_finish(request, how == LOOK, followers, &result, failure))
        *handle = MPI_REQUEST_NULL;
    weft_c_store_status(status, &result);
    return result.error;
}

WEFT_INLINE int finish_one(MPI_Request *handle, MPI_Status *status, manner how)
{
    weft_failure failure = {0};
    int error = finish(handle, status, how, 0, &failure);
    return WEFT_UNLIKELY(error) ? weft_failure_raise(&failure, error) : MPI_SUCCESS;
}

/* Finishes COUNT requests: those at INDICES, or the first ones. The statuses get errors only if there is one. */
WEFT_INLINE int finish_many(MPI_Request *handles, int count, const int *indices, MPI_Status *statuses, manner how)
{
    weft_failure failure = {0};
    for (int i = 0, marked = 0; i < count; i++) {
        int error = finish(&handles[indices ? indices[i] : i], statuses ? &statuses[i] : MPI_STATUS_IGNORE, how,
                           count - 1 - i, &failure);
        for (; WEFT_UNLIKELY(failure.error) && statuses && marked <= i; marked++)
            statuses[marked].MPI_ERROR = marked == i ? error : MPI_SUCCESS;
    }
    return WEFT_UNLIKELY(failure.error) ? weft_failure_raise(&failure, WEFT_ERR_IN_STATUS) : MPI_SUCCESS;
}

/* What one pass over an array found. */
typedef struct {
    int done;
    weft_request *pending; /* the first */
    bool several_lanes;
} survey;

/* Puts the positions of at most MOST finished requests in INDICES. */
static survey look_over(int count, const MPI_Request *handles, int most, int *indices)
{
    survey s = {0};
    for (int i = 0; i < count && s.done < most; i++) {
        weft_request *request = active(handles[i]);
        if (!request)
            continue;
        if (weft_request_done(request))
            indices[s.done++] = i;
        else if (!s.pending)
            s.pending = request;
        else
            s.several_lanes |= request->lane != s.pending->lane;
    }
    return s;
}

static void poll_lanes_of(int count, const MPI_Request *handles)
{
    uint32_t polled = 0;
    for (int i = 0; i < count; i++) {
        const weft_request *request = active(handles[i]);
        if (request && !weft_request_done(request) && !(polled >> request->lane->index & 1)) {
            polled |= 1U << request->lane->index;
            weft_mpi_poll(request->lane);
        }
    }
}

/* Returns how many requests are finished, or MPI_UNDEFINED if none is active. */
static int find_finished(int count, const MPI_Request *handles, int most, int *indices, manner how)
{
    survey s = look_over(count, handles, most, indices);
    if (s.done || !s.pending)
        return s.done ? s.done : MPI_UNDEFINED;
    if (how != WAIT) {
        poll_lanes_of(count, handles);
        return look_over(count, handles, most, indices).done;
    }
    weft_wait wait = weft_wait_for(s.pending);
    wait.other_lanes = s.several_lanes;
    weft_lock_acquire(&wait.lane->lock);
    while (!(s = look_over(count, handles, most, indices)).done)
        weft_wait_step(&wait);
    weft_wait_end(&wait);
    weft_lock_release(&wait.lane->lock);
    return s.done;
}

static int any(int count, MPI_Request *handles, int *index, int *flag, MPI_Status *status, manner how)
{
    WEFT_TRY(check_array(count, handles, index && flag));
    int found = find_finished(count, handles, 1, index, how);
    *flag = found != 0;
    if (found == 1)
        return finish_one(&handles[*index], status, how);
    *index = MPI_UNDEFINED;
    if (*flag)
        store_empty(status);
    return MPI_SUCCESS;
}

static int some(int count, MPI_Request *handles, int *found, int *indices, MPI_Status *statuses, manner how)
{
    WEFT_TRY(check_array(count, handles, found && (indices || !count)));
    *found = find_finished(count, handles, count, indices, how);
    return finish_many(handles, *found, indices, statuses, how);
}

static bool all_finished(int count, const MPI_Request *handles)
{
    for (int i = 0; i < count; i++)
        if (handles[i] != MPI_REQUEST_NULL && !weft_request_done((const weft_request *)handles[i]))
            return false;
    return true;
}

static int test(int count, const MPI_Request *handles, int *flag)
{
    WEFT_TRY(check_array(count, handles, flag));
    if (!(*flag = all_finished(count, handles))) {
        poll_lanes_of(count, handles);
        *flag = all_finished(count, handles);
    }
    return MPI_SUCCESS;
}

int PMPI_Wait(MPI_Request *request, MPI_Status *status)
{
    weft_current_call = "MPI_Wait";
    WEFT_TRY(check_array(1, request, true));
    return finish_one(request, status, WAIT);
}
WEFT_C_ALIAS(MPI_Wait);

int PMPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    weft_current_call = "MPI_Test";
    WEFT_TRY(test(1, request, flag));
    return *flag ? finish_one(request, status, TEST) : MPI_SUCCESS;
}
WEFT_C_ALIAS(MPI_Test);

int PMPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    weft_current_call = "MPI_Request_get_status";
    WEFT_TRY(test(1, &request, flag));
    return *flag ? finish_one(&request, status, LOOK) : MPI_SUCCESS;
}
WEFT_C_ALIAS(MPI_Request_get_status);

int PMPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses)
{
    weft_current_call = "MPI_Waitall";
    WEFT_TRY(check_array(count, array_of_requests, true));
    return finish_many(array_of_requests, count, NULL, array_of_statuses, WAIT);
}
WEFT_C_ALIAS(MPI_Waitall);

static int test_all(int count, MPI_Request *handles, int *flag, MPI_Status *statuses, manner how)
{
    WEFT_TRY(test(count, handles, flag));
    return *flag ? finish_many(handles, count, NULL, statuses, how) : MPI_SUCCESS;
}

int PMPI_Testall(int count, MPI_Request array_of_requests[], int *flag, MPI_Status *array_of_statuses)
{
    weft_current_call = "MPI_Testall";
    return test_all(count, array_of_requests, flag, array_of_statuses, TEST);
}
WEFT_C_ALIAS(MPI_Testall);

int PMPI_Request_get_status_all(int count, const MPI_Request array_of_requests[], int *flag,
                                MPI_Status *array_of_statuses)
{
    weft_current_call = "MPI_Request_get_status_all";
    return test_all(count, (MPI_Request *)array_of_requests, flag, array_of_statuses, LOOK);
}
WEFT_C_ALIAS(MPI_Request_get_status_all);

int PMPI_Waitany(int count, MPI_Request array_of_requests[], int *index, MPI_Status *status)
{
    weft_current_call = "MPI_Waitany";
    return any(count, array_of_requests, index, &(int){0}, status, WAIT);
}
WEFT_C_ALIAS(MPI_Waitany);

int PMPI_Testany(int count, MPI_Request array_of_requests[], int *index, int *flag, MPI_Status *status)
{
    weft_current_call = "MPI_Testany";
    return any(count, array_of_requests, index, flag, status, TEST);
}
WEFT_C_ALIAS(MPI_Testany);

int PMPI_Request_get_status_any(int count, const MPI_Request array_of_requests[], int *index, int *flag,
                                MPI_Status *status)
{
    weft_current_call = "MPI_Request_get_status_any";
    return any(count, (MPI_Request *)array_of_requests, index, flag, status, LOOK);
}
WEFT_C_ALIAS(MPI_Request_get_status_any);

int PMPI_Waitsome(int incount, MPI_Request array_of_requests[], int *outcount, int array_of_indices[],
                  MPI_Status *array_of_statuses)
{
    weft_current_call = "MPI_Waitsome";
    return some(incount, array_of_requests, outcount, array_of_indices, array_of_statuses, WAIT);
}
WEFT_C_ALIAS(MPI_Waitsome);

int PMPI_Testsome(int incount, MPI_Request array_of_requests[], int *outcount, int array_of_indices[],
                  MPI_Status *array_of_statuses)
{
    weft_current_call = "MPI_Testsome";
    return some(incount, array_of_requests, outcount, array_of_indices, array_of_statuses, TEST);
}
WEFT_C_ALIAS(MPI_Testsome);

int PMPI_Request_get_status_some(int incount, const MPI_Request array_of_requests[], int *outcount,
                                 int array_of_indices[], MPI_Status *array_of_statuses)
{
    weft_current_call = "MPI_Request_get_status_some";
    return some(incount, (MPI_Request *)array_of_requests, outcount, array_of_indices, array_of_statuses, LOOK);
}
WEFT_C_ALIAS(MPI_Request_get_status_some);

int PMPI_Startall(int count, MPI_Request array_of_requests[])
{
    weft_current_call = "MPI_Startall";
    WEFT_TRY(check_array(count, array_of_requests, true));
    for (int i = 0; i < count; i++) {
        weft_request *request = weft_c_object(array_of_requests[i], WEFT_KIND_REQUEST);
        int error =
            request ? weft_mpi_start(&request) : WEFT_FAIL(WEFT_ERR_REQUEST, "request %d is MPI_REQUEST_NULL", i);
        if (error)
            return weft_raise(request ? weft_request_subject(request) : NULL, error);
    }
    return MPI_SUCCESS;
}
WEFT_C_ALIAS(MPI_Startall);
