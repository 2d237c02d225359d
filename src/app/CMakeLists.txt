add_module(app . PUBLIC collbench_measure collbench_mpi collbench_nccl collbench_options)
