file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_library(weft_tools STATIC common/job_view.c)
target_include_directories(weft_tools PUBLIC .)
target_link_libraries(weft_tools PUBLIC weft_base)

file(GLOB sources CONFIGURE_DEPENDS mpiexec/*.c)
add_executable(mpiexec ${sources})
target_link_libraries(mpiexec PRIVATE weft_tools)
install(TARGETS mpiexec RUNTIME DESTINATION bin)

add_subdirectory(weft)

# weft_wrapper(NAME VARIABLE COMPILER [LIBRARIES ...] [FLAGS ...]). The user's VARIABLE overrides the compiler.
function(weft_wrapper name variable compiler)
    cmake_parse_arguments(own "" "" "LIBRARIES;FLAGS" ${ARGN})
    set(COMPILER "\${${variable}:-${compiler}}")
    string(JOIN " " LIBRARIES ${own_LIBRARIES} mpi_abi)
    string(JOIN " " LANGUAGE_FLAGS ${own_FLAGS})
    string(REPLACE " " " -l" LINK_FLAGS "-l${LIBRARIES}")
    set(bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    configure_file(${PROJECT_SOURCE_DIR}/tools/mpicc/mpicc.in ${bin}/${name} @ONLY)
    install(PROGRAMS ${bin}/${name} DESTINATION bin)
endfunction()

function(weft_alias name original)
    set(bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    file(CREATE_LINK ${original} ${bin}/${name} SYMBOLIC)
    install(FILES ${bin}/${name} DESTINATION bin)
endfunction()

weft_wrapper(mpicc WEFT_CC cc)
weft_wrapper(mpicxx WEFT_CXX c++)
weft_alias(mpic++ mpicxx)
weft_alias(mpirun mpiexec)
