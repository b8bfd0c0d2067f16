#!/bin/bash
# Scores one batch on eight GPUs of a SLURM cluster. docs/admin/clusters.md explains it.
#
#   sbatch score.sbatch BATCH RESULTS [more options for earwitness score]
#
#SBATCH --job-name=earwitness
#SBATCH --array=1-8
#SBATCH --gpus=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=24G
#SBATCH --time=02:00:00
set -euo pipefail

batch=$1 results=$2
shift 2
# Keep it equal to the end of --array above. SLURM's own count would shrink when you repeat one shard.
shards=${SHARDS:-8}

out=$results/shard-$SLURM_ARRAY_TASK_ID.json
# If this job dies, its shard must count as missing, and not as an earlier run left it.
rm -f "$out"
earwitness score "$batch" --shard "$SLURM_ARRAY_TASK_ID/$shards" --out "$out" "$@"
