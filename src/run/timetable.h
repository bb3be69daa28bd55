#pragma once

#include <vector>

#include "models/family.h"

namespace helmholtz {

// At which steps the training loop has something to do. A boundary is a step at which all shards
// are equal: every step for one shard, and otherwise those at which they are averaged.
class Timetable {
 public:
  // Steps between looks for non-finite values. It is fixed so that a run always ends at the same
  // step.
  static constexpr uint64_t kHealthPeriod = 1000;

  explicit Timetable(const Settings& settings)
      : loop_(settings.loop),
        steps_(settings.model.steps),
        stage_starts_(settings.family->stage_starts(settings)) {}

  bool starts_stage(uint64_t step) const { return std::ranges::count(stage_starts_, step) > 0; }
  bool is_in_last_stage(uint64_t step) const {
    return stage_starts_.empty() || step > stage_starts_.back();
  }
  bool is_boundary(uint64_t step) const {
    return step % loop_.average_every == 0 || starts_stage(step);
  }

  // Whether a multiple of the period has passed since the boundary before this one.
  bool is_due(uint64_t period, uint64_t step) const {
    uint64_t previous = (step - 1) / loop_.average_every * loop_.average_every;
    for (const uint64_t start : stage_starts_) {
      if (start < step) previous = std::max(previous, start);
    }
    return next_multiple(previous, period) <= step;
  }

  uint64_t next_pause(uint64_t step) const {
    uint64_t next = steps_;
    for (const uint64_t start : stage_starts_) {
      if (start > step) next = std::min(next, start);
    }
    if (loop_.shards > 1) return std::min(next, next_multiple(step, loop_.average_every));
    for (const uint64_t period : {*loop_.eval_every, loop_.snapshot_every, kHealthPeriod})
      next = std::min(next, next_multiple(step, period));
    return next;
  }

 private:
  static uint64_t next_multiple(uint64_t step, uint64_t period) {
    return period == 0 ? UINT64_MAX : (step / period + 1) * period;
  }

  LoopSettings loop_;
  uint64_t steps_;
  std::vector<uint64_t> stage_starts_;
};

}  // namespace helmholtz
