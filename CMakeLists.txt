cmake_minimum_required(VERSION 3.22)
project(collbench VERSION 0.1.0 LANGUAGES CXX)

set(COLLBENCH_CUDA AUTO CACHE STRING "Build the NCCL back end: AUTO (if found), ON or OFF")
set_property(CACHE COLLBENCH_CUDA PROPERTY STRINGS AUTO ON OFF)
option(COLLBENCH_TESTS "Build the tests" OFF)
option(COLLBENCH_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Designated initialisers leave fields at their defaults on purpose.
set(warnings -Wall -Wextra -Wconversion -Wno-missing-field-initializers)
if(COLLBENCH_WERROR)
  list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")

include(cmake/Mpi.cmake)
include(cmake/Gpu.cmake)
find_package(benchmark REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

set(COLLBENCH_COLLECTIVES allgather allreduce)

add_subdirectory(src)
add_subdirectory(bench)
if(COLLBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
