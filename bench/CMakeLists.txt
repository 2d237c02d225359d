set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

foreach(collective IN LISTS COLLBENCH_COLLECTIVES)
  add_executable(bench_${collective} ${collective}.cpp)
  target_link_libraries(bench_${collective} PRIVATE collbench_app collbench_cuda)
endforeach()
