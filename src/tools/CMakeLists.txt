add_module(analysis analysis PUBLIC collbench_check collbench_logs PRIVATE Boost::boost Threads::Threads)
add_subdirectory(report)
add_module(commands commands PUBLIC collbench_options collbench_report)
