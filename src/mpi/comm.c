/* A communicator's life, and questions about it. comm_create.c has the constructors. */
#include "mpi/comm.h"

#include "mpi/api.h"
#include "mpi/attribute.h"
#include "mpi/group.h"
#include "mpi/runtime.h"

/* Their kind is set only while MPI runs, so that the check of every handle also checks that. */
weft_comm weft_comm_COMM_WORLD = {.subject.object.index = -1, .team.context.name = "MPI_COMM_WORLD"};
weft_comm weft_comm_COMM_SELF = {.subject.object.index = -1, .team.context.name = "MPI_COMM_SELF"};
_Atomic(weft_comm *) weft_comm_of_parents;

static int universe_size;

static const char *const known_hints[] = {
    "mpi_assert_no_any_tag",
    "false",
    "mpi_assert_no_any_source",
    "false",
    "mpi_assert_exact_length",
    "false",
    "mpi_assert_allow_overtaking",
    "false",
    "mpi_assert_strict_persistent_collective_ordering",
    "false",
    NULL,
};

static void destroy(weft_context *context)
{
    weft_comm *comm = WEFT_CONTAINER(context, weft_comm, team.context);
    weft_team_end(&comm->team, weft_runtime.engine);
    if (comm->local)
        weft_team_end(comm->local, weft_runtime.engine);
    weft_object_retire(&comm->subject.object);
    weft_errhandler_drop(comm->subject.errhandler);
    weft_info_clear(&comm->hints);
    free(comm->local);
    free(comm->topology);
    free(comm);
}

const weft_comm *weft_comm_of_context(const weft_context *context)
{
    return context->destroy == destroy ? WEFT_CONTAINER(context, weft_comm, team.context) : NULL;
}

static weft_card begin(weft_comm *comm, weft_engine *engine)
{
    comm->team.context.owner = comm;
    return weft_team_begin(&comm->team, engine, destroy);
}

void weft_comm_start(weft_engine *engine)
{
    begin(&weft_comm_COMM_WORLD, engine);
    weft_team_connect_job(&weft_comm_COMM_WORLD.team, engine);
    weft_card card = begin(&weft_comm_COMM_SELF, engine);
    weft_team_connect_self(&weft_comm_COMM_SELF.team, engine, &card);
    weft_team_start_improvising(engine);
    /* Ranks may outnumber the cores, so there is always room to spawn one more. */
    const weft_node_header *node = engine->job->node.header;
    universe_size = (int)weft_max(weft_min(node->cores, node->quota), engine->job->size + 1);
}

weft_comm *weft_comm_begin(const weft_comm *parent, bool inter, weft_comm_cards *cards)
{
    weft_comm *comm = weft_allocate(sizeof *comm);
    *comm = (weft_comm){.subject.object.kind = WEFT_KIND_COMM, .session = parent->session};
    cards->card = begin(comm, weft_runtime.engine);
    weft_subject_inherit_errhandler(&comm->subject, &parent->subject);
    if (inter) {
        comm->local = WEFT_NEW(weft_team);
        cards->local_card = weft_team_begin(comm->local, weft_runtime.engine, NULL);
    }
    return comm;
}

void weft_comm_abandon(weft_comm *comm) { destroy(&comm->team.context); }

void weft_comm_release(weft_comm *comm)
{
    comm->subject.object.kind = WEFT_KIND_NONE;
    weft_team_release(&comm->team);
}

int weft_mpi_comm_free(weft_comm **comm)
{
    if (weft_is_predefined(&(*comm)->subject.object))
        return WEFT_FAIL(WEFT_ERR_COMM, "comm is %s, which cannot be freed",
                         *comm == &weft_comm_COMM_SELF ? "MPI_COMM_SELF" : "MPI_COMM_WORLD");
    WEFT_TRY(weft_attributes_clear(&(*comm)->subject));
    if (*comm == weft_comm_of_parents)
        weft_comm_of_parents = NULL;
    weft_comm_release(*comm);
    *comm = NULL;
    return WEFT_SUCCESS;
}

int weft_comm_require(const weft_comm *comm, bool inter)
{
    if (!comm->local == inter)
        return WEFT_FAIL(WEFT_ERR_COMM, "this call needs an %scommunicator", inter ? "inter" : "intra");
    return WEFT_SUCCESS;
}

int weft_comm_require_one_job(const weft_comm *comm)
{
    if (!comm->local && comm->team.has_guests)
        return WEFT_FAIL(WEFT_ERR_UNSUPPORTED_OPERATION,
                         "the communicator spans jobs that were started separately, which share only messages");
    return weft_comm_require(comm, false);
}

