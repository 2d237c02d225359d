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

if(COLLBENCH_CONFORMANCE_ONLY)
  return()
endif()

find_package(rapidcheck REQUIRED CONFIG)
add_executable(unit_tests
  unit/gpu_assignment_test.cpp unit/pattern_test.cpp unit/plan_test.cpp unit/sizes_test.cpp
  unit/statistics_test.cpp unit/sum_kernels_test.cpp unit/workload_test.cpp)
target_link_libraries(unit_tests PRIVATE collbench_app collbench_cuda GTest::gmock_main rapidcheck)
if(COLLBENCH_HAS_NCCL AND NCCL_LIBRARY)
  target_sources(unit_tests PRIVATE unit/real_nccl_test.cpp)
  target_link_libraries(unit_tests PRIVATE collbench_gpu_headers)
elseif(COLLBENCH_CUDA STREQUAL "ON")
  message(FATAL_ERROR "collbench: the tests need libnccl.so.2; set NCCL_ROOT")
endif()
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)
set_tests_properties(unit PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=300")

set(topics mpi_calls refusals results)
if(COLLBENCH_HAS_NCCL)
  list(APPEND topics nccl)
endif()
add_library(mpi_interposer MODULE tools/mpi_interposer.cpp)
target_link_libraries(mpi_interposer PRIVATE MPI::MPI_CXX)
if(COLLBENCH_NVTX_INCLUDE_DIR)
  list(APPEND topics timeline)
  add_library(nvtx_recorder MODULE tools/nvtx_recorder.cpp)
  target_include_directories(nvtx_recorder SYSTEM PRIVATE ${COLLBENCH_NVTX_INCLUDE_DIR})
endif()

find_program(COLLBENCH_PYTEST NAMES pytest-3 pytest REQUIRED)
foreach(topic IN LISTS topics)
  add_test(NAME cli.${topic}
           COMMAND ${COLLBENCH_PYTEST} -q -p no:cacheprovider
                   ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_${topic}.py)
  set(places COLLBENCH_BUILD=${PROJECT_BINARY_DIR} COLLBENCH_LAUNCHER=${MPIEXEC_EXECUTABLE})
  set_tests_properties(cli.${topic} PROPERTIES
    ENVIRONMENT "${launcher_environment};${places};PYTHONDONTWRITEBYTECODE=1"
    PROCESSORS 2 TIMEOUT 600)
endforeach()
