add_module(report . PUBLIC collbench_analysis)
