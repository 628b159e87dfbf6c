/* Starting and ending MPI, and questions about its surroundings. */
#include "mpi/runtime.h"

#include <stdio.h>
#include <unistd.h>

#include "base/kernel.h"
#include "collective/collective.h"
#include "mpi/api.h"
#include "mpi/attribute.h"
#include "mpi/comm.h"
#include "mpi/drain.h"
#include "mpi/dynamic.h"
#include "rma/access.h"

weft_runtime_state weft_runtime;

/* Guards starting and stopping. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int start(weft_runtime_state *runtime)
{
    WEFT_TRY(weft_job_join(&runtime->job));
    if (runtime->engine)
        return weft_engine_start(runtime->engine);
    WEFT_TRY(weft_engine_create(runtime->job, &runtime->engine));
    weft_rma_start(runtime->engine);
    weft_comm_start(runtime->engine);
    weft_info_describe_process(&weft_info_INFO_ENV);
    WEFT_TRY(weft_engine_start(runtime->engine));
    return weft_spawn_meet_parents();
}

int weft_runtime_acquire(int thread_level)
{
    pthread_mutex_lock(&mutex);
    int error = weft_runtime.users ? WEFT_SUCCESS : start(&weft_runtime);
    if (!error && thread_level == WEFT_THREAD_MULTIPLE && !weft_runtime.engine->spread_lanes)
        weft_runtime.engine->spread_lanes = true;
    weft_runtime.users += !error;
    pthread_mutex_unlock(&mutex);
    return error;
}

void weft_runtime_release(bool world_is_done)
{
    static bool had_session; /* whose peers may not be done, whatever the world's are */
    pthread_mutex_lock(&mutex);
    had_session |= !world_is_done;
    if (--weft_runtime.users == 0) {
        weft_ports_close_all();
        weft_drain_links(!had_session);
        weft_engine_stop(weft_runtime.engine);
        weft_job_leave(weft_runtime.job);
    }
    pthread_mutex_unlock(&mutex);
}

int weft_runtime_check(void) { return weft_runtime.users ? WEFT_SUCCESS : weft_runtime_check_world(); }

int weft_runtime_check_world(void)
{
    if (weft_runtime.phase == WEFT_RUNNING)
        return WEFT_SUCCESS;
    return WEFT_FAIL(WEFT_ERR_OTHER, weft_runtime.phase == WEFT_FINALIZED ? "MPI_Finalize has been called"
                                                                          : "MPI_Init has not been called");
}

int weft_mpi_init_thread(int *argc, char ***argv, int required, int *provided)
{
    (void)argc, (void)argv;
    weft_runtime_state *runtime = &weft_runtime;
    if (runtime->phase != WEFT_NOT_STARTED)
        return WEFT_FAIL(WEFT_ERR_OTHER, "MPI can be initialised only once");
    if (required != WEFT_THREAD_SINGLE && required != WEFT_THREAD_FUNNELED && required != WEFT_THREAD_SERIALIZED &&
        required != WEFT_THREAD_MULTIPLE)
        return WEFT_FAIL(WEFT_ERR_ARG, "required is %d, which is not a level of thread support", required);
    WEFT_TRY(weft_runtime_acquire(required));
    weft_comm_COMM_WORLD.subject.object.kind = weft_comm_COMM_SELF.subject.object.kind = WEFT_KIND_COMM;
    runtime->thread_level = *provided = required;
    runtime->main_thread = pthread_self();
    runtime->phase = WEFT_RUNNING;
    return WEFT_SUCCESS;
}

int weft_mpi_init(int *argc, char ***argv) { return weft_mpi_init_thread(argc, argv, WEFT_THREAD_SINGLE, &(int){0}); }

int weft_mpi_finalize(void)
{
    WEFT_TRY(weft_runtime_check_world());
    WEFT_TRY(weft_attributes_clear(&weft_comm_COMM_SELF.subject));
    WEFT_TRY(weft_attributes_clear(&weft_comm_COMM_WORLD.subject));
    weft_current_call = "MPI_Finalize";
    /* Until every rank is here, one may still need this rank for a buffered or a freed request. */
    weft_team_barrier(&weft_comm_COMM_WORLD.team);
    weft_runtime_release(true);
    weft_comm_COMM_WORLD.subject.object.kind = weft_comm_COMM_SELF.subject.object.kind = WEFT_KIND_NONE;
    weft_runtime.phase = WEFT_FINALIZED;
    return WEFT_SUCCESS;
}

int weft_mpi_initialized(int *flag)
{
    *flag = weft_runtime.phase != WEFT_NOT_STARTED;
    return WEFT_SUCCESS;
}

int weft_mpi_finalized(int *flag)
{
    *flag = weft_runtime.phase == WEFT_FINALIZED;
    return WEFT_SUCCESS;
}

int weft_mpi_query_thread(int *provided)
{
    *provided = weft_runtime.thread_level;
    return WEFT_SUCCESS;
}

int weft_mpi_is_thread_main(int *flag)
{
    *flag = pthread_equal(pthread_self(), weft_runtime.main_thread) != 0;
    return WEFT_SUCCESS;
}

int weft_mpi_abort(weft_comm *comm, int code)
{
    (void)comm;
    if (!weft_tunables.job) /* otherwise the launcher says so */
        weft_warn("MPI_Abort was called with code %d", code);
    weft_job_abort(code);
}

int weft_mpi_get_version(int *version, int *subversion)
{
    *version = 5;
    *subversion = 0;
    return WEFT_SUCCESS;
}

int weft_mpi_abi_get_version(int *major, int *minor)
{
    *major = 1;
    *minor = 0;
    return WEFT_SUCCESS;
}

int weft_mpi_get_library_version(char *text, int *length)
{
    *length = snprintf(text, WEFT_MAX_LIBRARY_VERSION_STRING, "Weft %s", WEFT_RELEASE);
    return WEFT_SUCCESS;
}

int weft_mpi_get_processor_name(char *name, int *length)
{
    char host[WEFT_MAX_PROCESSOR_NAME] = "";
    gethostname(host, sizeof host - 1);
    *length = weft_copy_text(name, sizeof host, host);
    return WEFT_SUCCESS;
}

double weft_mpi_wtime(void) { return (double)weft_clock() * 1e-9; }
double weft_mpi_wtick(void) { return 1e-9; }

int weft_mpi_alloc_mem(int64_t bytes, weft_info *info, void *result)
{
    WEFT_TRY(weft_runtime_check());
    if (bytes < 0)
        return WEFT_FAIL(WEFT_ERR_SIZE, "size is %lld; it must not be negative", (long long)bytes);
    const char *hint = weft_info_value(info, "mpi_minimum_memory_alignment");
    int64_t alignment = 0;
    if (hint && (!weft_parse_size(hint, &alignment) || alignment < 0 || alignment & (alignment - 1)))
        return WEFT_FAIL(WEFT_ERR_INFO_VALUE, "mpi_minimum_memory_alignment is '%s'; it must be a power of two", hint);
    return weft_heap_allocate(&weft_runtime.job->node, bytes, alignment, result);
}

int weft_mpi_free_mem(void *memory)
{
    return memory ? weft_heap_free(weft_runtime.job ? &weft_runtime.job->node : NULL, memory) : WEFT_SUCCESS;
}
