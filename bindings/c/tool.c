/* The entry points of MPI_T that take or give datatypes, info objects or callbacks. */
#include "mpi/tool/tool.h"

#include "base/kernel.h"
#include "c/binding.h"

static void give_names(const weft_tool_description *d, char *name, int *name_len, char *desc, int *desc_len)
{
    weft_tool_give_text((weft_tool_text){name, name_len}, d->name);
    weft_tool_give_text((weft_tool_text){desc, desc_len}, d->help);
}

static void give_traits(const weft_tool_description *d, int *verbosity, MPI_Datatype *datatype, MPI_T_enum *enumtype,
                        int *bind)
{
    WEFT_TOOL_GIVE(verbosity, d->verbosity);
    WEFT_TOOL_GIVE(datatype, weft_c_handle(d->type, MPI_DATATYPE_NULL));
    WEFT_TOOL_GIVE(enumtype, d->enumeration);
    WEFT_TOOL_GIVE(bind, MPI_T_BIND_NO_OBJECT);
}

/* MPI_T understands no hints, so it reports none, and only checks that it is given a handle. */

static int give_hints(MPI_Info *info)
{
    weft_info *empty = NULL;
    if (info && weft_mpi_info_create(&empty))
        return MPI_T_ERR_MEMORY;
    WEFT_TOOL_GIVE(info, weft_c_handle(empty, MPI_INFO_NULL));
    return MPI_SUCCESS;
}

static int take_hints(MPI_Info info)
{
    return info == MPI_INFO_NULL || weft_c_object(info, WEFT_KIND_INFO) ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}

int PMPI_T_cvar_get_info(int cvar_index, char *name, int *name_len, int *verbosity, MPI_Datatype *datatype,
                         MPI_T_enum *enumtype, char *desc, int *desc_len, int *bind, int *scope)
{
    weft_tool_description d;
    WEFT_TRY(weft_tool_describe_cvar(cvar_index, &d));
    give_names(&d, name, name_len, desc, desc_len);
    give_traits(&d, verbosity, datatype, enumtype, bind);
    WEFT_TOOL_GIVE(scope, d.scope);
    return MPI_SUCCESS;
}
WEFT_C_ALIAS(MPI_T_cvar_get_info);

int PMPI_T_pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
                         MPI_Datatype *datatype, MPI_T_enum *enumtype, char *desc, int *desc_len, int *bind,
                         int *readonly, int *continuous, int *atomic)
{
    weft_tool_description d;
    WEFT_TRY(weft_tool_describe_pvar(pvar_index, &d));
    give_names(&d, name, name_len, desc, desc_len);
    give_traits(&d, verbosity, datatype, enumtype, bind);
    WEFT_TOOL_GIVE(var_class, d.class);
    WEFT_TOOL_GIVE(readonly, d.fixed);
    WEFT_TOOL_GIVE(continuous, d.fixed);
    WEFT_TOOL_GIVE(atomic, !d.fixed);
    return MPI_SUCCESS;
}
WEFT_C_ALIAS(MPI_T_pvar_get_info);

int PMPI_T_source_get_info(int source_index, char *name, int *name_len, char *desc, int *desc_len,
                           MPI_T_source_order *ordering, MPI_Count *ticks_per_second, MPI_Count *max_ticks,
                           MPI_Info *info)
{
    weft_tool_description d;
    WEFT_TRY(weft_tool_describe_source(source_index, &d));
    give_names(&d, name, name_len, desc, desc_len);
    WEFT_TOOL_GIVE(ordering, MPI_T_SOURCE_ORDERED);
    WEFT_TOOL_GIVE(ticks_per_second, WEFT_SECOND);
    WEFT_TOOL_GIVE(max_ticks, INT64_MAX);
    return give_hints(info);
}
WEFT_C_ALIAS(MPI_T_source_get_info);

