// What `submit` needs of the commands that it wraps, to refuse at once what a job would refuse
// later, and what `tune` needs of `study`.
#pragma once

#include "drivers/command.h"
#include "run/evaluating.h"
#include "study/search_plan.h"

namespace helmholtz {

Settings single_run_in(const Arguments& arguments);
Experiment study_in(const Arguments& arguments);
SearchRequest search_in(const Arguments& arguments);
EvaluateOptions evaluate_options_in(const Arguments& arguments);

struct Workforce {
  const Team& world;
  size_t cores;
  const Host& host;
};

// Registers a planned study, trains its runs and prints their summary. Returns the exit status.
int complete_study(const fs::path& folder, const Experiment& experiment, Study study,
                   DataLoader& loader, const Workforce& workforce);

}  // namespace helmholtz
