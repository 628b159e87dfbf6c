/* Control variables: the settings of base/tunable.h. The words of a choice are its enumeration. */
#include <limits.h>

#include "mpi/api.h"
#include "mpi/runtime.h"
#include "mpi/tool/tool.h"
#include "mpi/type.h"

enum { TEXT_BYTES = PATH_MAX };

/* The library reads these afresh for each operation, and ranks need not agree on them. */
static const char changeable_at_any_time[] =
    "WEFT_EAGER_LIMIT WEFT_UNEXPECTED_LIMIT WEFT_PROTOCOL WEFT_SPECULATION WEFT_RMA_OFFLOAD WEFT_STATS";

/* The launcher and the compiler wrappers own these. */
static const char read_only[] = "WEFT_DEADLOCK_AFTER WEFT_DEADLOCK WEFT_CC WEFT_CXX WEFT_JOB WEFT_RANK";

/* Any other setting can be written only before MPI starts, and alike on all ranks. */
static int scope_of(const weft_tunable *tunable)
{
    if (weft_word_position(changeable_at_any_time, tunable->name) >= 0)
        return WEFT_T_SCOPE_LOCAL;
    return weft_word_position(read_only, tunable->name) >= 0 ? WEFT_T_SCOPE_READONLY : WEFT_T_SCOPE_ALL_EQ;
}

static const weft_tunable *tunable_at(int64_t index)
{
    return index >= 0 && index < weft_tunable_count ? &weft_tunable_table[index] : NULL;
}

/* Word number INDEX of WORDS, or NULL. */
static const char *word_at(const char *words, int index)
{
    for (; words && index > 0; index--)
        words = (words = strchr(words, ' ')) ? words + 1 : NULL;
    return index ? NULL : words;
}

/* An enumeration's handle is its variable's index plus one. */
static const weft_tunable *choice_of(const void *enumeration)
{
    const weft_tunable *tunable = tunable_at((int64_t)((uintptr_t)enumeration - 1));
    return tunable && tunable->kind == WEFT_TUNABLE_CHOICE ? tunable : NULL;
}

int weft_mpi_t_enum_get_info(void *enumeration, int *count, char *name, int *length)
{
    WEFT_TOOL_ENTER();
    const weft_tunable *choice = choice_of(enumeration);
    WEFT_TOOL_REQUIRE(choice, INVALID_HANDLE);
    int words = 0;
    while (word_at(choice->words, words))
        words++;
    WEFT_TOOL_GIVE(count, words);
    weft_tool_give_text((weft_tool_text){name, length}, choice->name);
    return WEFT_SUCCESS;
}

int weft_mpi_t_enum_get_item(void *enumeration, int index, int *value, char *name, int *length)
{
    WEFT_TOOL_ENTER();
    const weft_tunable *choice = choice_of(enumeration);
    WEFT_TOOL_REQUIRE(choice, INVALID_HANDLE);
    const char *word = word_at(choice->words, index);
    WEFT_TOOL_REQUIRE(word, INVALID_INDEX);
    char *text = weft_format("%.*s", (int)strcspn(word, " "), word);
    weft_tool_give_text((weft_tool_text){name, length}, text);
    free(text);
    WEFT_TOOL_GIVE(value, index);
    return WEFT_SUCCESS;
}

int weft_mpi_t_cvar_get_num(int *count) { return weft_tool_answer(count, weft_tunable_count); }

int weft_mpi_t_cvar_get_index(const char *name, int *index)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(name, INVALID);
    for (int i = 0; i < weft_tunable_count; i++)
        if (strcmp(name, weft_tunable_table[i].name) == 0)
            return weft_tool_answer(index, i);
    return WEFT_T_ERR_INVALID_NAME;
}

int weft_tool_describe_cvar(int index, weft_tool_description *description)
{
    static weft_type *const types[] = {[WEFT_TUNABLE_NUMBER] = &weft_type_COUNT,
                                       [WEFT_TUNABLE_CHOICE] = &weft_type_INT,
                                       [WEFT_TUNABLE_TEXT] = &weft_type_CHAR};
    WEFT_TOOL_ENTER();
    const weft_tunable *tunable = tunable_at(index);
    WEFT_TOOL_REQUIRE(tunable, INVALID_INDEX);
    int scope = scope_of(tunable);
    *description = (weft_tool_description){
        .name = tunable->name,
        .help = tunable->help,
        .verbosity = scope == WEFT_T_SCOPE_READONLY ? WEFT_T_VERBOSITY_USER_BASIC : WEFT_T_VERBOSITY_TUNER_BASIC,
        .scope = scope,
        .type = types[tunable->kind],
        .enumeration = tunable->kind == WEFT_TUNABLE_CHOICE ? (void *)((uintptr_t)index + 1) : NULL,
    };
    return WEFT_SUCCESS;
}

