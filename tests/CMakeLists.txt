find_package(GTest REQUIRED CONFIG)

# Runs a target under the launcher at 1, 2, 3 and 4 ranks.
function(add_mpi_tests name target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ARGUMENTS;ENVIRONMENT")
  foreach(ranks RANGE 1 4)
    add_test(NAME ${name}.ranks${ranks}
             COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                     $<TARGET_FILE:${target}> --gtest_brief=1 ${arg_ARGUMENTS})
    set_tests_properties(${name}.ranks${ranks} PROPERTIES
      ENVIRONMENT "${launcher_environment};${arg_ENVIRONMENT}"
      PROCESSORS ${ranks} SKIP_RETURN_CODE 77 TIMEOUT 600)
  endforeach()
endfunction()

# Open MPI otherwise refuses root, and more ranks than cores.
set(launcher_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)

add_library(conformance_suite OBJECT
  conformance/cases.cpp conformance/collectives_test.cpp conformance/main.cpp
  conformance/validation_test.cpp)
target_link_libraries(conformance_suite PUBLIC collbench_app GTest::gmock)

add_executable(conformance)
target_link_libraries(conformance PRIVATE conformance_suite collbench_cuda)
add_mpi_tests(conformance.mpi conformance ARGUMENTS --backend mpi)

if(COLLBENCH_HAS_NCCL)
  add_mpi_tests(conformance.gpu conformance ARGUMENTS --backend nccl --share-gpu)

  add_library(gpu_double OBJECT
    double/cuda_device.cpp double/cuda_streams.cpp double/device.cpp double/kernels.cpp
    double/nccl.cpp double/scenario.cpp double/transport.cpp)
  target_link_libraries(gpu_double PUBLIC collbench_nccl collbench_gpu_headers)
  # The back end finds NCCL with dlsym.
  target_link_options(gpu_double INTERFACE LINKER:--export-dynamic)

  add_executable(conformance_simulated double/double_test.cpp)
  target_link_libraries(conformance_simulated PRIVATE conformance_suite gpu_double)
  foreach(order awaited side-first)
    add_mpi_tests(conformance.double.${order} conformance_simulated
                  ARGUMENTS --backend nccl ENVIRONMENT DOUBLE_ORDER=${order})
  endforeach()

  foreach(collective IN LISTS COLLBENCH_COLLECTIVES)
    add_executable(simulated_${collective} ${PROJECT_SOURCE_DIR}/bench/${collective}.cpp)
    target_link_libraries(simulated_${collective} PRIVATE collbench_app gpu_double)
  endforeach()
endif()
