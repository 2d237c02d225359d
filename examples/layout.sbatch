#!/bin/bash
# Times one layout on two nodes of eight GPUs. Options after the file go to the benchmark:
#
#   sbatch examples/layout.sbatch
#   sbatch --nodes=16 examples/layout.sbatch --tune
#
# The programs must be on PATH. SLURM_MPI_TYPE=pmix suits Open MPI; see `srun --mpi=list`.
#SBATCH --job-name=collbench
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --exclusive
#SBATCH --time=10
set -euo pipefail

export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmi2}
# Without --backend nccl, a job that finds no GPU would time host memory instead.
[[ " $* " == *" --backend"* ]] || set -- "$@" --backend nccl
# NCCL's threads need cores of their own, and it places them near the GPU if the rank is unbound.
srun "--cpus-per-task=$SLURM_CPUS_PER_TASK" --cpu-bind=none bench_allgather \
  --layout gpt-layer "--benchmark_out=allgather-$SLURM_JOB_ID.json" "$@"