int weft_mpi_t_cvar_handle_alloc(int index, void *object, void **handle, int *count)
{
    (void)object;
    WEFT_TOOL_ENTER();
    const weft_tunable *tunable = tunable_at(index);
    WEFT_TOOL_REQUIRE(tunable, INVALID_INDEX);
    WEFT_TOOL_REQUIRE(handle && count, INVALID);
    *handle = weft_tool_handle_new(WEFT_TOOL_CVAR, &index, sizeof index);
    *count = tunable->kind == WEFT_TUNABLE_TEXT ? TEXT_BYTES : 1;
    return WEFT_SUCCESS;
}

int weft_mpi_t_cvar_handle_free(void **handle)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(handle && weft_tool_object(*handle, WEFT_TOOL_CVAR), INVALID_HANDLE);
    weft_tool_handle_free(*handle);
    *handle = NULL;
    return WEFT_SUCCESS;
}

int weft_mpi_t_cvar_read(void *handle, void *buffer)
{
    WEFT_TOOL_ENTER();
    const int *index = weft_tool_object(handle, WEFT_TOOL_CVAR);
    WEFT_TOOL_REQUIRE(index, INVALID_HANDLE);
    WEFT_TOOL_REQUIRE(buffer, INVALID);
    const weft_tunable *tunable = &weft_tunable_table[*index];
    if (tunable->kind == WEFT_TUNABLE_TEXT) {
        const char *text = *(const char **)tunable->value;
        weft_copy_text(buffer, TEXT_BYTES, text ? text : "");
    } else if (tunable->kind == WEFT_TUNABLE_CHOICE) {
        *(int *)buffer = (int)*(int64_t *)tunable->value;
    } else {
        *(int64_t *)buffer = *(int64_t *)tunable->value;
    }
    return WEFT_SUCCESS;
}

/* An empty text means the default, as it does in the environment. */
static int write_text(int index, const char *text)
{
    WEFT_TOOL_REQUIRE(strnlen(text, TEXT_BYTES) < TEXT_BYTES, INVALID);
    char **value = weft_tunable_table[index].value;
    if (weft_tunable_pinned[index]) /* else it points into the environment */
        free(*value);
    *value = *text ? weft_duplicate_text(text) : NULL;
    return WEFT_SUCCESS;
}

static int write_number(const weft_tunable *tunable, int64_t number)
{
    WEFT_TOOL_REQUIRE(tunable->kind == WEFT_TUNABLE_CHOICE ? word_at(tunable->words, (int)number) != NULL
                                                           : number >= tunable->least && number <= tunable->most,
                      INVALID);
    /* It pairs with nothing: a thread that is in the library may use the old value or the new. */
    atomic_store_explicit((_Atomic int64_t *)tunable->value, number, memory_order_relaxed);
    return WEFT_SUCCESS;
}

int weft_mpi_t_cvar_write(void *handle, const void *buffer)
{
    WEFT_TOOL_ENTER();
    const int *index = weft_tool_object(handle, WEFT_TOOL_CVAR);
    WEFT_TOOL_REQUIRE(index, INVALID_HANDLE);
    WEFT_TOOL_REQUIRE(buffer, INVALID);
    const weft_tunable *tunable = &weft_tunable_table[*index];
    int scope = scope_of(tunable);
    WEFT_TOOL_REQUIRE(scope == WEFT_T_SCOPE_LOCAL || (scope == WEFT_T_SCOPE_ALL_EQ && !weft_runtime.job),
                      CVAR_SET_NEVER);
    int64_t number = 0;
    if (tunable->kind == WEFT_TUNABLE_TEXT) {
        WEFT_TRY(write_text(*index, buffer));
    } else {
        number = tunable->kind == WEFT_TUNABLE_CHOICE ? *(const int *)buffer : *(const int64_t *)buffer;
        WEFT_TRY(write_number(tunable, number));
    }
    weft_tunable_pinned[*index] = true;
    weft_tool_raise_written(*index, number);
    return WEFT_SUCCESS;
}
