add_module(files files PUBLIC collbench_workload
           PRIVATE Iconv::Iconv nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_module(layouts layouts PUBLIC collbench_files)
add_module(models models PUBLIC collbench_layouts)
add_module(traces traces PUBLIC collbench_files)
add_module(logs logs PUBLIC collbench_files collbench_results)
add_module(options options PUBLIC collbench_cli collbench_models collbench_traces)
