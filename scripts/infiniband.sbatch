#!/bin/bash
# Two nodes of an InfiniBand cluster, under one switch if Slurm knows the topology.
# With fibench in your PATH, submit it with the arguments of "fibench run":
#
#   sbatch scripts/infiniband.sbatch scripts/infiniband.toml -o infiniband
#
#SBATCH --job-name=fibench-infiniband
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --exclusive
#SBATCH --switches=1
#SBATCH --time=0:30:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=%x-%j.log

ulimit -l "$(ulimit -Hl)"

# fibench opens libibverbs as it runs. Load the module that has it, if the nodes need one.
# The log then shows the port, the limits and whatever is amiss on each node.
srun --label fibench doctor

srun --cpus-per-task=2 --cpu-bind=cores fibench run "$@"
status=$?

# SIGUSR1 warns of the time limit. The requeued job resumes the directory of -o.
if ((status == 128 + $(kill -l USR1) && ${SLURM_RESTART_COUNT:-0} < 50)); then
	scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
