#!/bin/bash
# Runs the standard set on two nodes of eight GPUs. Options after the file go to the suite:
#
#   sbatch examples/suite.sbatch
#   sbatch --nodes=16 examples/suite.sbatch --max-bytes 8G -- --backend nccl
#
# An installed collbench must be on PATH. SLURM_MPI_TYPE=pmix suits Open MPI; see `srun --mpi=list`.
#SBATCH --job-name=collbench-suite
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --time=60
set -euo pipefail

export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmi2}
collbench-suite --launcher srun --out "suite-$SLURM_JOB_ID" "$@"
