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
#SBATCH --exclusive
#SBATCH --time=10
set -euo pipefail

export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmi2}
srun bench_allgather --layout gpt-layer "--benchmark_out=allgather-$SLURM_JOB_ID.json" "$@"
