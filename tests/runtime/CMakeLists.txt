weft_mpi_test(sessions RANKS 1 2 5)
weft_mpi_test(hardware_splits RANKS 1 2 4)
weft_mpi_test(spawn RANKS 1 3)
weft_mpi_test(ports RANKS 2 5)

weft_test_program(launched)
weft_test_program(two_jobs)
weft_script_test(launcher)
weft_script_test(wrappers)
