/* Categories: one for the settings and their event, one for the counters, and one that holds those two. */
#include "mpi/api.h"
#include "mpi/tool/tool.h"

enum { SETTINGS, COUNTERS, EVERYTHING, CATEGORIES };
typedef enum { CVARS, PVARS, EVENTS, SUBCATEGORIES } member_kind;

static const struct {
    const char *name, *help;
} categories[CATEGORIES] = {
    [SETTINGS] = {"weft_settings", "The settings, which the WEFT_ variables of the environment also give"},
    [COUNTERS] = {"weft_counters", "What the message engine counts, over all communicators"},
    [EVERYTHING] = {"weft", "All of Weft's variables and events"},
};

/* A category's members of one kind are those with the indices from 0 to this. */
static int members(int category, member_kind kind)
{
    const int counts[CATEGORIES][SUBCATEGORIES + 1] = {
        [SETTINGS] = {[CVARS] = weft_tunable_count, [EVENTS] = WEFT_TOOL_EVENTS},
        [COUNTERS] = {[PVARS] = weft_counter_count},
        [EVERYTHING] = {[SUBCATEGORIES] = EVERYTHING},
    };
    return counts[category][kind];
}

static int check_category(int category)
{
    WEFT_TOOL_ENTER();
    return category >= 0 && category < CATEGORIES ? WEFT_SUCCESS : WEFT_T_ERR_INVALID_INDEX;
}

int weft_mpi_t_category_get_num(int *count) { return weft_tool_answer(count, CATEGORIES); }

/* They never change. */
int weft_mpi_t_category_changed(int *update_number) { return weft_tool_answer(update_number, 0); }

int weft_mpi_t_category_get_index(const char *name, int *index)
{
    WEFT_TOOL_ENTER();
    WEFT_TOOL_REQUIRE(name, INVALID);
    for (int i = 0; i < CATEGORIES; i++)
        if (strcmp(name, categories[i].name) == 0)
            return weft_tool_answer(index, i);
    return WEFT_T_ERR_INVALID_NAME;
}

int weft_mpi_t_category_get_info(int category, char *name, int *name_length, char *help, int *help_length, int *cvars,
                                 int *pvars, int *subcategories)
{
    WEFT_TRY(check_category(category));
    weft_tool_give_text((weft_tool_text){name, name_length}, categories[category].name);
    weft_tool_give_text((weft_tool_text){help, help_length}, categories[category].help);
    WEFT_TOOL_GIVE(cvars, members(category, CVARS));
    WEFT_TOOL_GIVE(pvars, members(category, PVARS));
    WEFT_TOOL_GIVE(subcategories, members(category, SUBCATEGORIES));
    return WEFT_SUCCESS;
}

int weft_mpi_t_category_get_num_events(int category, int *count)
{
    WEFT_TRY(check_category(category));
    return weft_tool_answer(count, members(category, EVENTS));
}

static int list(int category, member_kind kind, int room, int *indices)
{
    WEFT_TRY(check_category(category));
    WEFT_TOOL_REQUIRE(room == 0 || (room > 0 && indices), INVALID);
    for (int i = 0; i < room && i < members(category, kind); i++)
        indices[i] = i;
    return WEFT_SUCCESS;
}

int weft_mpi_t_category_get_cvars(int category, int room, int *indices) { return list(category, CVARS, room, indices); }
int weft_mpi_t_category_get_pvars(int category, int room, int *indices) { return list(category, PVARS, room, indices); }

int weft_mpi_t_category_get_events(int category, int room, int *indices)
{
    return list(category, EVENTS, room, indices);
}

int weft_mpi_t_category_get_categories(int category, int room, int *indices)
{
    return list(category, SUBCATEGORIES, room, indices);
}
