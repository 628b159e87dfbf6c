weft_mpi_test(fortran_abi RANKS 1)
weft_script_test(removed_names)
if(TARGET mpifort_abi)
    weft_script_test(fortran_programs) # builds them itself, as a user would
endif()
