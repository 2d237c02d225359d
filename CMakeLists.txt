cmake_minimum_required(VERSION 3.22)
project(collbench VERSION 0.1.0 LANGUAGES CXX)

set(COLLBENCH_CUDA AUTO CACHE STRING "Build the NCCL back end: AUTO (if found), ON or OFF")
set_property(CACHE COLLBENCH_CUDA PROPERTY STRINGS AUTO ON OFF)
option(COLLBENCH_TESTS "Build the tests" OFF)
option(COLLBENCH_CONFORMANCE_ONLY "Leave out the tests that need RapidCheck or pytest" OFF)
option(COLLBENCH_COVERAGE "Count the lines of the NCCL back end that the tests run" OFF)
option(COLLBENCH_FUZZ "Build the libFuzzer targets with the tests; needs Clang" OFF)
option(COLLBENCH_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# One unit a module halves the build, most of which goes into headers.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each module as one unit")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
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

# A conda compiler must not be given the system's headers.
if(DEFINED ENV{CONDA_PREFIX})
  cmake_path(SET conda NORMALIZE "$ENV{CONDA_PREFIX}")
  cmake_path(IS_PREFIX conda ${CMAKE_CXX_COMPILER} compiler_is_condas)
  if(compiler_is_condas)
    list(APPEND CMAKE_PREFIX_PATH ${conda})
  endif()
endif()

include(cmake/Mpi.cmake)
include(cmake/Gpu.cmake)
find_package(benchmark REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/document.h REQUIRED)
file(STRINGS ${RAPIDJSON_INCLUDE_DIR}/rapidjson/rapidjson.h version_lines
     REGEX "^#define RAPIDJSON_(MAJOR|MINOR|PATCH)_VERSION ")
string(REGEX MATCHALL "[0-9]+" RapidJSON_VERSION "${version_lines}")
list(JOIN RapidJSON_VERSION . RapidJSON_VERSION)

# From the programs to their own libraries, both in the build and once installed.
include(GNUInstallDirs)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/collbench)

include(cmake/BuildFacts.cmake)
include(cmake/Programs.cmake)

add_subdirectory(src)
add_subdirectory(bench)
include(cmake/Install.cmake)
if(COLLBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
