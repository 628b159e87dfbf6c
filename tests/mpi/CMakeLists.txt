weft_mpi_test(matching RANKS 2 4)
weft_mpi_test(datatypes RANKS 1)
weft_mpi_test(kernels RANKS 1)
target_compile_options(test_kernels PRIVATE -O0 -ffp-contract=off)

weft_mpi_test(point_to_point RANKS 1 2 5)
weft_mpi_test(point_to_point AS throttled RANKS 2 3 ENV WEFT_UNEXPECTED_LIMIT=20K WEFT_RING_MEMORY=0)
weft_mpi_test(point_to_point AS huge RANKS 2 ARGS huge LABELS plain)

weft_mpi_test(protocols RANKS 1 2 3)
foreach(protocol pipeline read write buffered split)
    weft_mpi_test(protocols AS ${protocol} RANKS 2 ENV WEFT_PROTOCOL=${protocol} WEFT_SPECULATION=always)
    weft_mpi_test(protocols AS ${protocol}.no_copy RANKS 2 ARGS 60 ENV WEFT_PROTOCOL=${protocol} DENY=copy)
    weft_mpi_test(protocols AS ${protocol}.no_membarrier RANKS 2 ARGS 60 ENV WEFT_PROTOCOL=${protocol} DENY=membarrier)
endforeach()
weft_mpi_test(protocols AS no_copy RANKS 2 3 ENV DENY=copy)
weft_mpi_test(protocols AS no_membarrier RANKS 2 ENV DENY=membarrier WEFT_SLEEP_AFTER=0)
weft_mpi_test(protocols AS sleepy RANKS 2 ENV WEFT_SLEEP_AFTER=0 WEFT_SPECULATION=always WEFT_EAGER_LIMIT=100)
weft_mpi_test(protocols AS threads RANKS 2 ARGS 40 ENV THREADS=1 LABELS threads)
weft_mpi_test(protocols AS threads.one_lane RANKS 2 ARGS 40 ENV THREADS=1 WEFT_LANES=1 WEFT_SLEEP_AFTER=0 LABELS threads)

weft_mpi_test(progress RANKS 2 5)
weft_mpi_test(progress AS no_copy RANKS 2 ENV DENY=copy)
weft_mpi_test(progress AS no_membarrier RANKS 2 ENV DENY=membarrier)
# The origin sleeps at once, beside a stopped target that still seems to be polling.
add_test(NAME progress.sleepy_origin.2 COMMAND ${bin}/mpiexec --timeout 30
    -n 1 env WEFT_WAIT=spin WEFT_SLEEP_AFTER=0 $<TARGET_FILE:test_progress> :
    -n 1 env WEFT_WAIT=spin WEFT_SLEEP_AFTER=10000000 $<TARGET_FILE:test_progress>)
weft_mpi_test(progress AS nodes RANKS 6 ENV WEFT_RANKS_PER_NODE=2)
weft_mpi_test(progress AS messages RANKS 5 ENV WEFT_BARRIER=dissemination WEFT_ALLREDUCE=rabenseifner WEFT_RADIX=2)

weft_mpi_test(threads RANKS 1 2 3 LABELS threads)
weft_mpi_test(threads AS no_membarrier RANKS 2 ENV DENY=membarrier LABELS threads)

# A job of 17 ranks also covers every smaller size. Each variant forces one algorithm of each collective.
function(weft_algorithms name barrier bcast reduce allreduce reduce_scatter scan gather allgather alltoall)
    foreach(variable barrier bcast reduce allreduce reduce_scatter scan gather allgather alltoall)
        string(TOUPPER WEFT_${variable} setting)
        list(APPEND settings ${setting}=${${variable}})
    endforeach()
    weft_mpi_test(collectives AS ${name} RANKS 17 ENV ${settings} ${ARGN})
endfunction()

weft_mpi_test(collectives RANKS 2 ARGS 40)
weft_mpi_test(collectives RANKS 17 ARGS 5)
weft_algorithms(board board board board board board board linear board board)
weft_algorithms(trees dissemination tree tree doubling tree doubling tree bruck bruck WEFT_RADIX=3)
weft_algorithms(halving dissemination scatter_allgather rabenseifner rabenseifner pairwise doubling tree direct direct WEFT_RADIX=2)
weft_algorithms(rings dissemination tree auto ring pairwise auto linear ring pairwise)
weft_mpi_test(collectives AS tiers RANKS 17 ENV WEFT_BOARD_RANKS=3)
weft_mpi_test(collectives AS nodes RANKS 17 ENV WEFT_RANKS_PER_NODE=4)
weft_mpi_test(collectives AS nodes.tiers RANKS 17 ENV WEFT_RANKS_PER_NODE=5 WEFT_BOARD_RANKS=2)
weft_mpi_test(collectives AS nodes.single RANKS 9 ENV WEFT_RANKS_PER_NODE=1)
weft_mpi_test(collectives AS parked RANKS 30 ARGS 1 ENV WEFT_ALLTOALL=direct WEFT_ALLGATHER=direct LABELS plain)

weft_mpi_test(groups_and_neighbours RANKS 2 3 4 7)
weft_mpi_test(groups_and_neighbours AS nodes RANKS 7 ENV WEFT_RANKS_PER_NODE=2)

weft_test_program(traffic)
weft_script_test(settings)

weft_mpi_test(one_sided RANKS 1 2 4)
weft_mpi_test(one_sided AS no_copy RANKS 2 3 ENV DENY=copy)
weft_mpi_test(one_sided AS kernel RANKS 2 ENV WEFT_RMA_PATH=kernel WEFT_RMA_OFFLOAD=8)
