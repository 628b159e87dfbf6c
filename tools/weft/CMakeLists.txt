add_executable(weft main.c)
target_include_directories(weft PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(weft PRIVATE weft_tools)
install(TARGETS weft RUNTIME DESTINATION bin)

# weft_command(NAME "summary" [SOURCES ...] [LIBRARIES ...]) adds `weft NAME`, which is the function command_NAME().
function(weft_command name summary)
    cmake_parse_arguments(command "" "" "SOURCES;LIBRARIES" ${ARGN})
    target_sources(weft PRIVATE ${command_SOURCES})
    target_link_libraries(weft PRIVATE ${command_LIBRARIES})
    set_property(GLOBAL APPEND PROPERTY weft_commands "X(${name}, \"${summary}\")")
endfunction()

weft_command(config "list every setting, with its value" SOURCES config.c)
weft_command(status "show what the ranks of running jobs are doing" SOURCES status.c)
weft_add_subfolders()

get_property(commands GLOBAL PROPERTY weft_commands)
list(SORT commands)
list(JOIN commands " " commands)
configure_file(commands.h.in ${PROJECT_BINARY_DIR}/generated/weft/commands.h @ONLY)
