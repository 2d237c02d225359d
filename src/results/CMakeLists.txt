add_module(results . PUBLIC collbench_case
           PRIVATE benchmark::benchmark Boost::boost nlohmann_json::nlohmann_json)
