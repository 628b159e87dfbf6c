# The library is C that uses only mpi.h and ../c/fortran.h, so changes to the core do not rebuild it.
option(WEFT_FORTRAN "Build the Fortran bindings, if there is a gfortran" ON)
find_program(WEFT_GFORTRAN gfortran DOC "The gfortran for the modules and for mpifort")
if(WEFT_FORTRAN AND WEFT_GFORTRAN)
    execute_process(COMMAND ${WEFT_GFORTRAN} -dumpversion OUTPUT_VARIABLE version OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
# Earlier versions describe some array sections wrongly to C.
if(version VERSION_GREATER_EQUAL 12)
    set(found ON)
endif()
add_feature_info(Fortran found "mpifort, mpif.h, mpi and mpi_f08; needs gfortran 12 or later")
if(NOT found)
    return()
endif()

set(include ${PROJECT_BINARY_DIR}/include)
set(here ${CMAKE_CURRENT_BINARY_DIR})
set(modules weft_mpi_types mpi mpi_f08)
list(TRANSFORM modules REPLACE ".+" "${here}/\\0.f90" OUTPUT_VARIABLE module_sources)
file(GLOB own_inputs CONFIGURE_DEPENDS ../generator/fortran*.py *.in)
add_custom_command(
    OUTPUT stamp
    BYPRODUCTS procedures.c ${module_sources} ${include}/mpif.h
    COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/bindings/generator/fortran.py
        --abi ${PROJECT_SOURCE_DIR}/bindings/abi/standard.abi --include ${include} --sources ${here}
    COMMAND ${CMAKE_COMMAND} -E touch stamp
    DEPENDS ${chapters} ${inputs} ${own_inputs}
    COMMENT "Generating Fortran from the API table")
add_custom_target(weft_generated_fortran DEPENDS stamp)

foreach(module ${modules})
    add_custom_command(
        OUTPUT ${module}.o
        BYPRODUCTS ${include}/${module}.mod
        COMMAND ${WEFT_GFORTRAN} -O2 -fPIC -J ${include} -c ${module}.f90
        DEPENDS ${here}/${module}.f90 ${used}
        COMMENT "Building Fortran module ${module}")
    set(used ${here}/weft_mpi_types.o)
    list(APPEND objects ${here}/${module}.o)
    install(FILES ${include}/${module}.mod DESTINATION include)
endforeach()

# Only this header of gfortran's is wanted; the others in its folder would break other C compilers.
execute_process(COMMAND ${WEFT_GFORTRAN} -print-file-name=include OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE)
configure_file(${headers}/ISO_Fortran_binding.h compiler/ISO_Fortran_binding.h COPYONLY)

add_library(mpifort_abi SHARED glue.c irregular.c sections.c procedures.c ${objects})
set_target_properties(mpifort_abi PROPERTIES SOVERSION 1 LINK_DEPENDS_NO_SHARED ON)
target_include_directories(mpifort_abi PRIVATE ..)
target_include_directories(mpifort_abi SYSTEM PRIVATE ${here}/compiler)
target_compile_options(mpifort_abi PRIVATE -fvisibility=hidden -fno-plt)
# The generated functions only pass arguments on, so more optimisation would add only to the time of the build.
set_source_files_properties(procedures.c PROPERTIES COMPILE_OPTIONS "-O1;-g0;-fno-sanitize=all")
target_link_libraries(mpifort_abi PRIVATE mpi_abi)
target_link_options(mpifort_abi PRIVATE $<$<NOT:$<BOOL:${sanitized}>>:LINKER:-z,defs>)
add_dependencies(mpifort_abi weft_generated weft_generated_fortran)
install(TARGETS mpifort_abi LIBRARY DESTINATION lib)
install(FILES ${include}/mpif.h DESTINATION include)

# With mpif.h, a program passes buffers of several types to one procedure, which gfortran would refuse.
weft_wrapper(mpifort WEFT_FC ${WEFT_GFORTRAN} LIBRARIES mpifort_abi FLAGS -fallow-argument-mismatch)
weft_alias(mpif90 mpifort)
weft_alias(mpif77 mpifort)
