# Where MPICH and Open MPI are both installed, Debian points the plain names at Open MPI. The
# suffix selects a library and its launcher together.
if(NOT DEFINED MPI_EXECUTABLE_SUFFIX AND NOT MPI_CXX_COMPILER AND NOT MPI_HOME
   AND NOT DEFINED ENV{MPI_HOME} AND NOT MPI_SKIP_COMPILER_WRAPPER)
  find_program(COLLBENCH_DEFAULT_MPICXX mpicxx)
  if(COLLBENCH_DEFAULT_MPICXX AND EXISTS "${COLLBENCH_DEFAULT_MPICXX}.mpich")
    set(MPI_EXECUTABLE_SUFFIX .mpich CACHE STRING "Selects one of several installed MPIs")
  endif()
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.1 REQUIRED COMPONENTS CXX)

# Ubuntu's wrappers pass on the link-time optimisation flags of the package's own build.
foreach(property INTERFACE_COMPILE_OPTIONS INTERFACE_LINK_OPTIONS)
  get_target_property(flags MPI::MPI_CXX ${property})
  if(flags)
    string(REGEX REPLACE "-flto(=auto)?|-ffat-lto-objects" "" flags "${flags}")
    set_target_properties(MPI::MPI_CXX PROPERTIES ${property} "${flags}")
  endif()
endforeach()

message(STATUS "collbench: MPI launcher ${MPIEXEC_EXECUTABLE}")
