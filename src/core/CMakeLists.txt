add_module(workload workload PUBLIC collbench_base)
add_module(plan plan PUBLIC collbench_workload collbench_timeline)
add_module(case case PUBLIC collbench_plan)
add_module(measure measure PUBLIC collbench_results collbench_runtime)
