// The SLURM job that this process is part of.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/error.h"

namespace helmholtz {

size_t job_restarts();

// A job that is no array is the only task of one.
struct ArrayTask {
  size_t index = 0;
  size_t count = 1;
};
ArrayTask array_task();

// sbatch hands on the variables of the job and the rank that called it, and SLURM replaces only
// those that apply to the new job. This corrects the environment of a batch script.
void drop_what_the_job_inherited();

// Tries for two minutes, and returns why it did not requeue, if so. A job that has been
// `told_to_end` is requeued only if that was for its time limit.
std::string requeue_this_job(const StopRequest& told_to_end,
                             const std::function<void(std::string_view)>& note);

}  // namespace helmholtz
