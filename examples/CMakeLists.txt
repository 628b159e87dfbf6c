# Built here so that the compiler and the linter see them. Users build them with mpicc.
add_executable(example_heat heat.c)
set_target_properties(example_heat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(example_heat PRIVATE mpi_abi m)