int weft_mpi_comm_size(weft_comm *comm, int *size)
{
    *size = weft_comm_size(comm);
    return WEFT_SUCCESS;
}

int weft_mpi_comm_rank(weft_comm *comm, int *rank)
{
    *rank = weft_comm_rank(comm);
    return WEFT_SUCCESS;
}

int weft_mpi_comm_group(weft_comm *comm, weft_group **group)
{
    *group = weft_group_of(&weft_comm_own_team(comm)->context, comm->session);
    return WEFT_SUCCESS;
}

int weft_mpi_comm_test_inter(weft_comm *comm, int *flag)
{
    *flag = comm->local != NULL;
    return WEFT_SUCCESS;
}

int weft_mpi_comm_remote_size(weft_comm *comm, int *size)
{
    *size = comm->team.context.size;
    return weft_comm_require(comm, true);
}

int weft_mpi_comm_remote_group(weft_comm *comm, weft_group **group)
{
    WEFT_TRY(weft_comm_require(comm, true));
    *group = weft_group_of(&comm->team.context, comm->session);
    return WEFT_SUCCESS;
}

static int compare_teams(const weft_team *a, const weft_team *b)
{
    weft_group *first = weft_group_of(&a->context, 0), *second = weft_group_of(&b->context, 0);
    int result;
    weft_mpi_group_compare(first, second, &result);
    weft_mpi_group_free(&first);
    weft_mpi_group_free(&second);
    return result == WEFT_IDENT ? WEFT_CONGRUENT : result;
}

int weft_mpi_comm_compare(weft_comm *a, weft_comm *b, int *result)
{
    _Static_assert(WEFT_CONGRUENT < WEFT_SIMILAR && WEFT_SIMILAR < WEFT_UNEQUAL, "the weaker likeness is the greater");
    if (a == b || !a->local != !b->local)
        *result = a == b ? WEFT_IDENT : WEFT_UNEQUAL;
    else
        *result = (int)weft_max(compare_teams(&a->team, &b->team),
                                a->local ? compare_teams(a->local, b->local) : WEFT_CONGRUENT);
    return WEFT_SUCCESS;
}

int weft_mpi_comm_set_name(weft_comm *comm, const char *name)
{
    weft_copy_text(comm->team.context.name, WEFT_NAME_BYTES, name);
    return WEFT_SUCCESS;
}

int weft_mpi_comm_get_name(weft_comm *comm, char *name, int *length)
{
    *length = weft_copy_text(name, WEFT_MAX_OBJECT_NAME, comm ? comm->team.context.name : "MPI_COMM_NULL");
    return WEFT_SUCCESS;
}

void weft_comm_take_hints(weft_comm *comm, const weft_info *info)
{
    weft_hints_update(&comm->hints, known_hints, info);
}

int weft_mpi_comm_set_info(weft_comm *comm, weft_info *info)
{
    weft_comm_take_hints(comm, info);
    return WEFT_SUCCESS;
}

int weft_mpi_comm_get_info(weft_comm *comm, weft_info **info)
{
    *info = weft_hints_report(&comm->hints, known_hints);
    weft_hints_update(*info, (const char *const[]){"mpi_hw_resource_type", "", NULL}, &comm->hints);
    return WEFT_SUCCESS;
}

static int *predefined_attribute(int key)
{
    static int tag_limit = INT32_MAX, any_source = WEFT_ANY_SOURCE, no_host = WEFT_PROC_NULL, yes = 1;
    switch (key) {
    case WEFT_TAG_UB:
        return &tag_limit;
    case WEFT_IO:
        return &any_source;
    case WEFT_HOST:
        return &no_host;
    case WEFT_WTIME_IS_GLOBAL:
        return &yes;
    case WEFT_APPNUM:
        return &weft_runtime.job->self->program;
    case WEFT_LASTUSEDCODE:
        return &weft_last_error_class;
    case WEFT_UNIVERSE_SIZE:
        return &universe_size;
    default:
        return NULL;
    }
}

int weft_mpi_comm_get_attr(weft_comm *comm, int key, void *value, int *flag)
{
    int *predefined = predefined_attribute(key);
    if (!predefined)
        return weft_mpi_get_attr(&comm->subject, key, value, flag);
    *(int **)value = predefined;
    *flag = true;
    return WEFT_SUCCESS;
}
