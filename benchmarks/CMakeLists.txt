# docs/performance.md says how to run these.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(benchmark_${name} ${source})
    set_target_properties(benchmark_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} OUTPUT_NAME ${name})
    target_link_libraries(benchmark_${name} PRIVATE mpi_abi m)
endforeach()
