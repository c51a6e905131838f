#!/bin/bash
# Two nodes of a Cray XC under native Slurm, whose srun gives each rank its Aries credentials.
# With fibench in your PATH, submit it with the arguments of "fibench run":
#
#   sbatch scripts/cray-xc.sbatch scripts/cray-xc.toml -o cray-xc
#
#SBATCH --job-name=fibench-cray-xc
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --exclusive
#SBATCH --contiguous
#SBATCH --time=0:30:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=%x-%j.log

ulimit -l "$(ulimit -Hl)"

# fibench opens libugni.so.0 as it runs.
module load ugni
export LD_LIBRARY_PATH=${CRAY_LD_LIBRARY_PATH:+$CRAY_LD_LIBRARY_PATH:}${LD_LIBRARY_PATH:-/usr/lib64}

# The log then shows the credentials, the limits and whatever is amiss on each node.
srun --label fibench doctor

srun --cpus-per-task=2 --cpu-bind=cores fibench run "$@"
status=$?

# SIGUSR1 warns of the time limit. The requeued job resumes the directory of -o.
if ((status == 128 + $(kill -l USR1) && ${SLURM_RESTART_COUNT:-0} < 50)); then
	scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
