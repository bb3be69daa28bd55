// A lease gives one process the right to write in a file's folder. It needs no locks from the file
// system, and one that a killed process left behind gives way by itself.
//
// It has two parts. The file NAME.lease.N says who holds it, and its age whether they are alive.
// That judgement can be wrong, so safety rests on the second part alone: the holder writes behind a
// `Fence`, whose drafts are the only entry of the folder .NAME.lease.drafts. A successor has to
// empty that folder before it can rename its own into place.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "core/error.h"
#include "core/figures.h"
#include "formats/files.h"

namespace helmholtz {

struct Progress {
  uint64_t done = 0;
  uint64_t total = 0;
  double per_second = 0;
  std::optional<Figure> latest;
  size_t run = 0;  // its place among several `runs`, if it is one of several
  size_t runs = 1;

  double seconds_left() const {
    return per_second > 0 ? double(total - done) / per_second : kNotANumber;
  }
};

struct Holder {
  bool alive = false;
  double silence = 0;  // seconds since it was last known to be alive
  std::string host;
  std::string job;
  std::string who;  // for messages
  Progress progress;
};

// Of the lease on `file`, preferring one that is alive.
std::optional<Holder> find_holder(const fs::path& file);

// Whether each file has a holder that shows a sign of life from now on. For one on another host
// this takes a heartbeat.
bool are_being_worked_on(const std::vector<fs::path>& files, const StopRequest& stop);

class Lease {
 public:
  // Null if a live process holds it. Clears away what dead holders left, their partial files too.
  static std::unique_ptr<Lease> claim(const fs::path& file);

  // Throws `Stopped` if it is asked to stop while it waits.
  static std::unique_ptr<Lease> wait_for(const fs::path& file, const StopRequest& stop);

  // Waits for the lease and runs `action`, from the start again if the lease is lost meanwhile.
  static void hold(const fs::path& file, const StopRequest& stop,
                   const std::function<void()>& action);

  Lease(fs::path path, std::string owner, fs::path drafts);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Goes out with the next heartbeat.
  void report(const Progress& progress);

  // Throws `LeaseLost` if this process was silent for so long that another took over.
  void confirm() const;

 private:
  bool is_held() const;
  void beat(const std::string& text) const;
  void beat_until_released();

  fs::path path_;
  std::string owner_;
  Fence fence_;
  std::mutex mutex_;
  std::condition_variable released_signal_;
  bool released_ = false;
  Progress progress_;
  std::thread heart_;
};

}  // namespace helmholtz
