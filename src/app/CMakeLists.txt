add_module(app ".;options;cases;jobs;check"
  PUBLIC collbench_check collbench_mpi collbench_nccl collbench_options collbench_steps collbench_tuning)
