/* What the tests of MPI-IO share. Each works in a folder of its own. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

#define NAME "data"
#define SCRATCH (MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE)
#define OK(call) CHECK_EQUAL(call, MPI_SUCCESS)

static char folder[] = "files-XXXXXX";

static inline void start_in_folder(int thread_level)
{
    start(thread_level);
    if (rank == 0)
        CHECK(mkdtemp(folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, WORLD);
    CHECK(chdir(folder) == 0);
}

/* This also shows that no file was left behind. */
static inline int leave_folder(void)
{
    MPI_Barrier(WORLD);
    CHECK(chdir("..") == 0);
    if (rank == 0)
        CHECK(rmdir(folder) == 0);
    return MPI_Finalize();
}

static inline MPI_File open_file(int mode)
{
    MPI_File file;
    OK(MPI_File_open(WORLD, NAME, mode, MPI_INFO_NULL, &file));
    return file;
}

static inline void set_hint(MPI_File file, const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    OK(MPI_File_set_info(file, info));
    MPI_Info_free(&info);
}

static inline MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

/* Frees TYPE. */
static inline MPI_Datatype resized(MPI_Datatype type, MPI_Aint extent)
{
    MPI_Datatype result;
    MPI_Type_create_resized(type, 0, extent, &result);
    MPI_Type_free(&type);
    return committed(result);
}

/* Makes FILE show the ints at SLOT, SLOT + SLOTS, and so on. */
static inline void view_slot(MPI_File file, int slot, int slots)
{
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, slots * (MPI_Aint)sizeof(int), &type);
    OK(MPI_File_set_view(file, slot * (MPI_Offset)sizeof(int), MPI_INT, committed(type), "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
}

static inline int count_of(const MPI_Status *status, MPI_Datatype type)
{
    int count;
    MPI_Get_elements(status, type, &count);
    return count;
}

/* The file's bytes, read without MPI once all ranks are here. The caller frees them. */
static inline void *contents(int64_t *bytes)
{
    struct stat about;
    MPI_Barrier(WORLD);
    int descriptor = open(NAME, O_RDONLY);
    CHECK(descriptor >= 0 && fstat(descriptor, &about) == 0);
    void *memory = zeroed(*bytes = about.st_size);
    CHECK_EQUAL(read(descriptor, memory, (size_t)*bytes), *bytes);
    close(descriptor);
    MPI_Barrier(WORLD);
    return memory;
}
