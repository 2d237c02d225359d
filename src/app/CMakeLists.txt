add_module(app ".;options;cases;jobs"
  PUBLIC collbench_measure collbench_mpi collbench_nccl collbench_options collbench_steps)
