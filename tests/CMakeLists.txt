set(WEFT_TEST_SECONDS 200 CACHE STRING "The time limit of each job in a test")
set(bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# Builds NAME.c of the current folder, with any further sources, as the program test_NAME.
function(weft_test_program name)
    add_executable(test_${name} ${name}.c ${ARGN})
    set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(test_${name} PRIVATE mpi_abi m)
endfunction()

# weft_mpi_test(NAME RANKS 1 2 5 [AS variant] [ENV A=B ...] [ARGS ...] [LABELS ...]) runs test_NAME on each count of
# ranks, building it first if need be. Labels: long (not in `make test`), plain (no sanitizer), threads (also TSan).
function(weft_mpi_test name)
    cmake_parse_arguments(test "" "AS" "RANKS;ENV;ARGS;LABELS" ${ARGN})
    if(NOT TARGET test_${name})
        weft_test_program(${name})
    endif()
    foreach(ranks ${test_RANKS})
        string(JOIN . title ${name} ${test_AS} ${ranks})
        add_test(NAME ${title} COMMAND ${bin}/mpiexec --timeout ${WEFT_TEST_SECONDS} -n ${ranks} $<TARGET_FILE:test_${name}> ${test_ARGS})
        set_tests_properties(${title} PROPERTIES TIMEOUT 220 ENVIRONMENT "${test_ENV}" LABELS "${test_LABELS}")
    endforeach()
endfunction()

# weft_script_test(NAME [LABELS ...]) runs the unittest file NAME.py, with the build folder in the variable BUILD.
function(weft_script_test name)
    cmake_parse_arguments(test "" "" "LABELS" ${ARGN})
    add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py)
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} LABELS "${test_LABELS}")
endfunction()

weft_add_subfolders()
