if(COLLBENCH_NVTX_INCLUDE_DIR)
  add_module(timeline timeline EXCEPT timeline/no_timeline.cpp PRIVATE ${CMAKE_DL_LIBS})
  target_include_directories(collbench_timeline SYSTEM PRIVATE ${COLLBENCH_NVTX_INCLUDE_DIR})
else()
  add_module(timeline timeline EXCEPT timeline/nvtx_timeline.cpp)
endif()

add_module(mpi mpi PUBLIC collbench_plan collbench_runtime)

# The plugin goes into other people's jobs, so it links only the C library, and is built even where
# NCCL is missing. The static library is for the tests.
add_module(tuner tuner)
add_library(nccl-tuner-collbench MODULE tuner/plugin.cpp tuner/table.cpp)
target_include_directories(nccl-tuner-collbench PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(nccl-tuner-collbench PRIVATE -fno-exceptions -fno-rtti)
target_link_options(nccl-tuner-collbench PRIVATE
  LINKER:--as-needed,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/tuner/exports.map)
set_target_properties(nccl-tuner-collbench PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/${to_libraries})

# collbench_nccl calls CUDA and the kernels but does not link them. An executable adds
# collbench_cuda, or the test double.
if(COLLBENCH_HAS_NCCL)
  add_module(nccl nccl EXCEPT nccl/no_backend.cpp nccl/platform.cpp
    PUBLIC collbench_plan collbench_runtime
    PRIVATE collbench_tuner ${CMAKE_DL_LIBS})
  add_dependencies(collbench_nccl nccl-tuner-collbench)
  target_compile_definitions(collbench_nccl PRIVATE COLLBENCH_TO_LIBRARIES="${to_libraries}")
  # NCCL looks for our profiler among the program's own symbols.
  target_link_options(collbench_nccl INTERFACE
    LINKER:--export-dynamic-symbol=ncclProfiler_v4,--export-dynamic-symbol=ncclProfiler_v5)
  # A copy, since its folder may be /usr/include, whose other headers would shadow a conda compiler's.
  configure_file(${NCCL_INCLUDE_DIR}/nccl.h nccl_header/nccl.h COPYONLY)
  add_library(collbench_gpu_headers INTERFACE)
  target_include_directories(collbench_gpu_headers SYSTEM INTERFACE
    ${CMAKE_CURRENT_BINARY_DIR}/nccl_header ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(collbench_nccl PRIVATE collbench_gpu_headers)

  add_library(collbench_cuda OBJECT nccl/copy_kernel.cu nccl/kernels.cu nccl/platform.cpp)
  target_include_directories(collbench_cuda PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(collbench_cuda PUBLIC collbench_nccl CUDA::cudart_static)
  target_compile_definitions(collbench_cuda PRIVATE
    COLLBENCH_NCCL_LIBRARY="$<$<BOOL:${NCCL_LIBRARY}>:${NCCL_LIBRARY}>")
  if(CUDA_cublas_LIBRARY)
    target_compile_definitions(collbench_cuda PRIVATE
      COLLBENCH_CUBLAS_LIBRARY="${CUDA_cublas_LIBRARY}")
  endif()
  if(COLLBENCH_WERROR)
    target_compile_options(collbench_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
else()
  add_module(nccl "" PUBLIC collbench_plan collbench_runtime PRIVATE collbench_tuner ${CMAKE_DL_LIBS})
  target_sources(collbench_nccl PRIVATE
    nccl/gpu_assignment.cpp nccl/no_backend.cpp nccl/nvml.cpp nccl/shared_library.cpp)
  add_library(collbench_cuda INTERFACE)
endif()