int PMPI_T_event_get_info(int event_index, char *name, int *name_len, int *verbosity, MPI_Datatype array_of_datatypes[],
                          MPI_Aint array_of_displacements[], int *num_elements, MPI_T_enum *enumtype, MPI_Info *info,
                          char *desc, int *desc_len, int *bind)
{
    weft_tool_description d;
    WEFT_TRY(weft_tool_describe_event(event_index, &d));
    give_names(&d, name, name_len, desc, desc_len);
    MPI_Datatype datatype;
    give_traits(&d, verbosity, &datatype, enumtype, bind);
    int room = num_elements && (array_of_datatypes || array_of_displacements) ? *num_elements : 0;
    for (int i = 0; i < room && i < WEFT_TOOL_EVENT_ELEMENTS; i++) {
        if (array_of_datatypes)
            array_of_datatypes[i] = datatype;
        if (array_of_displacements)
            array_of_displacements[i] = i * weft_type_extent(d.type);
    }
    WEFT_TOOL_GIVE(num_elements, WEFT_TOOL_EVENT_ELEMENTS);
    return give_hints(info);
}
WEFT_C_ALIAS(MPI_T_event_get_info);

int PMPI_T_event_handle_alloc(int event_index, void *obj_handle, MPI_Info info,
                              MPI_T_event_registration *event_registration)
{
    (void)obj_handle;
    WEFT_TRY(take_hints(info));
    return weft_tool_register(event_index, (void **)event_registration);
}
WEFT_C_ALIAS(MPI_T_event_handle_alloc);

int PMPI_T_event_handle_free(MPI_T_event_registration event_registration, void *user_data,
                             MPI_T_event_free_cb_function *free_cb_function)
{
    WEFT_TRY(weft_tool_unregister(event_registration));
    if (free_cb_function)
        free_cb_function(event_registration, MPI_T_CB_REQUIRE_NONE, user_data);
    return MPI_SUCCESS;
}
WEFT_C_ALIAS(MPI_T_event_handle_free);

static void call_event(weft_function function, void *instance, void *registration, int safety, void *user_data)
{
    ((MPI_T_event_cb_function *)function)(instance, registration, (MPI_T_cb_safety)safety, user_data);
}

int PMPI_T_event_register_callback(MPI_T_event_registration event_registration, MPI_T_cb_safety cb_safety,
                                   MPI_Info info, void *user_data, MPI_T_event_cb_function *event_cb_function)
{
    WEFT_TRY(take_hints(info));
    return weft_tool_set_callback(event_registration, cb_safety,
                                  (weft_event_callback){(weft_function)event_cb_function, call_event, user_data});
}
WEFT_C_ALIAS(MPI_T_event_register_callback);

int PMPI_T_event_callback_set_info(MPI_T_event_registration event_registration, MPI_T_cb_safety cb_safety,
                                   MPI_Info info)
{
    WEFT_TRY(weft_tool_check_registration(event_registration, cb_safety));
    return take_hints(info);
}
WEFT_C_ALIAS(MPI_T_event_callback_set_info);

int PMPI_T_event_callback_get_info(MPI_T_event_registration event_registration, MPI_T_cb_safety cb_safety,
                                   MPI_Info *info_used)
{
    WEFT_TRY(weft_tool_check_registration(event_registration, cb_safety));
    return info_used ? give_hints(info_used) : MPI_T_ERR_INVALID;
}
WEFT_C_ALIAS(MPI_T_event_callback_get_info);

int PMPI_T_event_handle_set_info(MPI_T_event_registration event_registration, MPI_Info info)
{
    return PMPI_T_event_callback_set_info(event_registration, MPI_T_CB_REQUIRE_NONE, info);
}
WEFT_C_ALIAS(MPI_T_event_handle_set_info);

int PMPI_T_event_handle_get_info(MPI_T_event_registration event_registration, MPI_Info *info_used)
{
    return PMPI_T_event_callback_get_info(event_registration, MPI_T_CB_REQUIRE_NONE, info_used);
}
WEFT_C_ALIAS(MPI_T_event_handle_get_info);

/* No event is ever dropped, so the handler need not be kept. */
int PMPI_T_event_set_dropped_handler(MPI_T_event_registration event_registration,
                                     MPI_T_event_dropped_cb_function *dropped_cb_function)
{
    (void)dropped_cb_function;
    return weft_tool_check_registration(event_registration, MPI_T_CB_REQUIRE_NONE);
}
WEFT_C_ALIAS(MPI_T_event_set_dropped_handler);
