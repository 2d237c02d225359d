add_module(app ".;options;cases;jobs;check"
  PUBLIC collbench_check collbench_measure collbench_mpi collbench_nccl collbench_options collbench_steps)
