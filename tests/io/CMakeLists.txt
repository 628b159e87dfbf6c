weft_mpi_test(file_calls RANKS 1 3)
weft_mpi_test(file_views RANKS 1 2 5)
weft_mpi_test(file_views AS nodes RANKS 6 ENV WEFT_RANKS_PER_NODE=2 WEFT_EAGER_LIMIT=64 SEED=2)
weft_mpi_test(file_datareps RANKS 1)
weft_mpi_test(file_faults RANKS 1 3)
weft_mpi_test(file_concurrency RANKS 2 4 LABELS threads)

# The benchmark checks what it reads, so a small run of it is a test too.
add_test(NAME file_benchmark.8 COMMAND ${bin}/mpiexec --timeout 200 -n 8 $<TARGET_FILE:benchmark_io> cube 16 1)
add_test(NAME file_benchmark.clean COMMAND ${CMAKE_COMMAND} -E rm -f cube)
set_tests_properties(file_benchmark.clean PROPERTIES FIXTURES_SETUP no_cube)
set_tests_properties(file_benchmark.8 PROPERTIES TIMEOUT 220 FIXTURES_REQUIRED no_cube)
