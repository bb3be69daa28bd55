#!/bin/sh
# An array whose tasks share out the runs of a study. Edit the directives, then:
#   sbatch array.sbatch study mine.ini --seeds 1-200 --out runs/mine
# A site's SBATCH_ variables beat the directives, and flags on sbatch's command line beat both.
#SBATCH --array=1-50
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# Load the modules that helmholtz was built with here, and put it on the PATH.
exec helmholtz job "$@"
