include(${PROJECT_SOURCE_DIR}/cmake/Hwloc.cmake)
add_module(runtime "host;ranks;watchdog" PUBLIC collbench_workload MPI::MPI_CXX Threads::Threads
           PRIVATE hwloc::hwloc)
