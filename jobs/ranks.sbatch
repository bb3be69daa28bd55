#!/bin/sh
# One job of several ranks. Edit the directives, and give the command after the script's name:
#   sbatch ranks.sbatch train mine.ini --shards 8 --out runs/mine
# A site's SBATCH_ variables beat the directives, and flags on sbatch's command line beat both.
#SBATCH --ntasks=8
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# Load the modules that helmholtz was built with here, and put it on the PATH.
exec helmholtz job "$@"
