find_package(GTest REQUIRED CONFIG)

# Runs a target under the launcher at each of RANKS, or at 1, 2, 3 and 4 ranks.
function(add_mpi_tests name target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ARGUMENTS;ENVIRONMENT;RANKS")
  if(NOT arg_RANKS)
    set(arg_RANKS 1 2 3 4)
  endif()
  foreach(ranks IN LISTS arg_RANKS)
    add_test(NAME ${name}.ranks${ranks}
             COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                     $<TARGET_FILE:${target}> --gtest_brief=1 ${arg_ARGUMENTS})
    set_tests_properties(${name}.ranks${ranks} PROPERTIES
      ENVIRONMENT "${launcher_environment};${arg_ENVIRONMENT}"
      PROCESSORS ${ranks} SKIP_RETURN_CODE 77 TIMEOUT 600)
  endforeach()
endfunction()

# Two groups side by side, and a reordered pair beside an idle rank.
function(add_group_tests name target backend)
  set(arguments --backend ${backend} --gtest_filter=Roots*:Uneven*:Registered*:*/fsdp2:*/trace)
  add_mpi_tests(${name}.groups ${target} RANKS 4 ARGUMENTS ${arguments} --groups stride:2)
  add_mpi_tests(${name}.idle ${target} RANKS 3 ARGUMENTS ${arguments} --groups 2,1)
endfunction()

# Test code spends its time in the compiler, most of it on the frameworks' headers.
function(build_quickly target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

# Open MPI otherwise refuses root, and more ranks than cores.
set(launcher_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)

file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.cpp)
add_library(conformance_suite OBJECT ${conformance_sources})
target_link_libraries(conformance_suite PUBLIC collbench_app fmt::fmt GTest::gmock)
build_quickly(conformance_suite)

add_executable(conformance)
target_link_libraries(conformance PRIVATE conformance_suite collbench_cuda)
add_mpi_tests(conformance.mpi conformance ARGUMENTS --backend mpi)
add_group_tests(conformance.mpi conformance mpi)

if(COLLBENCH_HAS_NCCL)
  add_mpi_tests(conformance.gpu conformance ARGUMENTS --backend nccl --share-gpu)

  add_library(gpu_double OBJECT
    double/arithmetic.cpp double/copy_kernel.cpp double/cublas.cpp double/cuda_device.cpp
    double/cuda_streams.cpp double/device.cpp double/kernels.cpp double/mpi_calls.cpp
    double/nccl_calls.cpp double/nccl_faults.cpp double/nccl_plugins.cpp double/nccl_setup.cpp
    double/nccl_tuning.cpp double/scenario.cpp double/transport.cpp)
  target_link_libraries(gpu_double PUBLIC collbench_nccl collbench_gpu_headers)
  # The back end finds NCCL with dlsym.
  target_link_options(gpu_double INTERFACE LINKER:--export-dynamic)
  target_link_options(gpu_double INTERFACE
    LINKER:--wrap=MPI_Barrier,--wrap=MPI_Ibarrier,--wrap=MPI_Ibcast)

  if(COLLBENCH_COVERAGE)
    # The double compiles the kernels' bodies.
    foreach(target collbench_nccl gpu_double)
      target_compile_options(${target} PRIVATE --coverage -O0)
    endforeach()
    target_link_options(collbench_nccl INTERFACE --coverage)
  endif()

  add_executable(conformance_simulated double/double_test.cpp)
  target_link_libraries(conformance_simulated PRIVATE conformance_suite gpu_double)
  add_mpi_tests(conformance.double.awaited conformance_simulated ARGUMENTS --backend nccl)
  # More ranks, and the slow suites that have only one stream, would show nothing new.
  add_mpi_tests(conformance.double.side-first conformance_simulated RANKS 1 2
                ARGUMENTS --backend nccl --gtest_filter=-Matrix/*:Large/*:LongSums/*:Many/*:Awkward/*
                ENVIRONMENT DOUBLE_ORDER=side-first)
  add_group_tests(conformance.double conformance_simulated nccl)
  # It has no all-to-all, gather, scatter or 8-bit floats of its own.
  add_mpi_tests(conformance.double.nccl2.18 conformance_simulated RANKS 1 3
                ARGUMENTS --backend nccl --gtest_filter=*/alltoall*:*/gather*:*/scatter*:*float8*
                ENVIRONMENT DOUBLE_NCCL_VERSION=21805)

  add_programs(simulated_ gpu_double)
  add_executable(simulated_kernels)
  target_link_libraries(simulated_kernels PRIVATE kernel_rows gpu_double)
endif()

if(COLLBENCH_CONFORMANCE_ONLY)
  return()
endif()

find_package(rapidcheck REQUIRED CONFIG)
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
list(FILTER unit_sources EXCLUDE REGEX "/(copy_body|real_nccl)_test.cpp$")
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE collbench_app collbench_commands collbench_cuda fmt::fmt
                                         GTest::gmock_main rapidcheck)
