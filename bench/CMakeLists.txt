set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_programs(bench_ collbench_cuda)
link_nccl_tests_names(${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/nccl-tests ..)

add_executable(collbench collbench.cpp)
target_link_libraries(collbench PRIVATE collbench_commands)

# Objects, so that the tests can link them with the double.
add_library(kernel_rows OBJECT
  kernels/collective_rows.cpp kernels/host_loop_rows.cpp kernels/main.cpp kernels/packing.cpp
  kernels/row.cpp kernels/set_up_rows.cpp)
target_link_libraries(kernel_rows PUBLIC collbench_app benchmark::benchmark fmt::fmt)
if(COLLBENCH_HAS_NCCL)
  target_sources(kernel_rows PRIVATE kernels/gpu_rows.cpp)
  target_link_libraries(kernel_rows PRIVATE collbench_gpu_headers)
else()
  target_sources(kernel_rows PRIVATE kernels/no_gpu_rows.cpp)
endif()
add_executable(bench_kernels)
target_link_libraries(bench_kernels PRIVATE kernel_rows collbench_cuda)
