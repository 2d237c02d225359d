add_module(analysis analysis PUBLIC collbench_files collbench_results
           PRIVATE Boost::boost Threads::Threads)
add_subdirectory(report)
add_module(commands commands PUBLIC collbench_logs collbench_options collbench_report)