if(COLLBENCH_HAS_NCCL AND NCCL_LIBRARY)
  target_sources(unit_tests PRIVATE unit/copy_body_test.cpp unit/real_nccl_test.cpp)
  target_link_libraries(unit_tests PRIVATE collbench_gpu_headers)
elseif(COLLBENCH_CUDA STREQUAL "ON")
  message(FATAL_ERROR "collbench: the tests need libnccl.so.2; set NCCL_ROOT")
endif()
target_compile_definitions(unit_tests PRIVATE
  COLLBENCH_TUNER_PLUGIN="$<TARGET_FILE:nccl-tuner-collbench>")
add_dependencies(unit_tests nccl-tuner-collbench)
build_quickly(unit_tests)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)
set_tests_properties(unit PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=300")

if(COLLBENCH_FUZZ)
  add_subdirectory(fuzz)
endif()

set(topics browser check check_logs compare compat diagnose drop_in endings import install large library_tuning links
           megatron memory model_families model_table models modules mpi_calls outputs parallel per_rank plan
           predict programs recorded_steps refusals release report result_files results setup speed_check
           step_files steps strategies suite torchtitan trace_replay trace_strategies traces tune vllm warnings)
set(COLLBENCH_REAL_DATA ${PROJECT_SOURCE_DIR}/../shared/data
    CACHE PATH "A folder of published models, traces and logs to check the readers against")
if(EXISTS ${COLLBENCH_REAL_DATA})
  list(APPEND topics real_data real_logs)
endif()
if(COLLBENCH_HAS_NCCL)
  list(APPEND topics check_audit nccl nccl_releases nccl_tuning real_nodes)
  add_library(fake_nvml SHARED tools/fake_nvml.cpp)
  set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY fake_nvml)
  add_library(broken_driver SHARED tools/broken_driver.cpp)
  set_target_properties(broken_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                                 LIBRARY_OUTPUT_DIRECTORY broken_driver)
endif()
add_library(mpi_interposer MODULE tools/mpi_interposer.cpp)
target_link_libraries(mpi_interposer PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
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
  set(places COLLBENCH_BUILD=${PROJECT_BINARY_DIR} COLLBENCH_LAUNCHER=${MPIEXEC_EXECUTABLE}
             COLLBENCH_CMAKE=${CMAKE_COMMAND} COLLBENCH_REAL_DATA=${COLLBENCH_REAL_DATA})
  set_tests_properties(cli.${topic} PROPERTIES
    ENVIRONMENT "${launcher_environment};${places};PYTHONDONTWRITEBYTECODE=1"
    PROCESSORS 2 TIMEOUT 600)
endforeach()
set(mostly_on_one_core browser check_logs compare import install megatron model_families model_table models
                       modules predict recorded_steps report result_files setup torchtitan tune vllm)
list(TRANSFORM mostly_on_one_core PREPEND cli.)
set_tests_properties(${mostly_on_one_core} PROPERTIES PROCESSORS 1)
set_tests_properties(cli.browser cli.large PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped")
