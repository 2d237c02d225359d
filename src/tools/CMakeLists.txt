add_module(analysis analysis PUBLIC collbench_check collbench_logs PRIVATE Boost::boost Threads::Threads)
add_subdirectory(report)
add_module(planning planning PUBLIC collbench_analysis collbench_options PRIVATE Threads::Threads)
add_module(commands commands PUBLIC collbench_planning collbench_report)
