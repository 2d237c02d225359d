if(COLLBENCH_NVTX_INCLUDE_DIR)
  add_module(timeline timeline EXCEPT timeline/no_timeline.cpp PRIVATE ${CMAKE_DL_LIBS})
  target_include_directories(collbench_timeline SYSTEM PRIVATE ${COLLBENCH_NVTX_INCLUDE_DIR})
else()
  add_module(timeline timeline EXCEPT timeline/nvtx_timeline.cpp)
endif()

add_module(mpi mpi PUBLIC collbench_plan collbench_runtime)

# collbench_nccl calls CUDA and the kernels but does not link them. An executable adds
# collbench_cuda, or the test double.
if(COLLBENCH_HAS_NCCL)
  add_module(nccl nccl EXCEPT nccl/no_backend.cpp nccl/platform.cpp
    PUBLIC collbench_plan collbench_runtime
    PRIVATE ${CMAKE_DL_LIBS})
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
  add_module(nccl "" PUBLIC collbench_plan collbench_runtime PRIVATE ${CMAKE_DL_LIBS})
  target_sources(collbench_nccl PRIVATE
    nccl/gpu_assignment.cpp nccl/no_backend.cpp nccl/nvml.cpp nccl/shared_library.cpp)
  add_library(collbench_cuda INTERFACE)
endif()
