// What `submit` needs of the commands that it wraps, to refuse at once what a job would refuse
// later.
#pragma once

#include "drivers/command.h"
#include "run/evaluating.h"

namespace helmholtz {

Settings single_run_in(const Arguments& arguments);
Experiment study_in(const Arguments& arguments);
EvaluateOptions evaluate_options_in(const Arguments& arguments);

}  // namespace helmholtz
