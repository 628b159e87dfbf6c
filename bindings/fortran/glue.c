#include "fortran/glue.h"

#include <stdio.h>
#include <string.h>

void *weft_f_allocate(int64_t count, size_t bytes)
{
    void *memory = calloc(count > 0 ? (size_t)count : 1, bytes);
    if (memory)
        return memory;
    fprintf(stderr, "weft: no memory for %lld times %zu bytes of a Fortran argument\n", (long long)count, bytes);
    PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_NO_MEM);
    abort();
}

static size_t trimmed_length(const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    return length;
}

char *weft_f_text(const char *text, size_t length, weft_f_trim trim)
{
    length = trimmed_length(text, length);
    for (; trim == WEFT_F_BOTH_ENDS && length && *text == ' '; length--)
        text++;
    return memcpy(weft_f_allocate(1, length + 1), text, length);
}

char *weft_f_room(int length) { return weft_f_allocate((int64_t)length + 1, 1); }

void weft_f_give_text(char *to, size_t length, const char *text)
{
    size_t used = strnlen(text, length);
    memcpy(to, text, used);
    memset(to + used, ' ', length - used);
}

char **weft_f_texts(const char *texts, size_t length, int stride, int count)
{
    char **list = weft_f_allocate((int64_t)count + 1, sizeof *list);
    for (int i = 0; i < count; i++)
        list[i] = weft_f_text(texts + length * stride * i, length, WEFT_F_BOTH_ENDS);
    return list;
}

char **weft_f_arguments(const char *texts, size_t length, int stride)
{
    if (texts == weft_argv_null_)
        return MPI_ARGV_NULL;
    int count = 0;
    while (trimmed_length(texts + length * stride * count, length))
        count++;
    return weft_f_texts(texts, length, stride, count);
}

/* Each command has a row of a two-dimensional array. */
char ***weft_f_argument_lists(const char *texts, size_t length, int count)
{
    if (texts == weft_argvs_null_)
        return MPI_ARGVS_NULL;
    char ***lists = weft_f_allocate((int64_t)count + 1, sizeof *lists);
    for (int i = 0; i < count; i++)
        lists[i] = weft_f_arguments(texts + length * i, length, count);
    return lists;
}

void weft_f_free_texts(char ***texts)
{
    for (char **text = *texts; text && *text; text++)
        free(*text);
    free(*texts);
}

void weft_f_free_lists(char ****lists)
{
    for (char ***list = *lists; list && *list; list++)
        weft_f_free_texts(list);
    free(*lists);
}

static int count_neighbors(MPI_Comm comm, weft_f_ranks whom)
{
    int topology = MPI_UNDEFINED, sources = 0, targets = 0, rank = 0, weighted;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) {
        PMPI_Cartdim_get(comm, &sources);
        return 2 * sources;
    }
    if (topology == MPI_GRAPH) {
        PMPI_Comm_rank(comm, &rank);
        PMPI_Graph_neighbors_count(comm, rank, &sources);
        return sources;
    }
    if (topology == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors_count(comm, &sources, &targets, &weighted);
    return whom == WEFT_F_SOURCES ? sources : targets;
}

/* A wrong communicator is left for the user's own call to report. */
static bool is_usable(MPI_Comm comm) { return comm && comm != MPI_COMM_NULL; }

int weft_f_count_ranks(MPI_Fint comm, weft_f_ranks whom)
{
    MPI_Comm handle = PMPI_Comm_f2c(comm);
    int inter = false, size = 0;
    if (!is_usable(handle))
        return 0;
    if (whom != WEFT_F_PEERS)
        return count_neighbors(handle, whom);
    PMPI_Comm_test_inter(handle, &inter);
    (inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(handle, &size);
    return size;
}

bool weft_f_is_root(MPI_Fint comm, int root)
{
    MPI_Comm handle = PMPI_Comm_f2c(comm);
    int rank;
    return is_usable(handle) && !PMPI_Comm_rank(handle, &rank) && rank == root;
}
