# Sets NCCL_INCLUDE_DIR, NCCL_LIBRARY and NCCL_VERSION, from the first of: NCCL_ROOT or NCCL_HOME,
# the toolkit or the system, and PyTorch's wheel. What is found stays in the cache, so that a later
# build from another shell keeps it.

function(find_nccl_wheel result)
  find_program(python NAMES python3 python NO_CACHE)
  execute_process(COMMAND ${python} -c "import nvidia.nccl as n; print(*n.__path__, sep=';')"
                  OUTPUT_VARIABLE folders OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${result} ${folders} PARENT_SCOPE)
endfunction()

function(read_nccl_version header result)
  foreach(part MAJOR MINOR PATCH)
    file(STRINGS ${header} line REGEX "^#define NCCL_${part} ")
    string(REGEX MATCH "[0-9]+" ${part} "${line}")
  endforeach()
  set(${result} ${MAJOR}.${MINOR}.${PATCH} PARENT_SCOPE)
endfunction()

set(named_nccl ${NCCL_ROOT} ${NCCL_HOME} $ENV{NCCL_ROOT} $ENV{NCCL_HOME})
if(named_nccl)
  list(GET named_nccl 0 named_nccl)
  if(DEFINED COLLBENCH_NAMED_NCCL AND NOT named_nccl STREQUAL COLLBENCH_NAMED_NCCL)
    unset(NCCL_INCLUDE_DIR CACHE)
    unset(NCCL_LIBRARY CACHE)
  endif()
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${named_nccl} PATH_SUFFIXES include NO_DEFAULT_PATH)
  if(NOT NCCL_INCLUDE_DIR)
    message(FATAL_ERROR "collbench: NCCL_ROOT or NCCL_HOME is ${named_nccl}, which has no "
                        "include/nccl.h; correct it, or unset it")
  endif()
endif()
if(named_nccl OR NOT DEFINED COLLBENCH_NAMED_NCCL)
  set(COLLBENCH_NAMED_NCCL "${named_nccl}" CACHE INTERNAL "")
endif()

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT NCCL_INCLUDE_DIR)
  find_nccl_wheel(nccl_wheel)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${nccl_wheel} PATH_SUFFIXES include NO_DEFAULT_PATH)
endif()

if(NCCL_INCLUDE_DIR)
  read_nccl_version(${NCCL_INCLUDE_DIR}/nccl.h NCCL_VERSION)
  # Loaded at run time, and never linked. The wheel has only the versioned name.
  find_library(NCCL_LIBRARY libnccl.so.2
               HINTS ${NCCL_INCLUDE_DIR}/.. PATH_SUFFIXES lib lib64 NO_DEFAULT_PATH)
  find_library(NCCL_LIBRARY libnccl.so.2)
endif()
