set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB chapters CONFIGURE_DEPENDS api/*.api)
file(GLOB inputs CONFIGURE_DEPENDS generator/*.py abi/*.abi c/*.in c/*.txt)
list(FILTER inputs EXCLUDE REGEX "/fortran[^/]*$")
file(GLOB written CONFIGURE_DEPENDS c/*.c)

set(sources ${chapters})
list(TRANSFORM sources REPLACE ".*/(.*)\\.api$" "${generated}/c/\\1.c")
list(APPEND sources ${generated}/c/handles.c)

add_custom_command(
    OUTPUT ${generated}/stamp
    BYPRODUCTS ${sources} ${PROJECT_BINARY_DIR}/include/mpi.h ${generated}/mpi/api.h ${generated}/mpi/constants.h
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py
        --include ${PROJECT_BINARY_DIR}/include --sources ${generated} --version ${PROJECT_VERSION}
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
    DEPENDS ${chapters} ${inputs}
    COMMENT "Generating from the API table")
add_custom_target(weft_generated DEPENDS ${generated}/stamp)

add_library(mpi_abi SHARED ${written} ${sources})
set_target_properties(mpi_abi PROPERTIES SOVERSION 1)
target_include_directories(mpi_abi PRIVATE . PUBLIC ${PROJECT_BINARY_DIR}/include)
target_link_libraries(mpi_abi PRIVATE weft_mpi)
# Threads run the library's destructors as they end, so it must stay loaded.
target_link_options(mpi_abi PRIVATE LINKER:-z,nodelete $<$<NOT:$<BOOL:${sanitized}>>:LINKER:-z,defs>)
add_dependencies(mpi_abi weft_generated)

install(TARGETS mpi_abi LIBRARY DESTINATION lib)
install(FILES ${PROJECT_BINARY_DIR}/include/mpi.h DESTINATION include)

add_subdirectory(fortran)
