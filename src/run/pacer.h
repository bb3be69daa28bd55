#pragma once

#include <functional>
#include <string>

#include "cluster/team.h"
#include "core/clock.h"
#include "core/error.h"
#include "models/evaluation.h"
#include "store/lease.h"

namespace helmholtz {

// What the loops need from the program around them. Only a team's leader reports.
struct Host {
  StopRequest stop = never_stop;
  std::function<void(const Progress&)> show = [](const Progress&) {};
  std::function<void(const std::string&)> note = [](const std::string&) {};
  std::function<double()> clock = now;
  std::function<std::string()> stop_reason = [] { return ""; };
  std::function<void()> saved_work = [] {};  // that had not been saved before
  std::optional<Stopwatch> began;            // if the work began before the run was called for
};

// The same host, showing progress as that of one run among several.
Host among(Host host, size_t run, size_t runs);

// Has the ranks of a team agree, about twenty times a second, on whether to stop or save. The clock
// decides only this, and never anything that a result depends on.
class Pacer {
 public:
  enum class Verdict { go_on, save, stop };

  // Units of work between two agreements. Each kind of work has its own.
  struct Stride {
    uint64_t length = 1;
    uint64_t done = 0;
    double seconds = 0;
    double per_second = 0;

    uint64_t left() const { return length - done; }
  };

  // `save_every` is in seconds, and 0 saves only when it is stopped.
  Pacer(const Team& team, const Host& host, Auto<double> save_every);

  // Does `work`, which is at most `stride.left()` units, and agrees if that completes the stride.
  Verdict perform(Stride& stride, uint64_t units, const std::function<void()>& work);

  // Runs `save` on the leader.
  void save(const std::function<void()>& save);

  // Adds the blocks that `partial` lacks, spread over the ranks. `checkpoint` is called when it is
  // time to save. False if it was stopped first.
  bool complete(const Evaluation& evaluation, PartialTally& partial,
                const std::function<void()>& checkpoint,
                const std::function<void(const Progress&)>& show);

 private:
  const Team& team_;
  const Host& host_;
  Auto<double> save_every_;
  double next_save_;
};

}  // namespace helmholtz
