add_module(results . PUBLIC collbench_case PRIVATE benchmark::benchmark Boost::boost)
