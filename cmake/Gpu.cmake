# Finds CUDA, NCCL and NVTX, and sets COLLBENCH_HAS_NCCL and COLLBENCH_NVTX_INCLUDE_DIR.

set(COLLBENCH_HAS_NCCL OFF)
set(missing "COLLBENCH_CUDA is OFF")

if(COLLBENCH_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    include(${CMAKE_CURRENT_LIST_DIR}/Nccl.cmake)
  endif()
  if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
    set(missing "no CUDA Toolkit 12 or newer; put nvcc on PATH or set CUDAToolkit_ROOT")
  elseif(NOT NCCL_INCLUDE_DIR)
    set(missing "no nccl.h; set NCCL_ROOT, or activate a Python environment that has PyTorch")
  elseif(NCCL_VERSION VERSION_LESS 2.18)
    set(missing "${NCCL_INCLUDE_DIR}/nccl.h is of ${NCCL_VERSION}; set NCCL_ROOT to 2.18 or newer")
  else()
    set(COLLBENCH_HAS_NCCL ON)
  endif()
  # Only the toolkit's own, where there is one: its headers include the toolkit's.
  if(CUDAToolkit_FOUND)
    set(only_there NO_DEFAULT_PATH)
  endif()
  find_path(COLLBENCH_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h
            HINTS ${CUDAToolkit_INCLUDE_DIRS} ${only_there})
else()
  set(COLLBENCH_NVTX_INCLUDE_DIR "")
endif()

if(NOT COLLBENCH_HAS_NCCL)
  if(COLLBENCH_CUDA AND NOT COLLBENCH_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "collbench: cannot build the NCCL back end: ${missing}")
  endif()
  message(STATUS "collbench: MPI back end only (${missing})")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code from V100 to Blackwell, as far as the toolkit goes, since a driver cannot compile
  # the PTX of a newer toolkit. The PTX of sm_90 is for GPUs that are not listed.
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
  set(CMAKE_CUDA_ARCHITECTURES 90)
  foreach(architecture 70 75 80 100 120)
    if(known MATCHES "sm_${architecture}\n")
      list(APPEND CMAKE_CUDA_ARCHITECTURES ${architecture}-real)
    endif()
  endforeach()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
# CMake 3.25 knows no flag for CUDA C++20.
set(CMAKE_CUDA_STANDARD 17)
# Linked by name instead, so that tests can put their double in its place.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)

message(STATUS "collbench: CUDA ${CUDAToolkit_VERSION}, ${CMAKE_CUDA_COMPILER}")
if(NCCL_LIBRARY)
  message(STATUS "collbench: NCCL ${NCCL_VERSION}, ${NCCL_INCLUDE_DIR}/nccl.h and ${NCCL_LIBRARY}")
else()
  message(STATUS "collbench: NCCL ${NCCL_VERSION}, ${NCCL_INCLUDE_DIR}/nccl.h; there is no "
                 "libnccl.so.2, so a run needs its folder in LD_LIBRARY_PATH")
endif()
